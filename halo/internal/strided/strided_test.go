package strided

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func random[T float32 | float64](r *rand.Rand, n int) []T {
	s := make([]T, n)
	for i := range s {
		s[i] = T(r.NormFloat64())
	}
	return s
}

// The guard elements round the results must not change.
const guard = 80

func testCopy[T float32 | float64](t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for n := 1; n <= 70; n++ {
		s := Shape{Len: n, Rows: 1 + r.IntN(3), Planes: 1 + r.IntN(3)}
		for _, in := range []*Strides{&s.Dst, &s.Src} {
			in.Row = n + r.IntN(4)
			in.Plane = s.Rows*in.Row + r.IntN(4)
		}
		src, before := random[T](r, s.span(s.Src)), random[T](r, s.span(s.Dst)+2*guard)
		want := slices.Clone(before)
		for i := range s.Planes * s.Rows * n {
			x, y, z := i%n, i/n%s.Rows, i/n/s.Rows
			want[guard+z*s.Dst.Plane+y*s.Dst.Row+x] = src[z*s.Src.Plane+y*s.Src.Row+x]
		}
		for name, do := range map[string]func(dst, src []T, s *Shape){"Copy": Copy[T], "copyGo": copyGo[T]} {
			got := slices.Clone(before)
			do(got[guard:], src, &s)
			if !slices.Equal(got, want) {
				t.Fatalf("%s is wrong for %+v", name, s)
			}
		}
	}
}

func TestCopy(t *testing.T) {
	t.Run("float32", testCopy[float32])
	t.Run("float64", testCopy[float64])
}

func testWeightedSum[T float32 | float64](t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for c := range 70 * 11 {
		n := 1 + c/11
		count, terms, out := 1+r.IntN(3), make([]Rows, 1+c%11), Rows{guard, n + r.IntN(3)}
		for k := range terms {
			terms[k] = Rows{r.IntN(20), r.IntN(n + 5)}
		}
		weights, src, before := random[T](r, len(terms)), random[T](r, 20+count*(n+5)), random[T](r, count*out.Stride+2*guard)
		want := slices.Clone(before)
		for i := range n * count {
			sum := &want[guard+i/n*out.Stride+i%n]
			*sum = 0
			for k, in := range terms {
				*sum += times(weights[k], src[in.Start+i/n*in.Stride+i%n])
			}
		}
		got, twin := slices.Clone(before), slices.Clone(before)
		WeightedSum(got, out, src, terms, weights, n, count)
		weightedSumGo(twin[guard:], out.Stride, src, terms, weights, n, count)
		if !slices.Equal(got, want) || !slices.Equal(twin, want) {
			t.Fatalf("%d rows of %d from %v: WeightedSum is right: %v; its twin: %v", count, n, terms, slices.Equal(got, want), slices.Equal(twin, want))
		}
	}
}

func TestWeightedSum(t *testing.T) {
	t.Run("float32", testWeightedSum[float32])
	t.Run("float64", testWeightedSum[float64])
}

func TestShortArraysPanic(t *testing.T) {
	long, short := make([]float64, 100), make([]float64, 99)
	shape := Shape{Len: 10, Rows: 10, Planes: 1, Dst: Strides{Row: 10}, Src: Strides{Row: 10}}
	for name, do := range map[string]func(){
		"Copy to":     func() { Copy(short, long, &shape) },
		"Copy from":   func() { Copy(long, short, &shape) },
		"WeightedSum": func() { WeightedSum(long, Rows{0, 10}, short, []Rows{{0, 1}, {0, 10}}, []float64{1, 1}, 10, 10) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			do()
		})
	}
}
