package main

import (
	"math"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const (
	magnitudeBits = 1<<63 - 1
	levels        = 3
	foldVectors   = 2
	prefetchBytes = 1536
)

func maxAbs() {
	declare("maxAbs", "func(x []float64) float64")
	x, n := argBase("x"), argLen("x")
	mask, most, unordered := splat64(magnitudeBits), cleared(roundLen/4), cleared(1)[0]
	rounds(n, roundLen*8, func() {
		for k := 0; k < len(most); k += 2 {
			u, v := YMM(), YMM()
			VANDPD(vectorAt(x, k), mask, u)
			VANDPD(vectorAt(x, k+1), mask, v)
			VMAXPD(u, most[k], most[k])
			VMAXPD(v, most[k+1], most[k+1])
			VCMPPD(U8(3), u, v, v) // all ones, a NaN, where either is NaN
			VORPD(v, unordered, unordered)
		}
	}, x)
	result := acrossLanes(VMAXPD, most...)
	VORPD(acrossLanes(VORPD, unordered), result, result)
	finish(result)
}

func hasTiny() {
	declare("tinyBits", "func(x []float64) uint64")
	x, n := argBase("x"), argLen("x")
	mask, limit, found := splat64(magnitudeBits), splat64(math.Float64bits(0x1p-511)), cleared(1)[0]
	rounds(n, roundLen*8, func() {
		for k := range roundLen / 4 {
			v, below := YMM(), YMM()
			VANDPD(vectorAt(x, k), mask, v)
			VPCMPGTQ(v, limit, below)
			VPAND(below, v, v)
			VPOR(v, found, found)
		}
	}, x)
	finish(integer(acrossLanes(VORPD, found)))
}

// folder adds each term to running sums of falling magnitude. Each sum keeps the bits
// that it has room for and hands the rest, exactly, to the next.
type folder struct {
	products bool // the terms are x·y, not x
	quick    bool // two levels, and no remainders stored
	wide     bool // AVX-512

	rest, x, y            Register
	mask, one, most, left VecVirtual
	// The running sums move from register to register, and are back in home after
	// each round.
	home, sums [levels][foldVectors]VecVirtual
	terms      []VecVirtual
}

// vector is a new register of the folder's width.
func (f *folder) vector() VecVirtual {
	if f.wide {
		return ZMM()
	}
	return YMM()
}

// at is the k'th vector after p.
func (f *folder) at(p Register, k int) Mem {
	return Mem{Base: p, Disp: k * roundLen * 8 / len(f.terms)}
}

func (f *folder) splat(bits uint64) VecVirtual {
	return into(f.vector(), VPBROADCASTQ, x(VMOVQ, constant(bits)))
}

// across is acrossLanes at the folder's width.
func (f *folder) across(op func(...Op), regs ...VecVirtual) Register {
	var halves []VecVirtual
	for _, r := range regs {
		if !f.wide {
			return acrossLanes(op, regs...)
		}
		halves = append(halves, y(op, r.AsY(), y(VEXTRACTF64X4, r, U8(1))))
	}
	return acrossLanes(op, halves...)
}

func (f folder) write(name string) {
	declare(name, "func(counts *[3]uint64, anchors *[3]float64, rest, x, y []float64) (most, left uint64)")
	counts, anchors := arg("counts"), arg("anchors")
	f.rest, f.x, f.y = argBase("rest"), argBase("x"), argBase("y")
	f.mask, f.one, f.most, f.left = f.splat(magnitudeBits), f.splat(math.Float64bits(1)), f.splat(0), f.splat(0)
	if f.terms = make([]VecVirtual, roundLen/4); f.wide {
		f.terms = f.terms[:roundLen/8]
	}
	used, moving := levels, []Register{f.x}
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
			f.home[l][k] = f.vector()
			VBROADCASTSD(Mem{Base: anchors, Disp: 8 * l}, f.home[l][k])
		}
		stages = append(stages, func(k int) { f.extract(l, k) })
	}
	f.sums = f.home
	rounds(argLen("x"), roundLen*8, func() { stagger(len(f.terms), append(stages, f.store)) }, moving...)
	for l := range used {
		anchor := f.vector()
		VBROADCASTSD(Mem{Base: anchors, Disp: 8 * l}, anchor)
		for _, sum := range f.home[l] {
			VPSUBQ(anchor, sum, sum)
		}
		VMOVQ(f.across(VPADDQ, f.home[l][:]...), Mem{Base: counts, Disp: 8 * l})
	}
	finish(integer(f.across(VPMAXUD, f.most)), integer(f.across(VORPD, f.left)))
}

func (f *folder) load(k int) {
	if k%2 == 0 || f.wide { // Prefetch: the arithmetic leaves too few loads in flight to hide the memory's latency.
		PREFETCHT0(f.at(f.x, k).Offset(prefetchBytes))
		if f.products {
			PREFETCHT0(f.at(f.y, k).Offset(prefetchBytes))
		}
	}
	term, size := f.vector(), f.vector()
	VMOVUPD(f.at(f.x, k), term)
	if f.products {
		VMULPD(f.at(f.y, k), term, term)
	}
	VANDPD(term, f.mask, size)
	VPMAXUD(size, f.most, f.most)
	f.terms[k] = term
}

// extract moves the leading bits of term k into a sum of level l. The last addition
// is a multiply-add by one, which runs on other ports than the first two.
func (f *folder) extract(l, k int) {
	sum, next, lost := f.sums[l][k%foldVectors], f.vector(), f.vector()
	if k+foldVectors >= len(f.terms) {
		next = f.home[l][k%foldVectors]
	}
	VADDPD(f.terms[k], sum, next)
	VSUBPD(next, sum, lost)
	VFMADD231PD(lost, f.one, f.terms[k])
	f.sums[l][k%foldVectors] = next
}

func (f *folder) store(k int) {
	if !f.quick {
		VMOVUPD(f.terms[k], f.at(f.rest, k))
	}
	VORPD(f.terms[k], f.left, f.left)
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
func integer(v Register) Register {
	r := GP64()
	VMOVQ(v, r)
	return r
}
