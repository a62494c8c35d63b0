package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// avx512Kernels emits the AVX-512 kernels that are measurably quicker than
// AVX2's. They use VBMI, VBMI2, BITALG and GFNI. Processors that have those do
// not slow down under 512-bit instructions.
func avx512Kernels() {
	for _, e := range []element512{single512, double512} {
		e.quantizePlain()
		e.addCodes()
		e.remove()
		e.insert()
		e.blend()
		e.residuals()
		e.correct()
		e.cutTails()
		e.joinTails()
	}
	single512.dequantizePlain()
	quantize512()
	dequantize512()
	snaps512()
	survey512()
	order512()
	unorder512()
	difference512("differenceNever", 0)
	difference512("differenceOnce", 1)
	difference512("differenceTwice", 2)
	integrals512()
	pack512()
	unpack512()
	tally512()
	sift512()
	weave512()
}

// element512 adds to an element what only AVX-512 has.
type element512 struct {
	element
	sar, leadingZeros, blendMasked       func(...Op)
	permute, funnelRight, widen, toBytes func(...Op)
}

var (
	single512 = element512{single, VPSRAD, VPLZCNTD, VPBLENDMD, VPERMD, VPSHRDVD, VPMOVZXBD, VPMOVDB}
	double512 = element512{double, VPSRAQ, VPLZCNTQ, VPBLENDMQ, VPERMQ, VPSHRDVQ, VPMOVZXBQ, VPMOVQB}
)

// variant emits this instruction set's version of a kernel that AVX2 has, with
// the same signature.
func variant(name string, body func()) { kernel(name, signatureOf(name), body) }

func (e element512) variant(name string, body func()) { e.kernel(name, signatureOf(name), body) }

func (e element512) lanes() int { return 64 / e.size }

func (e element512) splat(v uint64) VecVirtual { return z(e.broadcast, x(VMOVQ, constant(v))) }

func (e element512) arg(name string) VecVirtual {
	if e.size == 4 {
		return z(VPBROADCASTD, Load(Param(name), GP32()))
	}
	return z(VPBROADCASTQ, arg(name))
}

// z is into with a new 512-bit register.
func z[I instruction](emit I, sources ...Op) VecVirtual { return into(ZMM(), emit, sources...) }

// masked is z for an instruction that takes a mask after its sources.
func masked(emit func(...Op), k OpmaskVirtual, sources ...Op) VecVirtual {
	return z(emit, append([]Op{k}, sources...)...)
}

// flags emits a comparison, with its sources in Intel's order.
func flags(emit func(...Op), a, b Op, predicate ...Op) OpmaskVirtual {
	k := K()
	emit(append(predicate, b, a, k)...)
	return k
}

func load512(m Op) VecVirtual { return z(VMOVDQU64, m) }

// bytes512 and words512 load a vector of constants, whose byte or word i is
// at(i).
func bytes512(at func(i int) int) VecVirtual { return load512(dataTable(64, at)) }
func words512(at func(i int) int) VecVirtual { return bytes512(wordBytes(at)) }

// fold512 combines the 32-bit lanes of v.
func fold512(combine func(...Op), v VecVirtual) GPVirtual {
	for distance := 8; distance > 0; distance /= 2 {
		v = z(combine, v, z(VALIGND, v, v, U8(distance)))
	}
	return lowest(v.AsX())
}

func zero512() VecVirtual { return single512.splat(0) }

// logic applies the bitwise function f to three vectors, with VPTERNLOGD. It
// overwrites a.
func logic(a, b VecVirtual, c Op, f func(a, b, c uint8) uint8) VecVirtual {
	return into(a, VPTERNLOGD, b, c, U8(f(0xf0, 0xcc, 0xaa)))
}
