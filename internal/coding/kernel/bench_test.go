package kernel

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// BenchmarkSets runs, with every instruction set, the functions for which there is a choice. A
// kernel stays in a table only while it beats the one before it.
func BenchmarkSets(b *testing.B) {
	const n, from = 8 * Block, 2 * Block
	random := rand.New(rand.NewPCG(1, 1))
	values, work, widths := make([]int32, from+n), make([]int32, from+n), make([]uint8, n/Group)
	for _, bits := range []int{10, 24} {
		for i := range values {
			values[i] = random.Int32N(1 << bits)
		}
		Widths(widths, values)
		packed := Pack(nil, values, widths, nil)
		eachSet(b, fmt.Sprint("Pack", bits), func() { Pack(packed[:0], values, widths, nil) })
		eachSet(b, fmt.Sprint("Unpack", bits), func() { Unpack(work, packed, widths, nil) })
	}
	for _, p := range []Predictor{None, Delta, Plane} {
		eachSet(b, fmt.Sprint("Predict", p), func() { Shape{1, 300}.Predict(work, widths, values, from, from+n, p, nil) })
	}
	for _, p := range []Predictor{Delta, DeltaTwice, Plane} {
		for _, s := range []Shape{{1, 300}, {3, 300}} {
			eachSet(b, fmt.Sprintf("Restore%d.%d", p, s.Stride), func() { s.Restore(work, from, from+n, p, nil) })
		}
	}
	o, words := Ordering{Sign: Mirrored}, As[uint32](values)[:n]
	eachSet(b, "NewOrdering", func() { NewOrdering(words, Mirrored) })
	eachSet(b, "Order", func() { o.Order(work, words) })
	eachSet(b, "Unorder", func() { o.Unorder(words, work) })

	symbols, out, in, m := make([]byte, n, n+SiftSlack), make([]byte, n+SiftSlack), make([]byte, n+SiftSlack), make(Mask, MaskLen(n))
	for i := range symbols {
		symbols[i] = byte(random.IntN(32))
	}
	var counts [32]int32
	eachSet(b, "Tally", func() { Tally(counts[:], symbols) })
	eachSet(b, "Sift", func() { Sift(m, out, in, symbols, Symbols{0xffff}) })
	eachSet(b, "Weave", func() { Weave(symbols, out, in, m) })
	benchmarkSized[float32, uint32](b, random, "32")
	benchmarkSized[float64, uint64](b, random, "64")
}

func benchmarkSized[T Float, W Word](b *testing.B, random *rand.Rand, bits string) {
	const n = 4 * Block
	values, dst, codes, m := make([]W, n), make([]W, n), Codes{Low: make([]int32, n)}, make(Mask, MaskLen(n))
	for i := range values {
		As[T](values)[i] = T(random.NormFloat64())
	}
	g, _ := NewGrid[W](1e-3)
	high, term := make([]int32, n), Addend[W]{Values: values, Grid: &g, Plain: true}
	eachSet(b, "Quantize"+bits, func() { g.Quantize(Codes{high, codes.Low}, m, values) })
	eachSet(b, "Dequantize"+bits, func() { g.Dequantize(dst, codes) })
	eachSet(b, "AddCodes"+bits, func() { term.AddCodes(dst, &g, codes) })

	terms, lengths, tails := [][]W{values, values, values}, make([]byte, n), make([]byte, 8*n+TailSlack)
	eachSet(b, "Blend"+bits, func() { Blend(dst, terms, values[:len(terms)]) })
	eachSet(b, "Residuals"+bits, func() { Residuals(dst, values, dst, 0) })
	eachSet(b, "Correct"+bits, func() { Correct(dst, values, dst, 0) })
	eachSet(b, "CutTails"+bits, func() { CutTails(lengths, tails, values) })
	eachSet(b, "JoinTails"+bits, func() { JoinTails(dst, lengths, tails) })
}

func eachSet(b *testing.B, name string, call func()) {
	defer func(best table) { active = best }(active)
	for _, active = range tables() {
		b.Run(name+"/"+Name(), func(b *testing.B) {
			for b.Loop() {
				call()
			}
		})
	}
}
