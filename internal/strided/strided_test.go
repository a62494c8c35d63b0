package strided

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func random[T Float](r *rand.Rand, n int) []T {
	s := make([]T, n)
	for i := range s {
		s[i] = T(r.NormFloat64())
	}
	return s
}

// The guard elements round the results must not change.
const guard = 80

func testCopy[T Float](t *testing.T) {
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

func testWeightedSum[T Float](t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for n := range 200 {
		starts := r.Perm(20)[:1+n%9]
		weights, src, before := random[T](r, len(starts)), random[T](r, n+slices.Max(starts)), random[T](r, n+2*guard)
		want := slices.Clone(before)
		for i := range n {
			want[guard+i] = 0
			for k, start := range starts {
				want[guard+i] += T(weights[k] * src[start+i])
			}
		}
		for name, do := range map[string]func(dst, src []T, starts []int, weights []T){
			"WeightedSum": WeightedSum[T], "weightedSumGo": weightedSumGo[T],
		} {
			got := slices.Clone(before)
			do(got[guard:guard+n], src, starts, weights)
			if !slices.Equal(got, want) {
				t.Fatalf("%s is wrong for %d elements and starts %v", name, n, starts)
			}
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
		"WeightedSum": func() { WeightedSum(short, long, []int{0, 2}, []float64{1, 1}) },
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
