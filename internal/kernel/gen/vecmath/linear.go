package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// step is the number of elements in one round of every kernel.
const step = 32

type instruction func(...operand.Op)

// precision holds the instructions for one element type.
type precision struct {
	bits          int
	add, mul, fma instruction
	broadcast     func(from, to operand.Op)
	// widen loads four elements as float64.
	widen instruction
}

var (
	single = precision{32, build.VADDPS, build.VMULPS, build.VFMADD231PS, broadcastSingle, build.VCVTPS2PD}
	double = precision{64, build.VADDPD, build.VMULPD, build.VFMADD231PD, broadcastDouble, build.VMOVUPD}
)

func broadcastSingle(from, to operand.Op) { build.VBROADCASTSS(from, to) }
func broadcastDouble(from, to operand.Op) { build.VBROADCASTSD(from, to) }

func (p precision) declare(name, signature string) {
	declare(fmt.Sprint(name, p.bits), fmt.Sprintf(signature, p.bits))
}

func (p precision) stepBytes() int { return step * p.bits / 8 }
func (p precision) vectors() int   { return p.stepBytes() / vectorBytes }

// total adds the lanes of sums, in float64.
func (p precision) total(sums []reg.VecVirtual) reg.Register {
	if p.bits == 32 {
		for _, s := range sums {
			high := build.YMM()
			build.VEXTRACTF128(operand.U8(1), s, high.AsX())
			build.VCVTPS2PD(high.AsX(), high)
			build.VCVTPS2PD(s.AsX(), s)
			build.VADDPD(high, s, s)
		}
	}
	return gather(build.VADDPD, sums...)
}

func (p precision) sum() {
	p.declare("sum", "func(x []float%d) float64")
	x, n, sums := pointer("x"), length("x"), zeros(p.vectors())
	loop(n, p.stepBytes(), func() {
		for k, s := range sums {
			p.add(vector(x, k), s, s)
		}
	}, x)
	finish(p.total(sums))
}

func (p precision) dot() {
	p.declare("dot", "func(x, y []float%d) float64")
	x, y, n, sums := pointer("x"), pointer("y"), length("x"), zeros(p.vectors())
	loop(n, p.stepBytes(), func() {
		for k, s := range sums {
			v := build.YMM()
			build.VMOVUPS(vector(x, k), v)
			p.fma(vector(y, k), v, s)
		}
	}, x, y)
	finish(p.total(sums))
}

func (p precision) sumSquares() {
	p.declare("sumSquares", "func(x []float%d) float64")
	x, n, sums := pointer("x"), length("x"), zeros(step/4)
	loop(n, p.stepBytes(), func() {
		for k, s := range sums {
			v := build.YMM()
			p.widen(operand.Mem{Base: x, Disp: k * 4 * p.bits / 8}, v)
			build.VFMADD231PD(v, v, s)
		}
	}, x)
	finish(gather(build.VADDPD, sums...))
}

// factor repeats the parameter a in every lane.
func (p precision) factor() reg.VecVirtual {
	a := build.YMM()
	p.broadcast(build.Load(build.Param("a"), build.XMM()), a)
	return a
}

// axpy rounds the product, so that an element's result is the same in the
// kernel as in Go.
func (p precision) axpy() {
	p.declare("axpy", "func(z []float%[1]d, a float%[1]d, x []float%[1]d)")
	z, x, n, a := pointer("z"), pointer("x"), length("z"), p.factor()
	loop(n, p.stepBytes(), func() {
		for k := range p.vectors() {
			v := build.YMM()
			p.mul(vector(x, k), a, v)
			p.add(vector(z, k), v, v)
			build.VMOVUPS(v, vector(z, k))
		}
	}, z, x)
	finish()
}

func (p precision) scale() {
	p.declare("scale", "func(z []float%[1]d, a float%[1]d)")
	z, n, a := pointer("z"), length("z"), p.factor()
	loop(n, p.stepBytes(), func() {
		for k := range p.vectors() {
			v := build.YMM()
			p.mul(vector(z, k), a, v)
			build.VMOVUPS(v, vector(z, k))
		}
	}, z)
	finish()
}
