package structured

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/memory"
)

var levels = []segment.Level{segment.Fastest, segment.Fast, segment.Dense}

// A kind is a source of data, and the least ratio that it must reach at the levels Fast and Dense.
type kind struct {
	name  string
	ratio float64
	next  func(dst []byte, i int, rng *rand.Rand) []byte // appends element i
}

func put[T uint8 | int16 | uint16 | int32 | int64 | float32 | float64](dst []byte, values ...T) []byte {
	return append(dst, memory.Bytes(values)...)
}

func wave(i int) float64 { return 20 + math.Sin(float64(i)/300) }

var kinds = []kind{
	{"signed indices", 2.35, func(b []byte, i int, r *rand.Rand) []byte { return put(b, int32(i/27+r.IntN(6000)-3000)) }},
	{"times", 2.5, func(b []byte, i int, r *rand.Rand) []byte { return put(b, 17e17+int64(i)<<22+r.Int64N(1<<22)) }},
	{"counts", 6, func(b []byte, _ int, r *rand.Rand) []byte { return put(b, int32(1/math.Pow(1-r.Float64(), 1.3))) }},
	{"samples", 2.5, func(b []byte, i int, r *rand.Rand) []byte { return put(b, int16(3000*(wave(i)-20)+2*r.NormFloat64())) }},
	{"pixels", 2, func(b []byte, i int, r *rand.Rand) []byte { return put(b, uint8(100*(wave(9*i)-19)+2*r.Float64())) }},
	{"bfloat16", 1.45, func(b []byte, i int, r *rand.Rand) []byte {
		if i%300 == 0 {
			return put(b, uint16(r.Uint32()))
		}
		return put(b, uint16(math.Float32bits(float32(r.NormFloat64()/50))>>16))
	}},
	{"float16", 1.14, func(b []byte, _ int, r *rand.Rand) []byte {
		w := math.Float32bits(float32(r.NormFloat64()) * 0x1p-112) // The factor gives the exponent a float16's bias.
		return put(b, uint16(w>>16&0x8000|w>>13&0x7fff))
	}},
	{"decimals", 5.4, func(b []byte, _ int, r *rand.Rand) []byte { return put(b, math.Round(1500+400*r.NormFloat64())/100) }},
	{"json", 13, func(b []byte, i int, r *rand.Rand) []byte {
		return fmt.Appendf(b, `{"task": %d, "state": "done", "seconds": %.3f}, `, i, r.Float64())
	}},
	{"float32 decimals", 2.6, func(b []byte, _ int, r *rand.Rand) []byte { return put(b, float32(math.Round(300*r.NormFloat64()))/10) }},
	{"inexact decimals", 4, func(b []byte, i int, r *rand.Rand) []byte {
		if i%500 == 0 {
			return put(b, []float64{math.NaN(), math.Inf(-1), math.Copysign(0, -1), math.Pi, 1e300, 5e-324}[i/500%6])
		}
		return put(b, float64(r.IntN(2000))*0.01)
	}},
	{"particles", 2, func(b []byte, i int, r *rand.Rand) []byte {
		sort := int32(r.IntN(3))
		b = put(put(b, int64(5*i+r.IntN(5))), wave(i)+r.Float64(), 40*r.Float64(), 3+r.Float64())
		return put(put(put(b, sort), float32(sort)*0.41-0.82), int32(i/20))
	}},
	{"few doubles", 6, func(b []byte, _ int, r *rand.Rand) []byte { return put(b, math.Sin(float64(r.IntN(100)))) }},
	{"packed records", 2.3, func(b []byte, i int, r *rand.Rand) []byte {
		return put(put(put(put(b, uint8(r.IntN(4))), float32(wave(i))), int16(i)), int32(r.IntN(1<<12)))
	}},
	{"longest records", 2.5, func(b []byte, i int, r *rand.Rand) []byte {
		for f := range longestRecord / 8 {
			b = put(put(b, float32(wave(i)*math.Exp(float64(f*f%17)))), int32(f<<20+r.IntN(1+f%5)))
		}
		return b
	}},
	{"arrays with headers", 1.9, func(b []byte, i int, r *rand.Rand) []byte {
		b = fmt.Appendf(b, "array %d", i*i*i)
		for j := range 1000 + r.IntN(1000) {
			if i%2 == 0 {
				b = put(b, float32(wave(j+999*i)+r.Float64()/100))
			} else {
				b = put(b, int64(r.IntN(1<<20)))
			}
		}
		return b
	}},
}

func (k kind) data(bytes int) (data []byte) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := 0; len(data) < bytes; i++ {
		data = k.next(data, i, rng)
	}
	return data[:bytes]
}

// pass returns the body of a piece, once it has given the piece back.
func pass(tb testing.TB, writer, reader *Coder, piece []byte, h Hints) []byte {
	tb.Helper()
	body, got := writer.Append(nil, piece, h), make([]byte, len(piece))
	if err := reader.Read(got, body); err != nil || !bytes.Equal(got, piece) || len(body) > len(piece)+1 {
		tb.Fatalf("%d bytes took %d in form %d, and came back different, or: %v", len(piece), len(body), body[0], err)
	}
	return body
}

// The pieces' length is prime, so that each starts at another place in an element. All kinds share one coder, which
// must notice each change.
func TestKindsShrinkHoweverTheyAreCut(t *testing.T) {
	const piece, pieces = 49_999, 8
	for _, level := range levels {
		var writer, reader Coder
		for _, k := range kinds {
			writer.layouts.earn(mostCredit * searchShare)
			size := 0
			for p := range slices.Chunk(k.data(piece*pieces), piece) {
				size += len(pass(t, &writer, &reader, p, Hints{Level: level}))
			}
			want := k.ratio
			if level == segment.Fastest {
				want = math.Sqrt(want)
			}
			if ratio := float64(piece*pieces) / float64(size); ratio < want {
				t.Errorf("%s at level %d: the ratio is %.2f, and should be at least %.2f", k.name, level, ratio, want)
			}
		}
	}
}

func TestEveryLengthComesBack(t *testing.T) {
	var writer, reader Coder
	for _, k := range kinds {
		data := k.data(6000)
		for length := 0; length < len(data); length += 1 + length/9 {
			writer.layouts.earn(mostCredit * searchShare)
			pass(t, &writer, &reader, data[len(data)-length:], Hints{Level: levels[length%3]})
		}
	}
}

func floats(count int) (narrow []float32, wide []float64) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range count {
		x := wave(i) + rng.Float64()/100
		narrow, wide = append(narrow, float32(x)), append(wide, x)
	}
	return narrow, wide
}

func TestFloatsCostTwoBytesMoreThanASegment(t *testing.T) {
	narrow, wide := floats(8000)
	for width, values := range map[int][]byte{4: memory.Bytes(narrow), 8: memory.Bytes(wide)} {
		var c Coder
		c.Floats.Begin(8000, segment.Fast)
		alone, _ := c.Floats.Append(nil, values, width, segment.Precision{})
		if body := pass(t, &c, &c, values, Hints{}); len(body) > len(alone)+2 || c.general.fast != nil {
			t.Errorf("floats of %d bytes take %d, and %d as a segment; or zstd was tried", width, len(body), len(alone))
		}
		if got := WordWidth(values); got != width {
			t.Errorf("floats of %d bytes are taken for words of %d", width, got)
		}
	}
}

func TestLayoutsAreRememberedWhileKindsAlternate(t *testing.T) {
	const piece, rounds = 16 << 10, 60
	var c Coder
	sources, searches := [][]byte{kinds[0].data(piece * rounds), kinds[8].data(piece * rounds), kinds[11].data(piece * rounds)}, 0
	for at := 0; at < piece*rounds; at += piece {
		for _, source := range sources {
			c.layouts.spent = 0
			if c.Append(nil, source[at:at+piece], Hints{}); c.layouts.spent > 0 {
				searches++
			}
		}
	}
	if searches < len(sources) || searches > 5*len(sources) {
		t.Errorf("%d kinds took %d searches in %d rounds", len(sources), searches, rounds)
	}
}

func TestWithoutCreditThereIsNoSearch(t *testing.T) {
	c := Coder{layouts: layoutCache{spent: 2 * mostCredit}}
	if pass(t, &c, &c, kinds[8].data(8000), Hints{}); len(c.layouts.entries) > 0 {
		t.Error("a search was made")
	}
}

func TestSteadyCallsAllocateNothing(t *testing.T) {
	for _, k := range kinds {
		var c Coder
		piece, body, got := k.data(32<<10), make([]byte, 0, 33<<10), make([]byte, 32<<10)
		call := func() { _ = c.Read(got, c.Append(body, piece, Hints{})) }
		call()
		if allocations := testing.AllocsPerRun(2*firstRecheck, call); allocations > 0 || !bytes.Equal(got, piece) {
			t.Errorf("%s: a call allocates %v times, or gives other bytes", k.name, allocations)
		}
	}
}

// readGuarded reads any body, which must not make the coder panic or write outside its buffer.
func readGuarded(t *testing.T, c *Coder, body []byte, length int) {
	const guard = 64
	buf := make([]byte, length+2*guard)
	_ = c.Read(buf[guard:guard+length], body)
	if !bytes.Equal(slices.Concat(buf[:guard], buf[guard+length:]), make([]byte, 2*guard)) {
		t.Fatal("it wrote outside its buffer")
	}
}

func TestDamagedBodiesStayInBounds(t *testing.T) {
	const length = 20_000
	rng := rand.New(rand.NewPCG(1, 2))
	for _, k := range kinds {
		var c Coder
		for _, level := range levels {
			body := c.Append(nil, k.data(length), Hints{Level: level})
			for range 100 {
				damaged := slices.Clone(body)
				damaged[rng.IntN(1+rng.IntN(1+rng.IntN(len(body))))] = byte(rng.Uint32())
				readGuarded(t, &c, damaged, length-rng.IntN(2)*rng.IntN(length))
			}
			if c.Read(make([]byte, length), body[:len(body)-1]) == nil || c.Read(make([]byte, length), append(body, 0)) == nil {
				t.Errorf("%s: a body of the wrong length was accepted", k.name)
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, k := range kinds {
		for _, level := range levels {
			f.Add(new(Coder).Append(nil, k.data(5000), Hints{Level: level}), uint16(5000))
		}
	}
	f.Add(binary.LittleEndian.AppendUint64([]byte{byte(formSpans), 8}, 0), uint16(16))
	var c Coder
	f.Fuzz(func(t *testing.T, body []byte, length uint16) { readGuarded(t, &c, body, int(length)) })
}

// FuzzRoundTrip also codes a part of the piece, to which the whole one's layout is then applied.
func FuzzRoundTrip(f *testing.F) {
	for i, k := range kinds {
		f.Add(k.data(5000), uint8(i))
	}
	var c Coder
	f.Fuzz(func(t *testing.T, piece []byte, choice uint8) {
		c.layouts = layoutCache{}
		pass(t, &c, &c, piece, Hints{Level: levels[choice%3]})
		pass(t, &c, &c, piece[len(piece)*int(choice)/256:], Hints{Level: levels[choice%3]})
	})
}
