package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/reg"
)

// snap emits a loop that replaces values by nearest(v, |v|), unless quantizing would flag them.
func snap(e element, nearest func(v, abs VecVirtual) VecVirtual) {
	dst, src, magnitude := arg("dst"), arg("src"), e.splat(e.signBit()-1)
	unusual, tolerance := e.unusual(), e.arg("tolerance")
	each(2*e.lanes(), func(i GPVirtual) {
		prefetchStream(at(src, i, e.size), 64)
		for j := range 2 {
			v := load(at(src, i, e.size).Offset(32 * j))
			abs := y(VPAND, v, magnitude)
			snapped := nearest(v, abs)
			far := y(e.cmp, y(VPAND, y(e.sub, snapped, v), magnitude), tolerance, notLess)
			VMOVDQU(y(VBLENDVPS, snapped, v, y(VPOR, far, unusual(abs))), at(dst, i, e.size).Offset(32*j))
		}
	})
}

func snap32() {
	kernel("snap32", "(dst, src *uint32, n int, fine, perFine, coarse, perCoarse, knee, tolerance, limit uint32)", func() {
		fine, perFine, coarse, perCoarse, knee, none := arg32("fine"), arg32("perFine"), arg32("coarse"), arg32("perCoarse"), arg32("knee"), zero()
		snap(single, func(v, abs VecVirtual) VecVirtual {
			small := y(VPCMPGTD, knee, abs)
			steps := y(VROUNDPS, y(VMULPS, v, y(VBLENDVPS, perCoarse, perFine, small)), toNearest)
			return y(VADDPS, y(VMULPS, steps, y(VBLENDVPS, coarse, fine, small)), none) // -0 becomes +0
		})
	})
}

func snap64() {
	kernel("snap64", "(dst, src *uint64, n int, step, perStep, tolerance, limit uint64)", func() {
		step, perStep, shift := arg64("step"), arg64("perStep"), splat64(magic)
		snap(double, func(v, _ VecVirtual) VecVirtual {
			return y(VMULPD, y(VSUBPD, y(VADDPD, y(VMULPD, v, perStep), shift), shift), step)
		})
	})
}
