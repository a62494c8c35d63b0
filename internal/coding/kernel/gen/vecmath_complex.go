package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// The complex kernels take each number as two floats, and compute in float64 as Go does.

// quadAt is the k'th group of four elements after at.
func (p precision) quadAt(at Register, k int) Mem { return Mem{Base: at, Disp: k * 4 * p.size} }

// wideQuad loads the k'th group of four elements after at, as float64.
func (p precision) wideQuad(at Register, k int) VecVirtual {
	v := YMM()
	p.widen(p.quadAt(at, k), v)
	return v
}

// swapped exchanges the real and imaginary parts in v.
func swapped(v VecVirtual) VecVirtual {
	s := YMM()
	VPERMILPD(U8(0b0101), v, s)
	return s
}

// complexDot gives the sum of conj(x)·y.
func (p precision) complexDot() {
	const chains = 4
	p.declare("complexDot", "func(x, y []float%s) (re, im float64)")
	x, y, n, re, im := argBase("x"), argBase("y"), argLen("x"), cleared(chains), cleared(chains)
	rounds(n, p.roundBytes(), func() {
		for k := range roundLen / 4 {
			u, v := p.wideQuad(x, k), p.wideQuad(y, k)
			VFMADD231PD(u, v, re[k%chains])
			VFMADD231PD(u, swapped(v), im[k%chains])
		}
	}, x, y)
	for _, s := range im {
		// The even lanes hold re(x)·im(y), and the odd ones im(x)·re(y), which is subtracted.
		negated := cleared(1)[0]
		VSUBPD(s, negated, negated)
		VBLENDPD(U8(0b1010), negated, s, s)
	}
	finish(acrossLanes(VADDPD, re...), acrossLanes(VADDPD, im...))
}

// complexProduct adds (re + i·im)·x to z, or else stores it there. It rounds every product.
func (p precision) complexProduct(adding bool) {
	name := "complexScale"
	if adding {
		name = "complexAxpy"
	}
	p.declare(name, "func(z []float%[1]s, re, im float64, x []float%[1]s)")
	z, x, n, re, im := argBase("z"), argBase("x"), argLen("z"), YMM(), YMM()
	VBROADCASTSD(Load(Param("re"), XMM()), re)
	VBROADCASTSD(Load(Param("im"), XMM()), im)
	rounds(n, p.roundBytes(), func() {
		for k := range roundLen / 4 {
			v := p.wideQuad(x, k)
			s := swapped(v)
			VMULPD(re, v, v)
			VMULPD(im, s, s)
			VADDSUBPD(s, v, v)
			var product Register = v
			if p.size == 4 {
				product = v.AsX()
				VCVTPD2PSY(v, product)
			}
			if adding {
				p.add(p.quadAt(z, k), product, product)
			}
			VMOVUPS(product, p.quadAt(z, k))
		}
	}, z, x)
	finish()
}
