package main

import (
	"math"
	"slices"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	magnitudeBits = 1<<63 - 1
	levels        = 3
	foldVectors   = 2
)

func maxAbs() {
	declare("maxAbs", "func(x []float64) float64")
	x, n := pointer("x"), length("x")
	mask, most, unordered := repeated(magnitudeBits), zeros(step/4), zeros(1)[0]
	loop(n, step, step*8, func() {
		for k := 0; k < len(most); k += 2 {
			u, v := build.YMM(), build.YMM()
			build.VANDPD(vector(x, k), mask, u)
			build.VANDPD(vector(x, k+1), mask, v)
			build.VMAXPD(u, most[k], most[k])
			build.VMAXPD(v, most[k+1], most[k+1])
			build.VCMPPD(operand.U8(3), u, v, v) // all ones, a NaN, where either is NaN
			build.VORPD(v, unordered, unordered)
		}
	}, x)
	result := gather(build.VMAXPD, most...)
	build.VORPD(gather(build.VORPD, unordered), result, result)
	finish(result)
}

func hasTiny() {
	declare("tinyBits", "func(x []float64) uint64")
	x, n := pointer("x"), length("x")
	mask, limit, found := repeated(magnitudeBits), repeated(math.Float64bits(0x1p-511)), zeros(1)[0]
	loop(n, step, step*8, func() {
		for k := range step / 4 {
			v, below := build.YMM(), build.YMM()
			build.VANDPD(vector(x, k), mask, v)
			build.VPCMPGTQ(v, limit, below)
			build.VPAND(below, v, v)
			build.VPOR(v, found, found)
		}
	}, x)
	finish(integer(gather(build.VORPD, found)))
}

// fold adds each term to three running sums of falling magnitude. Each keeps
// the bits that it has room for and hands the rest, exactly, to the next.
func fold(name string, products bool) {
	declare(name, "func(counts *[3]uint64, anchors *[3]float64, rest, x, y []float64) (most, left uint64)")
	counts, anchors := build.Load(build.Param("counts"), build.GP64()), build.Load(build.Param("anchors"), build.GP64())
	rest, x, n := pointer("rest"), pointer("x"), length("x")
	pointers := []reg.Register{rest, x}
	if products {
		pointers = append(pointers, pointer("y"))
	}
	mask, one, flags := repeated(magnitudeBits), repeated(math.Float64bits(1)), zeros(2)
	most, left := flags[0], flags[1]
	var sums [levels][foldVectors]reg.VecVirtual
	for l := range sums {
		for k := range sums[l] {
			sums[l][k] = build.YMM()
			build.VBROADCASTSD(operand.Mem{Base: anchors, Disp: 8 * l}, sums[l][k])
		}
	}
	loop(n, step, step*8, func() {
		var terms [step / 4]reg.VecVirtual
		stages := []func(k int){func(k int) {
			size := build.YMM()
			terms[k] = build.YMM()
			build.VMOVUPD(vector(x, k), terms[k])
			if products {
				build.VMULPD(vector(pointers[2], k), terms[k], terms[k])
			}
			build.VANDPD(terms[k], mask, size)
			build.VPMAXUD(size, most, most)
		}}
		for l := range sums {
			stages = append(stages, func(k int) { extract(sums[l][k%foldVectors], terms[k], one) })
		}
		stagger(len(terms), append(stages, func(k int) {
			build.VMOVUPD(terms[k], vector(rest, k))
			build.VORPD(terms[k], left, left)
		}))
	}, pointers...)
	for l := range sums {
		build.VMOVQ(gather(build.VPADDQ, sums[l][:]...), operand.Mem{Base: counts, Disp: 8 * l})
	}
	finish(integer(gather(build.VPMAXUD, most)), integer(gather(build.VORPD, left)))
}

// stagger puts n items through the stages, each one stage behind the one before, so
// that the processor's scheduler is not filled with instructions that are waiting.
func stagger(n int, stages []func(k int)) {
	for round := range n + len(stages) - 1 {
		for s, stage := range slices.Backward(stages) {
			if k := round - s; k >= 0 && k < n {
				stage(k)
			}
		}
	}
}

// integer gives the bits of v's first lane.
func integer(v reg.Register) reg.Register {
	r := build.GP64()
	build.VMOVQ(v, r)
	return r
}

// extract moves the leading bits of term into sum. The last addition is a
// multiply-add by one, which runs on other ports than the first two.
func extract(sum, term, one reg.VecVirtual) {
	next, lost := build.YMM(), build.YMM()
	build.VADDPD(term, sum, next)
	build.VSUBPD(next, sum, lost)
	build.VMOVAPD(next, sum)
	build.VFMADD231PD(lost, one, term)
}
