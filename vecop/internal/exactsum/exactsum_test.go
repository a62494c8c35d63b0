package exactsum

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

func exact(v float64) *big.Float { return big.NewFloat(v).SetPrec(4500) }

// terms gives n values whose exponents lie in a random range, which may drift,
// with zeros among them, and sometimes each with its negative.
func terms(r *rand.Rand, n int) []float64 {
	spread := []int{1, 30, 120, 500, 2100}[r.IntN(5)]
	low := []int{-1090, -560, -spread / 2, 1025 - spread}[r.IntN(4)]
	drift, zeros := r.IntN(3)-1, r.IntN(3)
	x := make([]float64, n)
	for i := range x {
		if r.IntN(3) >= zeros {
			x[i] = math.Ldexp(2*r.Float64()-1, min(low+r.IntN(spread)+drift*i/16, 1024))
		}
	}
	if r.IntN(2) == 0 {
		for i := 1; i < n/2; i++ {
			x[n-i] = -x[i]
		}
	}
	return x
}

// inPieces adds up random pieces of [0, n) separately, and merges them.
func inPieces(r *rand.Rand, n int, add func(s *Sum, lo, hi int)) *Sum {
	var total Sum
	longest := []int{3, 70, 2 * n}[r.IntN(3)] + 1
	for lo := 0; lo < n; {
		var piece Sum
		hi := min(n, lo+r.IntN(longest))
		add(&piece, lo, hi)
		total.Merge(&piece)
		lo = hi
	}
	return &total
}

func checkRounding(t *testing.T, what string, s *Sum, want *big.Float) {
	t.Helper()
	for _, n := range []uint64{1, 3, 1 << 62} {
		q := exact(0).Quo(want, exact(float64(n)))
		if w, _ := q.Float64(); s.Quotient(n, Float64) != w {
			t.Fatalf("%s over %d: got %x, want %x", what, n, s.Quotient(n, Float64), w)
		}
		if w, _ := q.Float32(); float32(s.Quotient(n, Float32)) != w {
			t.Fatalf("%s over %d in float32: got %x, want %x", what, n, s.Quotient(n, Float32), w)
		}
	}
}

func TestAgainstBigFloats(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	var scratch Scratch
	for range 300 {
		n := r.IntN([]int{40, 300, 2500}[r.IntN(3)])
		x, y := terms(r, n), terms(r, n)
		sum, dot, squares := exact(0), exact(0), exact(0)
		for i, v := range x {
			sum.Add(sum, big.NewFloat(v))
			squares.Add(squares, new(big.Float).Mul(big.NewFloat(v), big.NewFloat(v)))
			if p := v * y[i]; math.IsInf(p, 0) {
				dot.Add(dot, new(big.Float).Mul(big.NewFloat(v), big.NewFloat(y[i])))
			} else {
				dot.Add(dot, big.NewFloat(p))
			}
		}
		checkRounding(t, "sum", inPieces(r, n, func(s *Sum, lo, hi int) { s.AddValues(x[lo:hi], &scratch) }), sum)
		checkRounding(t, "dot", inPieces(r, n, func(s *Sum, lo, hi int) { s.AddProducts(x[lo:hi], y[lo:hi], &scratch) }), dot)
		s := inPieces(r, n, func(s *Sum, lo, hi int) { s.AddSquares(x[lo:hi], &scratch) })
		checkRounding(t, "squares", s, squares)
		want, _ := new(big.Float).SetPrec(100).Sqrt(squares).Float64()
		if got := s.Sqrt(); got != want && math.Nextafter(got, want) != want {
			t.Fatalf("root: got %x, want %x", got, want)
		}
	}
}

func TestEdges(t *testing.T) {
	inf, huge := math.Inf(1), math.MaxFloat64
	for _, c := range []struct {
		terms []float64
		want  float64
	}{
		{[]float64{1e16, 1, -1e16, 1, 1}, 3},
		{[]float64{1e300, 5e-324, -1e300}, 5e-324},
		{[]float64{huge, huge, -huge}, huge},
		{[]float64{-huge, -huge}, -inf},
		{[]float64{huge, 0x1p970}, inf},
		{[]float64{huge, 0x1p970, -5e-324}, huge},
		{[]float64{1, 0x1p-53}, 1},
		{[]float64{1, 0x1p-53, 5e-324}, 1 + 0x1p-52},
		{[]float64{1, 0x1p-52, 0x1p-53}, 1 + 0x1p-51},
		{[]float64{inf, -huge, -huge}, inf},
		{[]float64{inf, -inf}, math.NaN()},
		{[]float64{1, -math.NaN(), inf}, math.NaN()},
		{[]float64{math.Copysign(0, -1)}, 0},
	} {
		for _, zeros := range []int{0, 40, 1100} {
			var s Sum
			s.AddValues(slices.Concat(make([]float64, zeros), c.terms, make([]float64, zeros)), new(Scratch))
			if got := s.Quotient(1, Float64); math.Float64bits(got) != math.Float64bits(c.want) {
				t.Errorf("%v among %d zeros: got %v, want %v", c.terms, 2*zeros, got, c.want)
			}
		}
	}
}

func TestDigitsNeverOverflow(t *testing.T) {
	for shift := range digitBits {
		v := math.Ldexp(-1+0x1p-53, shift)
		var s Sum
		for range 1024 {
			s.Add(v)
		}
		for range 50 {
			s.Merge(&s)
		}
		if got, want := s.Quotient(1, Float64), math.Ldexp(v, 60); got != want {
			t.Fatalf("got %x, want %x", got, want)
		}
	}
}
