package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A rounder returns a function that gives the value of a grid that is nearest to v.
type rounder func() func(v, abs VecVirtual) VecVirtual

// A finisher turns the rounded values at an offset from src[i] into those to be stored.
type finisher func(snapped VecVirtual, i GPVirtual, offset int) VecVirtual

func asSnapped(snapped VecVirtual, _ GPVirtual, _ int) VecVirtual { return snapped }

// snapLoop emits a loop that rounds each vector of src, finishes it, and stores it in dst.
func snapLoop(e element, dst, src GPVirtual, round func(v Mem) VecVirtual, finish finisher) {
	each(16, func(i GPVirtual) {
		prefetchStream(at(src, i, e.size), 16*e.size)
		prefetchStream(at(dst, i, e.size), 16*e.size)
		for offset := 0; offset < 16*e.size; offset += 32 {
			VMOVDQU(finish(round(at(src, i, e.size).Offset(offset)), i, offset), at(dst, i, e.size).Offset(offset))
		}
	})
}

// snaps emits the kernels that replace values by the nearest of a grid, unless
// quantizing would flag them. grid is the arguments that describe it.
func snaps(e element, grid string, newRounder rounder) {
	pass := func(finish finisher) {
		dst, src, magnitude := arg("dst"), arg("src"), e.splat(e.signBit()-1)
		nearest, unusual, tolerance := newRounder(), e.unusual(), e.arg("tolerance")
		snapLoop(e, dst, src, func(m Mem) VecVirtual {
			v := load(m)
			abs := y(VPAND, v, magnitude)
			snapped := nearest(v, abs)
			far := y(e.cmp, y(VPAND, y(e.sub, snapped, v), magnitude), tolerance, notLess)
			return y(VBLENDVPS, snapped, v, y(VPOR, far, unusual(abs)))
		}, finish)
	}
	kernel("snap"+e.bits, e.typed("(dst, src *W, n int, "+grid+", tolerance, limit W)"), func() { pass(asSnapped) })
	kernel("snapAdd"+e.bits, e.typed("(dst, src, other *W, n int, last bool, "+grid+", tolerance, limit W)"), func() {
		other := arg("other")
		either("last", func(last bool) {
			pass(func(snapped VecVirtual, i GPVirtual, offset int) VecVirtual {
				var term Op = at(other, i, e.size).Offset(offset)
				if last {
					return y(e.add, y(VMOVDQU, term), snapped)
				}
				return y(e.add, snapped, term)
			})
		})
	})
}

func snap32() {
	snaps(single, "fine, perFine, coarse, perCoarse, knee", func() func(v, abs VecVirtual) VecVirtual {
		fine, perFine, coarse, perCoarse, knee, none := arg32("fine"), arg32("perFine"), arg32("coarse"), arg32("perCoarse"), arg32("knee"), zero()
		return func(v, abs VecVirtual) VecVirtual {
			small := y(VPCMPGTD, knee, abs)
			steps := y(VROUNDPS, y(VMULPS, v, y(VBLENDVPS, perCoarse, perFine, small)), toNearest)
			return y(VADDPS, y(VMULPS, steps, y(VBLENDVPS, coarse, fine, small)), none) // -0 becomes +0
		}
	})
}

func snap64() {
	snaps(double, "step, perStep", func() func(v, abs VecVirtual) VecVirtual {
		step, perStep, shift := arg64("step"), arg64("perStep"), splat64(magic)
		return func(v, _ VecVirtual) VecVirtual {
			return y(VMULPD, y(VSUBPD, y(VADDPD, y(VMULPD, v, perStep), shift), shift), step)
		}
	})
}
