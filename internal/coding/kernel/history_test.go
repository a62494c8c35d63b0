package kernel

import (
	"math"
	"math/bits"
	"slices"
	"testing"

	"github.com/skein-hpc/skein/internal/memory"
)

func TestBlend(t *testing.T) {
	twins(t, blended[float32, uint32])
	twins(t, blended[float64, uint64])
}

func blended[T Float, W Word](tr *trial) {
	terms, dst := make([][]W, 1+tr.IntN(MaxTerms)), guarded[W](tr, tr.n)
	weights := guarded[T](tr, len(terms))
	for j := range terms {
		terms[j], weights[j] = floats[W](tr, 1), T(tr.NormFloat64())
	}
	Blend(dst, terms, As[W](weights))
	for i, a := range As[T](terms[0]) {
		want := T(math.Copysign(0, -1))
		for j := 1; j < len(terms); j++ {
			want += T(weights[j] * (As[T](terms[j])[i] - a)) //nolint:unconvert // It keeps the product from being fused.
		}
		if want += T(weights[0] * a); As[T](dst)[i] != want && !(math.IsNaN(float64(want)) && dst[i] == terms[0][i]) { //nolint:unconvert // It keeps the product from being fused.
			tr.Errorf("prediction %d is %v, want %v", i, As[T](dst)[i], want)
		}
	}
	record(tr, dst...)
}

func TestCorrectUndoesResiduals(t *testing.T) {
	twins(t, func(tr *trial) { roundTripResiduals[uint32](tr, tr.IntN(23)) })
	twins(t, func(tr *trial) { roundTripResiduals[uint64](tr, tr.IntN(52)) })
}

func roundTripResiduals[W Word](tr *trial, shift int) {
	values, predictions, residuals, back := floats[W](tr, 1), floats[W](tr, 1), guarded[W](tr, tr.n), guarded[W](tr, tr.n)
	for i := range values {
		values[i] &^= 1<<shift - 1
	}
	Residuals(residuals, values, predictions, shift)
	if Correct(back, residuals, predictions, shift); !slices.Equal(back, values) {
		tr.Errorf("with a shift of %d, Correct does not undo Residuals", shift)
	}
	record(tr, residuals...)
	Correct(back, floats[W](tr, 1), predictions, shift)
	record(tr, back...)
}

func TestResidualBitsCountsTheResiduals(t *testing.T) {
	twins(t, func(tr *trial) { residualBits[float32, uint32](tr, tr.IntN(23)) })
	twins(t, func(tr *trial) { residualBits[float64, uint64](tr, tr.IntN(52)) })
}

func residualBits[T Float, W Word](tr *trial, shift int) {
	values, predictions, want := guarded[float64](tr, tr.n), guarded[float64](tr, tr.n), 0
	for i := range values {
		values[i] = tr.NormFloat64()
		predictions[i] = values[i] + tr.NormFloat64()*math.Exp2(float64(4-tr.IntN(64)))
		pair := As[W]([]T{T(values[i]), T(predictions[i])})
		if tr.IntN(20) == 0 {
			predictions[i], pair[1] = math.Copysign(math.NaN(), values[i]), 0
		}
		Residuals(pair, pair[:1], pair[1:], shift)
		want += bits.Len64(uint64(pair[0]))
	}
	if got := ResidualBits[W](values, predictions, shift); got != want {
		tr.Errorf("the residuals take %d bits, want %d", got, want)
	}
}

func TestJoinTailsUndoesCutTails(t *testing.T) {
	twins(t, tailed[uint32])
	twins(t, tailed[uint64])
}

func tailed[W Word](tr *trial) {
	size := memory.SizeOf[W]()
	words, back, lengths, tails := guarded[W](tr, tr.n), guarded[W](tr, tr.n), guarded[byte](tr, tr.n), guarded[byte](tr, tr.n*size+TailSlack)
	spread, ones, total := []int{1, 3, 8*size + 1}[tr.IntN(3)], W(tr.IntN(4)/3), 0
	for i := range words {
		words[i] = (W(tr.Uint64()) | -ones) >> tr.IntN(spread)
		total += max(bits.Len64(uint64(words[i]))-1, 0)
	}
	for i := range tails {
		tails[i] = byte(tr.Uint32())
	}
	used := CutTails(lengths, tails, words)
	record(tr, lengths...)
	record(tr, tails[:used]...)
	if read := JoinTails(back, lengths, tails); used != (total+7)/8 || read != used || !slices.Equal(back, words) {
		tr.Errorf("%d bits were written in %d bytes and read from %d, or the words differ", total, used, read)
	}

	for i := range tails {
		tails[i] = byte(tr.Uint32())
	}
	for i := range lengths {
		lengths[i] = tails[i] >> tr.IntN(4)
	}
	record(tr, JoinTails(back, lengths, tails))
	record(tr, back...)
}

func TestDotAndDeduct(t *testing.T) {
	twins(t, func(tr *trial) {
		a, b := guarded[float64](tr, 4*tr.n+4), guarded[float64](tr, 4*tr.n+4)
		for i := range a {
			a[i], b[i] = tr.NormFloat64(), tr.NormFloat64()
		}
		record(tr, Dot(a, b))
		if Deduct(a, b, Dot(a, b)/Dot(b, b)); !(math.Abs(Dot(a, b)) < 1e-9) {
			tr.Errorf("%v is left along the direction that was deducted", Dot(a, b))
		}
		record(tr, a...)
	})
}

func TestTally(t *testing.T) {
	twins(t, func(tr *trial) {
		counts, symbols := guarded[int32](tr, 8*(1+tr.IntN(9))), guarded[byte](tr, 9*tr.n)
		want, least, spread := make([]int32, len(counts)), tr.IntN(len(counts)), 1+tr.IntN(2)*tr.IntN(len(counts))
		for i := range symbols {
			symbols[i] = byte((least + tr.IntN(spread)) % len(counts))
			want[symbols[i]]++
		}
		if Tally(counts, symbols); !slices.Equal(counts, want) {
			tr.Errorf("the counts are %v, want %v", counts, want)
		}
	})
}

func TestWeaveUndoesSift(t *testing.T) {
	twins(t, func(tr *trial) {
		room := func() []byte { return guarded[byte](tr, tr.n+SiftSlack) }
		symbols, out, in, back, m := room(), room(), room(), room()[:tr.n], mask(tr)
		for i := range symbols {
			symbols[i] = byte(tr.Uint32())
			if i < tr.n {
				symbols[i] /= 2
			}
		}
		set := []Symbols{{}, {1<<64 - 1, 1<<64 - 1}, {tr.Uint64(), tr.Uint64()}}[min(tr.IntN(8), 2)]
		symbols = symbols[:tr.n]
		Sift(m, out, in, symbols, set)
		want := slices.DeleteFunc(slices.Clone(symbols), func(s byte) bool { return !Mask(set[:]).Has(int(s)) })
		if !slices.Equal(in[:m.Count()], want) {
			tr.Errorf("Sift took %v, want %v", in[:m.Count()], want)
		}
		if Weave(back, out, in, m); !slices.Equal(back, symbols) {
			tr.Error("Weave does not undo Sift")
		}
		record(tr, m...)
	})
}
