package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// The kernels here take the values that are not plain: fill values, and those
// on both sides of a grid's knee.

// moveMask is KMOV for the flags of one vector.
func (e element512) moveMask(from, to Op) {
	if e.size == 4 {
		KMOVW(from, to)
	} else {
		KMOVB(from, to)
	}
}

// eachFlagged emits a loop over 32 values at a time, and calls body for each
// vector with the addresses of its values and its flags.
func (e element512) eachFlagged(body func(values, mask Mem)) {
	full, mask := arg("full"), arg("mask")
	each(32, func(i GPVirtual) {
		prefetchFar(at(full, i, e.size), 32*e.size)
		for j := range 32 / e.lanes() {
			body(at(full, i, e.size).Offset(64*j), Mem{Base: mask, Disp: j * e.lanes() / 8})
		}
		ADDQ(U8(4), mask)
	})
}

// kept returns the inverse of flagged, and a function that adds the number of
// unflagged lanes to moved.
func (e element512) kept(flagged OpmaskVirtual, moved GPVirtual) (others OpmaskVirtual, advance func()) {
	others = K()
	KNOTW(flagged, others)
	return others, func() {
		count := GP64()
		e.moveMask(others, count.As32())
		POPCNTQ(count, count)
		ADDQ(count, moved)
	}
}

func (e element512) remove() {
	compress := map[int]func(Op, Op, Op){4: VPCOMPRESSD_Z, 8: VPCOMPRESSQ_Z}[e.size]
	e.variant("remove", func() {
		dense, value, moved := arg("dense"), e.arg("value"), constant(0)
		e.eachFlagged(func(values, mask Mem) {
			v := load512(values)
			flagged := flags(e.equal, v, value)
			e.moveMask(flagged, mask)
			others, advance := e.kept(flagged, moved)
			VMOVDQU64(compressed(compress, others, v), at(dense, moved, e.size))
			advance()
		})
		Store(moved, Return("moved"))
	})
}

func (e element512) insert() {
	expand := map[int]func(...Op){4: VPEXPANDD, 8: VPEXPANDQ}[e.size]
	e.variant("insert", func() {
		dense, value, moved := arg("dense"), e.arg("value"), constant(0)
		e.eachFlagged(func(values, mask Mem) {
			flagged, v := K(), load512(value)
			e.moveMask(mask, flagged)
			others, advance := e.kept(flagged, moved)
			expand(load512(at(dense, moved, e.size)), others, v)
			VMOVDQU64(v, values)
			advance()
		})
		Store(moved, Return("moved"))
	})
}

// nearest32 is a vector of float32s, rounded to a grid.
type nearest32 struct {
	steps, value VecVirtual
	small, good  OpmaskVirtual // the lanes that are below the knee; those whose rounded value may replace the float
}

func nearestFinder() func(v VecVirtual) nearest32 {
	e := single512
	fine, perFine, coarse, perCoarse, knee := e.arg("fine"), e.arg("perFine"), e.arg("coarse"), e.arg("perCoarse"), e.arg("knee")
	magnitude, normal, tolerance := e.splat(math.MaxInt32), e.splat(1<<e.mantissa), e.arg("tolerance")
	span := z(VPSUBD, e.arg("limit"), normal)
	return func(v VecVirtual) (n nearest32) {
		abs := z(VPANDD, v, magnitude)
		n.small, n.good = flags(VPCMPUD, abs, knee, below), K()
		n.steps = z(VRNDSCALEPS, z(VMULPS, v, masked(VPBLENDMD, n.small, perCoarse, perFine)), toNearest)
		n.value = z(VMULPS, n.steps, masked(VPBLENDMD, n.small, coarse, fine))
		VPCMPUD(below, tolerance, z(VPANDD, z(VSUBPS, n.value, v), magnitude), flags(VPCMPUD, z(VPSUBD, abs, normal), span, below), n.good)
		return n
	}
}

func snaps512() {
	pass := func(finish func(snapped VecVirtual, i GPVirtual) VecVirtual) {
		dst, src, nearest, none := arg("dst"), arg("src"), nearestFinder(), zero512()
		each(16, func(i GPVirtual) {
			prefetchFar(at(src, i, 4), 64)
			prefetchFar(at(dst, i, 4), 64)
			v := load512(at(src, i, 4))
			n := nearest(v)
			VADDPS(none, n.value, n.good, v) // -0 becomes +0
			VMOVDQU64(finish(v, i), at(dst, i, 4))
		})
	}
	variant("snap32", func() { pass(func(snapped VecVirtual, _ GPVirtual) VecVirtual { return snapped }) })
	variant("snapAdd32", func() {
		other := arg("other")
		either("last", func(last bool) {
			pass(func(snapped VecVirtual, i GPVirtual) VecVirtual {
				if last {
					return z(VADDPS, load512(at(other, i, 4)), snapped)
				}
				return z(VADDPS, snapped, at(other, i, 4))
			})
		})
	})
}

// eachMasked is each for a count that is only a multiple of 8. live masks off
// the upper half of the last vector if need be.
func eachMasked(body func(i GPVirtual, live OpmaskVirtual)) {
	n, all := arg("n"), constant(0xffff)
	loop(n, 16, func(i GPVirtual, _ LabelRef) {
		left, lanes, live := copyOf(n), constant(0xff), K()
		SUBQ(i, left)
		CMPQ(left, U8(8))
		CMOVQHI(all, lanes)
		KMOVW(lanes.As32(), live)
		body(i, live)
	})
}

func quantize512() {
	variant("quantize32", func() {
		dst, mask, src, nearest, skip, none := arg("dst"), arg("mask"), arg("src"), nearestFinder(), single512.arg("skip"), zero512()
		eachMasked(func(i GPVirtual, live OpmaskVirtual) {
			prefetchFar(at(src, i, 4), 64)
			v := compressed(VMOVDQU32_Z, live, at(src, i, 4))
			n, negative, flagged := nearest(v), K(), K()
			VPMOVD2M(v, negative)
			code := z(VPSUBD, z(VPABSD, z(VCVTTPS2DQ, n.steps)), masked(VPBLENDMD, n.small, skip, none))
			VPSUBD(code, none, negative, code)
			VMOVDQU32(code, live, at(dst, i, 4))
			KANDNW(flags(VPTESTMD, v, v), n.good, flagged)
			KMOVW(flagged, Mem{Base: mask}) // This may write one byte more than needed, which a mask of whole words has room for.
			ADDQ(U8(2), mask)
		})
	})
}

func dequantize512() {
	variant("dequantize32", func() {
		e := single512
		dst, src, fine, coarse, fineCodes, skip, sign := arg("dst"), arg("src"), e.arg("fine"), e.arg("coarse"), e.arg("fineCodes"), e.arg("skip"), e.splat(1<<31)
		eachMasked(func(i GPVirtual, live OpmaskVirtual) {
			prefetchFar(at(dst, i, 4), 64)
			code := compressed(VMOVDQU32_Z, live, at(src, i, 4))
			steps := z(VPABSD, code)
			large := flags(VPCMPD, steps, fineCodes, notBelow)
			VPADDD(skip, steps, large, steps)
			v := z(VMULPS, z(VCVTDQ2PS, steps), masked(VPBLENDMD, large, fine, coarse))
			VMOVDQU32(logic(v, code, sign, func(v, code, sign uint8) uint8 { return v | code&sign }), live, at(dst, i, 4))
		})
	})
}
