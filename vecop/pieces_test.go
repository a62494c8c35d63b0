package vecop

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/ranktest"
)

// scatterRandomly gives n elements in pieces that lie apart and out of order, some of them empty.
func scatterRandomly(r *rand.Rand, n int) [][]float64 {
	var pieces [][]float64
	for memory := make([]float64, 2*n+100); n > 0; {
		length := min(n, r.IntN(1+r.IntN(2*chunkLen)))
		pieces, memory, n = append(pieces, memory[:length]), memory[length+r.IntN(2):], n-length
	}
	r.Shuffle(len(pieces), func(i, j int) { pieces[i], pieces[j] = pieces[j], pieces[i] })
	return pieces
}

func TestPiecesActAsOneSlice(t *testing.T) {
	const n = 5*chunkLen + 7
	r, s := rand.New(rand.NewPCG(1, 2)), ranktest.Must(NewSpace[float64](nil, n))
	values := make([]float64, 2*n)
	for i := range values {
		values[i] = r.NormFloat64()
	}
	everyOther, plain := ranktest.Must(s.WrapStrided(values, 2)), ranktest.Must(s.Wrap(values[n:]))
	compute := func(x, y *Vector[float64]) (float64, int) {
		var dot Exact[float64]
		var largest Element[float64]
		ranktest.Check(s.Apply(Copy(x, everyOther), Copy(y, plain), Axpy(y, 3, x), Axpy(y, 0.5, y),
			Fill(x, 2).Window(100, chunkLen, 0), ReproducibleDot(&dot, x, y), MaxAbs(&largest, y)))
		return dot.Value(), largest.Index()
	}
	x, y := s.New(), s.New()
	wantDot, wantIndex := compute(x, y)
	for range 10 {
		xs, ys := scatterRandomly(r, n), scatterRandomly(r, n)
		dot, index := compute(ranktest.Must(s.WrapPieces(xs)), ranktest.Must(s.WrapPieces(ys)))
		if dot != wantDot || index != wantIndex || !slices.Equal(slices.Concat(xs...), x.Data()) || !slices.Equal(slices.Concat(ys...), y.Data()) {
			t.Fatalf("got %v and %d, want %v and %d, or else the elements differ", dot, index, wantDot, wantIndex)
		}
	}
}

func TestOverlapOfPieces(_ *testing.T) {
	s, m := ranktest.Must(NewSpace[float64](nil, 4)), make([]float64, 8)
	wrap := func(pieces ...[]float64) *Vector[float64] { return ranktest.Must(s.WrapPieces(pieces)) }
	x := wrap(m[0:2], m[4:6])
	ranktest.Check(s.Apply(Axpy(x, 1, wrap(m[2:4], m[6:8])), Axpy(x, 1, wrap(m[0:2], nil, m[4:6]))))
	for _, other := range []*Vector[float64]{wrap(m[0:2], m[6:8]), wrap(m[4:6], m[0:2]), wrap(m[0:4]), ranktest.Must(s.WrapStrided(m[1:], 2))} {
		ranktest.Refused(s.Apply(Axpy(x, 1, other)), "overlaps")
		ranktest.Refused(s.Apply(Axpy(other, 1, x)), "overlaps")
	}
	ranktest.Refused(ranktest.ErrorOf(s.WrapPieces([][]float64{m[1:3], m[0:2]})), "slices overlap")
	ranktest.Refused(ranktest.ErrorOf(s.WrapPieces([][]float64{m[:3]})), "hold 3 elements", "holds 4")
}
