package libc

import (
	"math"
	"testing"
	"unsafe"
)

func TestAllocIsAlignedAndWritable(t *testing.T) {
	for _, n := range []int{0, 1, 63, 64, 65, 4096, 1<<20 + 1} {
		b := Alloc(n)
		if at := uintptr(unsafe.Pointer(unsafe.SliceData(b))); b == nil || len(b) != n || at%64 != 0 {
			t.Fatalf("Alloc(%d) gave %d bytes at %#x", n, len(b), at)
		}
		clear(b)
		Free(b[:0])
	}
	Free(nil)
}

func TestAllocOfTooMuchIsNil(t *testing.T) {
	for _, n := range []int{-1, math.MaxInt} {
		if b := Alloc(n); b != nil {
			t.Errorf("Alloc(%d) gave %d bytes", n, len(b))
		}
	}
}
