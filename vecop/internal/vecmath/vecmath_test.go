package vecmath

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

// integers gives n small whole numbers, on which all arithmetic is exact, between
// guard zones of NaN and at an offset that varies.
func integers[T Float](r *rand.Rand, n int) (x, guarded []T) {
	guarded = slices.Repeat([]T{T(math.NaN())}, n+80)
	x = guarded[32+n%8:][:n]
	for i := range x {
		x[i] = T(r.IntN(201) - 100)
	}
	return x, guarded
}

func checkLinear[T Float](t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for n := range 200 {
		x, _ := integers[T](r, n)
		z, guarded := integers[T](r, n)
		var sum, dot, squares float64
		want := make([]T, n)
		for i, v := range x {
			sum, dot, squares = sum+float64(v), dot+float64(v*z[i]), squares+float64(v*v)
			want[i] = (z[i] + T(0.1*v)) * 0.7 //nolint:unconvert // It forbids a fused multiply-add.
		}
		if got := [...]float64{Sum(x), Dot(x, z), SumSquares(x)}; got != [...]float64{sum, dot, squares} {
			t.Fatalf("n = %d: got %v, want %v, %v and %v", n, got, sum, dot, squares)
		}
		Axpy(z, 0.1, x)
		Scale(z, 0.7)
		if !slices.Equal(z, want) {
			t.Fatalf("n = %d: Axpy and Scale gave %v, want %v", n, z, want)
		}
		if left := slices.DeleteFunc(guarded, func(v T) bool { return math.IsNaN(float64(v)) }); len(left) != n {
			t.Fatalf("n = %d: a guard zone was written", n)
		}
	}
}

// checkComplex takes each pair of elements as a complex number.
func checkComplex[T Float](t *testing.T) {
	const a = 0.1 - 0.7i
	r := rand.New(rand.NewPCG(5, 6))
	for n := 0; n < 200; n += 2 {
		x, _ := integers[T](r, n)
		z, guarded := integers[T](r, n)
		var dot complex128
		want := make([]T, n)
		for i := 0; i < n; i += 2 {
			dot += complex(float64(x[i]), -float64(x[i+1])) * complex(float64(z[i]), float64(z[i+1]))
			re, im := product(a, x[i], x[i+1])
			re, im = product(a, z[i]+re, z[i+1]+im)
			want[i], want[i+1] = max(re, -re), max(im, -im)
		}
		if got := complex(ComplexDot(x, z)); got != dot {
			t.Fatalf("n = %d: ComplexDot is %v, want %v", n, got, dot)
		}
		ComplexAxpy(z, a, x)
		ComplexScale(z, a)
		Abs(z, z)
		if !slices.Equal(z, want) {
			t.Fatalf("n = %d: ComplexAxpy, ComplexScale and Abs gave %v, want %v", n, z, want)
		}
		if left := slices.DeleteFunc(guarded, func(v T) bool { return math.IsNaN(float64(v)) }); len(left) != n {
			t.Fatalf("n = %d: a guard zone was written", n)
		}
	}
}

func TestWiden(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for n := range 200 {
		x, _ := integers[float32](r, n)
		z, guarded := integers[float64](r, n)
		Widen(z, x)
		if left := slices.DeleteFunc(guarded, math.IsNaN); !slices.EqualFunc(left, x, func(a float64, b float32) bool { return a == float64(b) }) {
			t.Fatalf("n = %d: got %v, want %v", n, left, x)
		}
	}
}

func TestLinear(t *testing.T) {
	t.Run("complex64", checkComplex[float32])
	t.Run("complex128", checkComplex[float64])
	t.Run("float32", checkLinear[float32])
	t.Run("float64", checkLinear[float64])
}

func TestSearchesSeeEveryPosition(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	x, _ := integers[float64](r, 101)
	x[7] = math.Copysign(0, -1)
	for i, old := range x {
		for _, v := range []float64{-1000, math.Inf(-1), math.NaN()} {
			x[i] = v
			if got := MaxAbs(x); got != -v && (!math.IsNaN(got) || !math.IsNaN(v)) {
				t.Fatalf("MaxAbs with %v at %d is %v", v, i, got)
			}
		}
		for v, want := range map[float64]bool{-Tiny: false, 0: false, -5e-324: true, math.Nextafter(Tiny, 0): true} {
			if x[i] = v; HasTiny(x) != want {
				t.Fatalf("HasTiny with %v at %d is %v", v, i, !want)
			}
		}
		x[i] = old
	}
}

// The largest terms, all of one sign, leave the running sums the least headroom.
func TestFoldIsExactAtItsLimits(t *testing.T) {
	exact := func(v float64) *big.Float { return big.NewFloat(v).SetPrec(2400) }
	for _, limit := range []int{-1022, -1000, -940, 0, MaxFoldExponent} {
		for _, scale := range []float64{1 - 0x1p-53, -1 + 0x1p-53, 0x1p-45, -0x1p-45, 0x1p-90, 0x1.8p-135} {
			for _, n := range []int{5, 100, FoldLen} {
				v := math.Ldexp(scale, limit)
				if math.Abs(v) >= math.Ldexp(1, limit) {
					v = math.Nextafter(v, 0)
				}
				var f Folded
				rest := make([]float64, n)
				f.Fold(rest, slices.Repeat([]float64{v}, n), nil, limit)
				got := exact(0)
				for c, exponent := range f.Parts() {
					count := exact(0).SetInt64(c)
					got.Add(got, count.SetMantExp(count, exponent))
				}
				for _, left := range rest {
					got.Add(got, exact(left))
				}
				want := exact(v)
				if want.Mul(want, exact(float64(n))); got.Cmp(want) != 0 || f.Limit() != Limit(v) || f.Complete() != (MaxAbs(rest) == 0) {
					t.Fatalf("%d times %x below 2^%d: got %g, limit %d, complete %v", n, v, limit, got, f.Limit(), f.Complete())
				}
			}
		}
	}
}
