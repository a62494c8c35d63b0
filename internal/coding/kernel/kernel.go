// Package kernel holds the inner loops of the codec and of sums.
//
// Each function hands as many whole vectors as it can to generated AVX2 code
// and finishes in Go. Without AVX2, or with the build tag purego, the Go loop
// does all the work and gives the same bits. Functions panic if a slice is
// shorter than their comment asks.
package kernel

//go:generate go build -C gen -o ../../../../build/kernelgen .
//go:generate ../../../build/kernelgen -out avx2_amd64.s -stubs avx2_amd64.go -pkg kernel

import (
	"unsafe"

	"github.com/skein-hpc/skein/internal/memory"
)

// Float is the element types of the arithmetic kernels.
type Float interface{ ~float32 | ~float64 }

// Word is the bits of a float. Values are moved as words, so that no NaN is changed on the way.
type Word interface{ uint32 | uint64 }

// Name says which kernels this process runs: "AVX2" or "pure Go".
func Name() string {
	if useAVX2 {
		return "AVX2"
	}
	return "pure Go"
}

// vectorized is how many of n items the assembly takes, in steps of a power of two.
func vectorized(n, step int) int {
	if !useAVX2 {
		return 0
	}
	return n &^ (step - 1)
}

func narrow[T Float | Word]() bool { return memory.SizeOf[T]() == 4 }

// first is the address of a slice, which may be empty.
func first[T any](s []T) *T { return unsafe.SliceData(s) }

// firstAs is first as a pointer to the type that the assembly declares.
func firstAs[To, T any](s []T) *To { return (*To)(unsafe.Pointer(unsafe.SliceData(s))) }

// As views values as another type of number.
func As[To, From Float | Word | int32](values []From) []To {
	return memory.View[To](memory.Bytes(values))
}
