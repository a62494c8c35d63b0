// Command gen writes the assembly of the package that -pkg names. It is a module of its own so
// that the library does not depend on avo.
package main

import (
	"flag"
	"log"

	. "github.com/mmcloughlin/avo/build"
)

var set = flag.String("set", "AVX2", "the instruction set: AVX2, AVX512 or NEON")

func main() {
	flag.Parse()
	ConstraintExpr("amd64,!purego")
	switch pkg := flag.Lookup("pkg").Value.String(); {
	case *set == "NEON":
		writeNEON(pkg)
		return
	case pkg == "kernel" && *set == "AVX2":
		codecKernels()
		writeTableType()
		writeEntries("avx2_amd64.go")
	case pkg == "kernel" && *set == "AVX512":
		avx512Kernels()
		writeEntries("avx512_amd64.go")
	case pkg == "sliced":
		slicedKernels()
	case pkg == "strided":
		stridedKernels()
	case pkg == "vecmath":
		vecmathKernels()
	default:
		log.Fatalf("there are no kernels for -pkg %q and -set %q", pkg, *set)
	}
	Generate()
}

// codecKernels emits the AVX2 kernels of package kernel. AVX2 has every kernel
// that any instruction set has.
func codecKernels() {
	for _, e := range []element{single, double} {
		add(e)
		extremes(e)
		round(e)
		quantizePlain(e)
		dequantizePlain(e)
		addCodes(e)
		plainSnaps(e)
		remove(e)
		insert(e)
		compact(e)
		expand(e)
		blend(e)
		residuals(e)
		correct(e)
		residualBits(e)
		cutTails(e)
		joinTails(e)
	}
	quantize32()
	dequantize32()
	quantize64()
	dequantize64()
	snap32()
	snap64()
	dot()
	deduct()
	tally()
	sift()
	weave()
	edges()
	halve()
	join()
	splitHalves()
	joinHalves()
	survey()
	order()
	unorder()
	choose()
	difference("differenceNever", 0)
	difference("differenceOnce", 1)
	difference("differenceTwice", 2)
	integrals()
	strideCosts()
	lagCosts()
	weigh()
	subtractScaled()
	bandSums()
	splitBands()
	mergeBands()
	widths()
	packWidths()
	unpackWidths()
	pack()
	unpack()
}
