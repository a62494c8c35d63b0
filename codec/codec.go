// Package codec compresses arrays of floats, exactly or within an error bound
// that holds for every value.
package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/skein-hpc/skein/internal/kernel"
	"github.com/skein-hpc/skein/internal/memory"
)

// Float is the element types that the codec takes.
type Float interface{ ~float32 | ~float64 }

// Info describes a frame.
type Info struct {
	Count int   // the number of values
	Width int   // bytes per value: 4 for float32, 8 for float64
	Bound Bound // as given to Encode
	Level Level // as given to Encode
	Len   int   // the frame's length in bytes
}

const headerLen = 37

// MaxEncodedLen is the most bytes that Encode appends for count values.
func MaxEncodedLen[T Float](count int) int { return count*memory.SizeOf[T]() + 64 }

func toBits[T Float](x T) uint64 {
	if memory.SizeOf[T]() == 4 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(float64(x))
}

func fromBits[T Float](u uint64) T {
	if memory.SizeOf[T]() == 4 {
		return T(math.Float32frombits(uint32(u)))
	}
	return T(math.Float64frombits(u))
}

func ordinary[T Float](x T) bool {
	a := math.Abs(float64(x))
	if memory.SizeOf[T]() == 4 {
		return a >= 0x1p-126 && a <= 0x1p96
	}
	return a >= 0x1p-1022 && a <= 0x1p992
}

func shiftFor[T Float](b Bound) int {
	if b.kind != KindPointwise {
		return 0
	}
	_, e := math.Frexp(b.value)
	return max(0, 29*memory.SizeOf[T]()/4-6+e)
}

// Encode appends a frame that holds src to dst.
func Encode[T Float](dst []byte, src []T, b Bound, l Level) ([]byte, error) {
	if err := b.problem(); err != nil {
		return dst, fmt.Errorf("codec: Encode: bound %v %w", b, err)
	}
	var e float64
	switch b.kind {
	case KindAbs:
		e = min(b.value, 0x1p90)
	case KindRel:
		var r kernel.Range[T]
		r.Add(src)
		e = min(b.value*r.Width(), 0x1p90)
	default:
	}
	start := len(dst)
	dst = append(dst, 0, byte(memory.SizeOf[T]()), byte(b.kind), byte(l), 0)
	for _, u := range [...]uint64{uint64(len(src)), 0, math.Float64bits(b.value), math.Float64bits(2 * e)} {
		dst = binary.LittleEndian.AppendUint64(dst, u)
	}
	raw, shift := memory.Bytes(src), shiftFor[T](b)
	var prev int64
	var last uint64
	for _, x := range src {
		if len(dst)-start-headerLen > len(raw) {
			break
		}
		u := toBits(x)
		q, ok := int64(u>>shift), u>>shift<<shift == u
		if e > 0 {
			f := math.RoundToEven(float64(x) / (2 * e))
			q = int64(f)
			y := T(float64(q) * (2 * e))
			ok = u == 0 || ordinary(x) && math.Abs(f) < 1<<40 && math.Abs(float64(y)-float64(x)) < e
		} else if shift > 0 && ordinary(x) {
			q, ok = int64((u+1<<(shift-1))>>shift), true
		}
		switch d := q - prev; {
		case ok && bits.Len64(uint64(max(d, -d))) < 62:
			dst, prev = binary.AppendUvarint(dst, uint64(d<<1^d>>63)+2), q
		case u == last:
			dst = append(dst, 1)
		default:
			dst, last = binary.AppendUvarint(append(dst, 0), u), u
		}
	}
	if len(dst)-start-headerLen >= len(raw) {
		dst = append(dst[:start+headerLen], raw...)
		dst[start+4] = 1
	}
	binary.LittleEndian.PutUint64(dst[start+13:], uint64(len(dst)-start))
	return dst, nil
}

// Inspect describes the frame that starts at frame[0]. Other bytes may follow it.
func Inspect(frame []byte) (Info, error) {
	le := binary.LittleEndian
	if len(frame) < headerLen || le.Uint64(frame[13:]) > uint64(len(frame)) || le.Uint64(frame[13:]) < headerLen {
		return Info{}, errors.New("codec: the frame is truncated")
	}
	return Info{
		Count: int(le.Uint64(frame[5:]) & (1<<62 - 1)), Width: int(frame[1]), Level: Level(frame[3]), Len: int(le.Uint64(frame[13:])),
		Bound: Bound{Kind(frame[2]), math.Float64frombits(le.Uint64(frame[21:]))},
	}, nil
}

// Decode fills the start of dst from the frame that starts at frame[0], and
// returns the number of values. Other bytes may follow the frame.
func Decode[T Float](dst []T, frame []byte) (n int, err error) {
	info, err := Inspect(frame)
	if err != nil {
		return 0, err
	}
	if info.Width != memory.SizeOf[T]() || info.Count > len(dst) {
		return 0, fmt.Errorf("codec: Decode: %d values of %d bytes do not fit dst", info.Count, info.Width)
	}
	body, step := frame[headerLen:info.Len], math.Float64frombits(binary.LittleEndian.Uint64(frame[29:]))
	if frame[4] == 1 {
		copy(memory.Bytes(dst[:info.Count]), body)
		return info.Count, nil
	}
	var q int64
	var last uint64
	shift := shiftFor[T](info.Bound)
	for i := range info.Count {
		c, k := binary.Uvarint(body)
		if k > 0 && c == 0 {
			body = body[k:]
			last, k = binary.Uvarint(body)
		}
		if k <= 0 {
			return 0, errors.New("codec: Decode: the frame is damaged")
		}
		body = body[k:]
		if c < 2 {
			dst[i] = fromBits[T](last)
			continue
		}
		q += int64((c-2)>>1) ^ -int64(c&1)
		if dst[i] = fromBits[T](uint64(q) << shift); step > 0 {
			dst[i] = T(float64(q) * step)
		}
	}
	return info.Count, nil
}
