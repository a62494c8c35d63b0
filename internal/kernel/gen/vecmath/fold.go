package main

import (
	"math"
	"slices"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	magnitudeBits   = 1<<63 - 1
	levels          = 3
	foldVectors     = 2
	prefetchVectors = 48
)

func maxAbs() {
	declare("maxAbs", "func(x []float64) float64")
	x, n := pointer("x"), length("x")
	mask, most, unordered := repeated(magnitudeBits), zeros(step/4), zeros(1)[0]
	loop(n, step*8, func() {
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
	loop(n, step*8, func() {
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

// folder adds each term to running sums of falling magnitude. Each sum keeps the bits
// that it has room for and hands the rest, exactly, to the next.
type folder struct {
	products bool // the terms are x·y, not x
	quick    bool // two levels, and no remainders stored

	rest, x, y            reg.Register
	mask, one, most, left reg.VecVirtual
	// The running sums move from register to register, and are home again after each round.
	home, sums [levels][foldVectors]reg.VecVirtual
	terms      [step / 4]reg.VecVirtual
}

func (f folder) write(name string) {
	declare(name, "func(counts *[3]uint64, anchors *[3]float64, rest, x, y []float64) (most, left uint64)")
	counts, anchors := build.Load(build.Param("counts"), build.GP64()), build.Load(build.Param("anchors"), build.GP64())
	f.rest, f.x, f.y = pointer("rest"), pointer("x"), pointer("y")
	f.mask, f.one, f.most, f.left = repeated(magnitudeBits), repeated(math.Float64bits(1)), zeros(1)[0], zeros(1)[0]
	used, moving := levels, []reg.Register{f.x}
	if f.products {
		moving = append(moving, f.y)
	}
	if f.quick {
		used--
	} else {
		moving = append(moving, f.rest)
	}
	stages := []func(k int){f.load}
	for l := range used {
		for k := range foldVectors {
			f.home[l][k] = build.YMM()
			build.VBROADCASTSD(operand.Mem{Base: anchors, Disp: 8 * l}, f.home[l][k])
		}
		stages = append(stages, func(k int) { f.extract(l, k) })
	}
	f.sums = f.home
	loop(length("x"), step*8, func() { stagger(len(f.terms), append(stages, f.store)) }, moving...)
	for l := range used {
		anchor := build.YMM()
		build.VBROADCASTSD(operand.Mem{Base: anchors, Disp: 8 * l}, anchor)
		for _, sum := range f.home[l] {
			build.VPSUBQ(anchor, sum, sum)
		}
		build.VMOVQ(gather(build.VPADDQ, f.home[l][:]...), operand.Mem{Base: counts, Disp: 8 * l})
	}
	finish(integer(gather(build.VPMAXUD, f.most)), integer(gather(build.VORPD, f.left)))
}

func (f *folder) load(k int) {
	if k%2 == 0 { // The arithmetic leaves too few loads in flight to hide the memory's latency.
		build.PREFETCHT0(vector(f.x, k+prefetchVectors))
		if f.products {
			build.PREFETCHT0(vector(f.y, k+prefetchVectors))
		}
	}
	term, size := build.YMM(), build.YMM()
	build.VMOVUPD(vector(f.x, k), term)
	if f.products {
		build.VMULPD(vector(f.y, k), term, term)
	}
	build.VANDPD(term, f.mask, size)
	build.VPMAXUD(size, f.most, f.most)
	f.terms[k] = term
}

// extract moves the leading bits of term k into a sum of level l. The last addition
// is a multiply-add by one, which runs on other ports than the first two.
func (f *folder) extract(l, k int) {
	sum, next, lost := f.sums[l][k%foldVectors], build.YMM(), build.YMM()
	if k+foldVectors >= len(f.terms) {
		next = f.home[l][k%foldVectors]
	}
	build.VADDPD(f.terms[k], sum, next)
	build.VSUBPD(next, sum, lost)
	build.VFMADD231PD(lost, f.one, f.terms[k])
	f.sums[l][k%foldVectors] = next
}

func (f *folder) store(k int) {
	if !f.quick {
		build.VMOVUPD(f.terms[k], vector(f.rest, k))
	}
	build.VORPD(f.terms[k], f.left, f.left)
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
