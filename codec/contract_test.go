package codec

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/memory"
)

var levels = []Level{Fast, Dense, Fastest}

func encode[T Float](t testing.TB, src []T, b Bound, l Level) []byte {
	t.Helper()
	frame, err := Encode(nil, src, b, l)
	if err != nil {
		t.Fatal(err)
	}
	return frame
}

func decode[T Float](t testing.TB, frame []byte, count int) []T {
	t.Helper()
	const fence = 12345
	dst := make([]T, count+1)
	dst[count] = fence
	if n, err := Decode(dst, frame); err != nil || n != count || dst[count] != fence {
		t.Fatalf("Decode = %d, %v for %d values, followed by %v", n, err, count, dst[count])
	}
	return dst[:count]
}

func sameBits[T Float](a, b []T) bool { return string(memory.Bytes(a)) == string(memory.Bytes(b)) }

// roundTrip encodes and decodes one frame, checks all that the codec promises
// of it, and returns the values and the ratio.
func roundTrip[T Float](t testing.TB, src []T, b Bound, l Level) (got []T, ratio float64) {
	t.Helper()
	before, size := slices.Clone(src), len(memory.Bytes(src))
	frame := encode(t, src, b, l)
	if !sameBits(src, before) {
		t.Fatalf("Encode wrote to src")
	}
	if limit := MaxEncodedLen[T](len(src)); len(frame) > limit || limit > size+size/1000+64 {
		t.Fatalf("%v %v: %d bytes became %d, with a limit of %d", b, l, size, len(frame), limit)
	}
	want := Info{len(src), memory.SizeOf[T](), b, l, len(frame)}
	if info, err := Inspect(frame); err != nil || info != want {
		t.Fatalf("Inspect = %+v, %v, want %+v", info, err, want)
	}
	got = decode[T](t, frame, len(src))
	scale := 1.0
	if b.Kind() == KindRel {
		scale = trimmedRange(src)
	}
	for i, x := range src {
		if b.Kind() == KindPointwise {
			scale = math.Abs(float64(x))
		}
		if !sameBits(got[i:i+1], src[i:i+1]) && !(mayRound(x) && within(float64(got[i]), float64(x), b.Value(), scale)) {
			t.Fatalf("%v %v: value %d of %d, %v, became %v", b, l, i, len(src), x, got[i])
		}
	}
	return got, float64(size) / float64(len(frame))
}

// mayRound is false for the values that keep their bits under every bound.
func mayRound[T Float](x T) bool {
	a := math.Abs(float64(x))
	if memory.SizeOf[T]() == 4 {
		return a >= 0x1p-126 && a < 0x1p96
	}
	return a >= 0x1p-1022 && a < 0x1p960
}

// within reports whether got is finite, not of the other sign, and at most e × scale from x.
// Close cases are settled without rounding.
func within(got, x, e, scale float64) bool {
	if math.IsNaN(got) || math.IsInf(got, 0) || got != 0 && math.Signbit(got) != math.Signbit(x) {
		return false
	}
	if limit := e * scale; limit > 0x1p-1000 && math.Abs(got-x) < limit*(1-0x1p-40) {
		return true
	}
	exact := func(v float64) *big.Rat { return new(big.Rat).SetFloat64(v) }
	miss, limit := exact(got), exact(e)
	return miss.Abs(miss.Sub(miss, exact(x))).Cmp(limit.Mul(limit, exact(scale))) <= 0
}

func trimmedRange[T Float](values []T) float64 {
	finite := slices.DeleteFunc(slices.Clone(values), func(x T) bool { return math.IsNaN(float64(x * 0)) })
	slices.Sort(finite)
	distinct := slices.Compact(finite)
	if len(distinct) < 4 {
		return 0
	}
	return min(float64(distinct[len(distinct)-2])-float64(distinct[1]), math.MaxFloat64)
}

// checkEverything adds to roundTrip that a result depends on nothing but the
// value and the bound, and is not changed by a second trip.
func checkEverything[T Float](t testing.TB, src []T, b Bound) {
	t.Helper()
	fast, _ := roundTrip(t, src, b, Fast)
	for _, l := range []Level{Dense, Fastest} {
		if other, _ := roundTrip(t, src, b, l); !sameBits(fast, other) {
			t.Fatalf("%v: %v gives other values than fast", b, l)
		}
	}
	if b.Kind() == KindRel {
		return
	}
	coder := coders.Take(newCoder)
	defer coders.Put(coder)
	for _, l := range []segment.Level{segment.Fast, segment.Fastest} {
		snapped := slices.Clone(src)
		raw := memory.Bytes(snapped)
		coder.Begin(len(src), l)
		_, rounding := coder.Append(nil, raw, memory.SizeOf[T](), precisionFor(src, b))
		if rounding.Apply(raw, raw, memory.SizeOf[T]()); !sameBits(snapped, fast) {
			t.Fatalf("%v %v: the sender foresees different values", b, Level(l))
		}
	}
	cut := len(src) / 3
	for _, part := range [][]T{src[cut:], fast[cut:]} {
		if again := decode[T](t, encode(t, part, b, Fast), len(part)); !sameBits(again, fast[cut:]) {
			t.Fatalf("%v: a part, or a second trip, gives different values", b)
		}
	}
}

// wantRatio requires at least the given ratio at the given levels, or at all
// levels if none is given.
func wantRatio[T Float](t *testing.T, src []T, b Bound, least float64, some ...Level) {
	t.Helper()
	if some == nil {
		some = levels
	}
	for _, l := range some {
		if _, ratio := roundTrip(t, src, b, l); ratio < least {
			t.Errorf("%v %v: the ratio is %.2f, want at least %v", b, l, ratio, least)
		}
	}
}

func generate[T Float](n int, value func(i int) float64) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(value(i))
	}
	return values
}

func convert[T Float](values []float32) []T {
	return generate[T](len(values), func(i int) float64 { return float64(values[i]) })
}

// bothTypes runs the two instances of a generic test.
func bothTypes(t *testing.T, narrow, wide func(*testing.T)) {
	t.Run("float32", narrow)
	t.Run("float64", wide)
}
