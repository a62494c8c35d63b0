package codec

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/data/sample"
	"github.com/skein-hpc/skein/internal/memory"
)

var someBounds = []Bound{{}, Abs(1e-3), Abs(1), Rel(1e-4), Pointwise(1e-3)}

func TestRampWithNonFiniteAndHugeValues(t *testing.T) {
	bothTypes(t, spoiltRamp[float32], spoiltRamp[float64])
}

func spoiltRamp[T Float](t *testing.T) {
	src := generate[T](4000, func(i int) float64 { return float64(i) / 7 })
	src[100], src[200], src[300], src[400] = T(math.NaN()), T(math.Inf(1)), T(math.Inf(-1)), 1e38
	memory.Bytes(src[100:])[0] = 0x55 // a payload
	checkEverything(t, src, Abs(1e-2))
	wantRatio(t, src, Abs(1e-2), 5)
}

func TestBoundsNearAndBelowThePrecisionOfFloat32(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 6))
	near := generate[float32](5000, func(int) float64 { return 116.3225 + 1e-3*r.NormFloat64() })
	checkEverything(t, near, Abs(1e-5))
	wantRatio(t, near, Abs(1e-5), 3)
	checkEverything(t, generate[float32](5000, func(i int) float64 { return 116.3225 + 1e-5*float64(i) }), Abs(1e-5))
	checkEverything(t, generate[float32](200000, func(i int) float64 { return 1e-5 * float64(i) / 2 }), Abs(1e-5))
	for _, e := range []float64{1e-6, 1e-9, 1e-37, 5e-324} {
		checkEverything(t, generate[float32](5000, func(int) float64 { return 70*r.Float64() - 35 }), Abs(e))
	}
}

func TestEveryShortLength(t *testing.T) {
	wind := sample.Wind()[5000:]
	for _, b := range someBounds {
		for n := range 66 {
			checkEverything(t, wind[:n], b)
			checkEverything(t, convert[float64](wind[:n]), b)
		}
		checkEverything(t, []float64{400.1, -399.7, 412.9, -401}, b)
	}
}

func TestConstantsAreTinyAndNoiseIsNoLarger(t *testing.T) {
	bothTypes(t, constantsAndNoise[float32], constantsAndNoise[float64])
}

func constantsAndNoise[T Float](t *testing.T) {
	const n = 50000
	for _, b := range someBounds {
		for _, c := range []float64{0, math.Pi, math.NaN(), -1e34} {
			wantRatio(t, slices.Repeat([]T{T(c)}, n), b, 3000)
		}
		wantRatio(t, randomBits[T](rand.New(rand.NewPCG(1, 7)), n), b, 0.999)
	}
}

func TestHugeBoundsMakeNoHugeErrors(t *testing.T) {
	src := []float32{math.MaxFloat32, 1e30, -7e28, 1e25, 3, 0x1.fffffep95, 2e20, -1e10}
	got, _ := roundTrip(t, src, Abs(math.MaxFloat64), Fast)
	for i := range src {
		if math.Abs(float64(got[i]-src[i])) > 0x1p80 {
			t.Errorf("%v became %v", src[i], got[i])
		}
	}
}

func TestRunsOfSeveralFillValuesAreCheap(t *testing.T) {
	for _, fill := range []float32{-1e34, 9.97e36, -9999} {
		src := sample.Wind()[:32768]
		_, plain := roundTrip(t, src, Abs(4e-3), Fast)
		_, plainFastest := roundTrip(t, src, Abs(4e-3), Fastest)
		for i := range src {
			if land := i/37%2 + i/61%2; land > 0 {
				src[i] = float32(land) * fill
			}
		}
		wantRatio(t, src, Abs(4e-3), 2*plain, Fast, Dense)
		wantRatio(t, src, Abs(4e-3), 2*plainFastest, Fastest)
	}
}

func TestStructureIsFound(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 8))
	const n = 40000
	for _, period := range []int{2, 3, 7, 45, 360, 1000} {
		pattern := generate[float64](period, func(int) float64 { return 100 * r.NormFloat64() })
		src := generate[float32](n, func(i int) float64 { return pattern[i%period] + float64(i)/1e4 })
		if period <= 3 {
			wantRatio(t, src, Abs(1e-3), 6, Fastest)
		}
		wantRatio(t, src, Abs(1e-3), 6, Fast, Dense) // unpredicted, they take 18 bits
	}
	half := generate[float64](n/2, func(int) float64 { return r.NormFloat64() })
	mirrored := slices.Concat(half, half)
	slices.Reverse(mirrored[n/2:])
	if _, ratio := roundTrip(t, mirrored, Bound{}, Dense); ratio < 2 {
		t.Errorf("mirrored noise has a ratio of %.2f", ratio)
	}
	wantRatio(t, convert[float64](sample.Wind()[:n]), Bound{}, 2.3)
}

func TestRoundingIsUnbiased(t *testing.T) {
	src := sample.Wind()
	for _, b := range []Bound{Abs(0.01), Pointwise(0.001)} {
		got, _ := roundTrip(t, src, b, Fast)
		var sum float64
		for i := range src {
			sum += math.Abs(float64(got[i])) - math.Abs(float64(src[i]))
		}
		if mean := sum / float64(len(src)); math.Abs(mean) > 1e-4 {
			t.Errorf("%v: magnitudes move by %v on average", b, mean)
		}
	}
}

func TestUnalignedDoublesAndNamedTypes(t *testing.T) {
	type kelvin float64
	src := memory.View[kelvin](make([]byte, 8*1000+4)[4:])
	copy(src, convert[kelvin](sample.Wind()[5000:6000]))
	for _, b := range someBounds {
		checkEverything(t, src, b)
	}
}

func TestFramesCanBeConcatenated(t *testing.T) {
	wind := sample.Wind()
	room := bytes.Repeat([]byte{0xee}, 1<<16)
	first, _ := Encode(room[:3], wind[:3000], Abs(0.01), Fast)
	both, _ := Encode(first, wind[3000:5000], Bound{}, Dense)
	if bytes.Count(room[:3], []byte{0xee}) != 3 || bytes.Count(room[len(both):], []byte{0xee}) != len(room)-len(both) {
		t.Error("Encode wrote outside its frame")
	}
	info, err := Inspect(both[3:])
	if err != nil || 3+info.Len != len(first) {
		t.Fatalf("Inspect = %+v, %v", info, err)
	}
	decode[float32](t, both[3:], 3000)
	if !sameBits(decode[float32](t, both[len(first):], 2000), wind[3000:5000]) {
		t.Error("the second frame's values differ")
	}
}

func TestEveryTruncationIsAnError(t *testing.T) {
	src := sample.Wind()[1000:1600]
	for _, b := range someBounds {
		frame := encode(t, src, b, Fast)
		for n := range frame {
			_, inspected := Inspect(frame[:n])
			_, decoded := Decode(make([]float32, len(src)), frame[:n])
			if !errors.Is(inspected, io.ErrUnexpectedEOF) || !errors.Is(decoded, io.ErrUnexpectedEOF) {
				t.Fatalf("%d of %d bytes: %v; %v", n, len(frame), inspected, decoded)
			}
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	src := []float32{1, 2, 3}
	frame := encode(t, src, Bound{}, Fast)
	changed := func(at int, to byte) []byte { return slices.Replace(slices.Clone(frame), at, at+1, to) }
	encoded := func(_ []byte, err error) error { return err }
	decoded := func(_ int, err error) error { return err }
	for want, err := range map[string]error{
		"Encode: bound abs:-1 is negative":       encoded(Encode(nil, src, Abs(-1), Fast)),
		"bound rel:NaN is not finite":            encoded(Encode(nil, src, Rel(math.NaN()), Fast)),
		"bound pointwise:1 is not less than 1":   encoded(Encode(nil, src, Pointwise(1), Fast)),
		"level 7 is not":                         encoded(Encode(nil, src, Bound{}, 7)),
		"3 values, but dst has room for 2":       decoded(Decode(make([]float32, 2, 9), frame)),
		"float32 values, but dst is for float64": decoded(Decode(make([]float64, 3), frame)),
		"not a frame":                            decoded(Decode(src, changed(0, 'x'))),
		"format version 2":                       decoded(Decode(src, changed(1, 2))),
		"header is damaged or from a later":      decoded(Decode(src, changed(2, 0x80))),
		"a node is of an unknown kind":           decoded(Decode(src, changed(len(frame)-13, 99))),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
