package codec

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/skein-hpc/skein/internal/data/sample"
	"github.com/skein-hpc/skein/internal/memory"
)

func randomBits[T Float](r *rand.Rand, n int) []T {
	values := make([]T, n)
	for i := range memory.Bytes(values) {
		memory.Bytes(values)[i] = byte(r.Uint32())
	}
	return values
}

var awkward = []float64{
	0, math.Copysign(0, -1), math.NaN(), math.Inf(1), math.Inf(-1), -9999, -1e34, 9.97e36, 1e-40, 5e-324,
	0x1p-126, 0x1p-1022, 0x1p96, 0x1p960, math.MaxFloat32, -math.MaxFloat64,
}

// patchwork is an array with runs of each kind of data that takes a different
// path.
func patchwork[T Float](r *rand.Rand, n int, scale float64) []T {
	values := make([]T, 0, n)
	for len(values) < n {
		size := min(1+r.IntN(1<<r.IntN(15)), n-len(values))
		stride, row, noise, odd := 1+r.IntN(8), 8+r.IntN(200), math.Exp2(-30*r.Float64()), awkward[r.IntN(len(awkward))]
		patch := generate[T](size, func(i int) float64 {
			return scale * (float64(i%stride) + math.Sin(float64(i%row)) + float64(i)/900 + noise*r.NormFloat64())
		})
		switch r.IntN(8) {
		case 0:
			patch = randomBits[T](r, size)
		case 1:
			patch = slices.Repeat([]T{T(odd)}, size)
		case 2:
			for range size >> r.IntN(8) {
				patch[r.IntN(size)] = T(odd)
			}
		case 3:
			copy(patch, values[r.IntN(len(values)+1):])
			slices.Reverse(patch[:size/2])
		default:
		}
		values = append(values, patch...)
	}
	return values
}

func TestEveryPromiseHoldsOnRandomData(t *testing.T) {
	bothTypes(t, func(t *testing.T) { randomData[float32](t, 130, 34) }, func(t *testing.T) { randomData[float64](t, 1030, 60) })
}

func randomData[T Float](t *testing.T, exponents, precision float64) {
	seeds := uint64(400)
	if testing.Short() {
		seeds = 40
	}
	for seed := range seeds {
		r := rand.New(rand.NewPCG(seed, 2))
		scale, e := math.Exp2(exponents*(2*r.Float64()-1)/float64(1+r.IntN(8))), math.Exp2(-precision*r.Float64())
		if seed%8 == 1 {
			e = math.Exp2(math.Floor(math.Log2(e)))
		}
		b := []Bound{{}, Abs(min(4*e*scale, math.MaxFloat64)), Rel(e), Pointwise(e)}[seed%4]
		checkEverything(t, patchwork[T](r, r.IntN(2<<r.IntN(16)), scale), b)
	}
}

func TestFramesOfSeveralSegments(t *testing.T) {
	src := patchwork[float32](rand.New(rand.NewPCG(1, 3)), 1<<maxSegmentBits+1, 1)
	checkEverything(t, src, Abs(1e-3))
}

func TestAFrameDependsOnNoOtherCall(t *testing.T) {
	wind, r := sample.Wind(), rand.New(rand.NewPCG(1, 4))
	type job struct {
		src   []float32
		bound Bound
		level Level
		want  []byte
	}
	jobs := make([]job, 24)
	for i := range jobs {
		j := &jobs[i]
		j.src, j.bound, j.level = wind[r.IntN(1e5):][:r.IntN(2<<(8+i%8))], []Bound{{}, Abs(0.01), Pointwise(1e-3)}[i%3], levels[i/8]
		j.want = encode(t, j.src, j.bound, j.level)
	}
	var group sync.WaitGroup
	for range 4 {
		order := r.Perm(len(jobs))
		group.Go(func() {
			for _, i := range order {
				j := jobs[i]
				if frame, _ := Encode(nil, j.src, j.bound, j.level); !slices.Equal(frame, j.want) {
					t.Errorf("%d values, %v %v: the bytes differ from the first time", len(j.src), j.bound, j.level)
				}
			}
		})
	}
	group.Wait()
}

func TestNoAllocationIntoLargeEnoughBuffers(t *testing.T) {
	bothTypes(t, noAllocation[float32], noAllocation[float64])
}

func noAllocation[T Float](t *testing.T) {
	src := slices.Concat(convert[T](sample.Wind()[:20000]), patchwork[T](rand.New(rand.NewPCG(1, 5)), 20000, 1))
	room, dst := make([]byte, 0, MaxEncodedLen[T](len(src))), make([]T, len(src))
	for _, l := range levels {
		for _, b := range []Bound{{}, Abs(1e-3), Rel(1e-4), Pointwise(1e-4)} {
			allocations := testing.AllocsPerRun(4, func() {
				frame, _ := Encode(room, src, b, l)
				if _, err := Decode(dst, frame); err != nil {
					t.Fatal(err)
				}
			})
			if allocations > 0 {
				t.Errorf("%v %v: %v allocations", b, l, allocations)
			}
		}
	}
}

// Just beyond the range of 32-bit codes, the nearest of them is still within the bound.
func TestCodesAtTheEndOfTheirRange(t *testing.T) {
	const step = 2 * (1 - 0x1p-8)
	for _, n := range []int{256, 257} {
		for _, steps := range []float64{-0x1p31 - 0.501, 0x1p31 - 0.499} {
			src := generate[float64](n, func(i int) float64 { return float64(i + 1) })
			src[n-1] = steps * step
			checkEverything(t, src, Abs(1))
		}
	}
}
