package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// roundLen is the number of elements in one round of every kernel.
const roundLen = 32

// precision adds to an element the instructions that only vecmath uses.
type precision struct {
	element
	fma, broadcast func(...Op)
	widen          func(...Op) // loads four elements as float64
}

var precisions = []precision{
	{single, VFMADD231PS, VBROADCASTSS, VCVTPS2PD},
	{double, VFMADD231PD, VBROADCASTSD, VMOVUPD},
}

func (p precision) declare(name, signature string) {
	declare(name+p.bits, fmt.Sprintf(signature, p.bits))
}

func (p precision) roundBytes() int   { return roundLen * p.size }
func (p precision) roundVectors() int { return p.roundBytes() / vectorBytes }

// total adds the lanes of sums, in float64.
func (p precision) total(sums []VecVirtual) Register {
	if p.size == 4 {
		for _, s := range sums {
			high := YMM()
			VEXTRACTF128(U8(1), s, high.AsX())
			VCVTPS2PD(high.AsX(), high)
			VCVTPS2PD(s.AsX(), s)
			VADDPD(high, s, s)
		}
	}
	return acrossLanes(VADDPD, sums...)
}

func (p precision) sum() {
	p.declare("sum", "func(x []float%s) float64")
	x, n, sums := argBase("x"), argLen("x"), cleared(p.roundVectors())
	rounds(n, p.roundBytes(), func() {
		for k, s := range sums {
			p.add(vectorAt(x, k), s, s)
		}
	}, x)
	finish(p.total(sums))
}

func (p precision) dot() {
	p.declare("dot", "func(x, y []float%s) float64")
	x, y, n, sums := argBase("x"), argBase("y"), argLen("x"), cleared(p.roundVectors())
	rounds(n, p.roundBytes(), func() {
		for k, s := range sums {
			v := YMM()
			VMOVUPS(vectorAt(x, k), v)
			p.fma(vectorAt(y, k), v, s)
		}
	}, x, y)
	finish(p.total(sums))
}

func (p precision) sumSquares() {
	p.declare("sumSquares", "func(x []float%s) float64")
	x, n, sums := argBase("x"), argLen("x"), cleared(roundLen/4)
	rounds(n, p.roundBytes(), func() {
		for k, s := range sums {
			v := YMM()
			p.widen(Mem{Base: x, Disp: k * 4 * p.size}, v)
			VFMADD231PD(v, v, s)
		}
	}, x)
	finish(acrossLanes(VADDPD, sums...))
}

// factor repeats the parameter a in every lane.
func (p precision) factor() VecVirtual {
	a := YMM()
	p.broadcast(Load(Param("a"), XMM()), a)
	return a
}

// axpy rounds the product, so that an element's result is the same in the
// kernel as in Go.
func (p precision) axpy() {
	p.declare("axpy", "func(z []float%[1]s, a float%[1]s, x []float%[1]s)")
	z, x, n, a := argBase("z"), argBase("x"), argLen("z"), p.factor()
	rounds(n, p.roundBytes(), func() {
		for k := range p.roundVectors() {
			v := YMM()
			p.mul(vectorAt(x, k), a, v)
			p.add(vectorAt(z, k), v, v)
			VMOVUPS(v, vectorAt(z, k))
		}
	}, z, x)
	finish()
}

func (p precision) scale() {
	p.declare("scale", "func(z []float%[1]s, a float%[1]s)")
	z, n, a := argBase("z"), argLen("z"), p.factor()
	rounds(n, p.roundBytes(), func() {
		for k := range p.roundVectors() {
			v := YMM()
			p.mul(vectorAt(z, k), a, v)
			VMOVUPS(v, vectorAt(z, k))
		}
	}, z)
	finish()
}

func (p precision) abs() {
	p.declare("abs", "func(z, x []float%s)")
	z, x, n, mask := argBase("z"), argBase("x"), argLen("z"), p.splat(p.signBit()-1)
	rounds(n, p.roundBytes(), func() {
		for k := range p.roundVectors() {
			v := YMM()
			VPAND(vectorAt(x, k), mask, v)
			VMOVUPS(v, vectorAt(z, k))
		}
	}, z, x)
	finish()
}

func widen() {
	p := precisions[0]
	declare("widen", "func(z []float64, x []float32)")
	z, x, n := argBase("z"), argBase("x"), argLen("z")
	rounds(n, p.roundBytes(), func() {
		for k := range roundLen / 4 {
			VMOVUPS(p.wideQuad(x, k), vectorAt(z, k))
		}
		ADDQ(U32(2*p.roundBytes()), z)
	}, x)
	finish()
}
