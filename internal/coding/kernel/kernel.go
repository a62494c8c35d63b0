// Package kernel holds the inner loops of the codec and of sums.
//
// Each function hands as many whole vectors as it can to generated assembly, which it finds in the
// table of the processor's instruction set, and finishes in Go. Where the table has none, or with
// the build tag purego, the Go loop does all the work and gives the same bits. Functions panic if a
// slice is shorter than their comment asks.
package kernel

//go:generate go build -C gen -o ../../../../build/kernelgen .
//go:generate ../../../build/kernelgen -out avx2_amd64.s -pkg kernel -set AVX2
//go:generate ../../../build/kernelgen -out avx512_amd64.s -pkg kernel -set AVX512
//go:generate ../../../build/kernelgen -out neon_arm64.s -pkg kernel -set NEON

import "github.com/skein-hpc/skein/internal/memory"

// Float is the element types of the arithmetic kernels.
type Float interface{ ~float32 | ~float64 }

// Word is the bits of a float. Values are moved as words, so that no NaN is changed on the way.
type Word interface{ uint32 | uint64 }

func narrow[T Float | Word]() bool { return memory.SizeOf[T]() == 4 }

// As views values as another type of number.
func As[To, From Float | Word | int32](values []From) []To {
	return memory.View[To](memory.Bytes(values))
}
