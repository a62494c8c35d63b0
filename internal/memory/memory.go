// Package memory views slices as bytes and back, without copying, and says which
// types allow it. It keeps package unsafe out of the code that only needs that. It
// also has [FreeList], for reusing scratch memory.
package memory

import "unsafe"

// SizeOf is the length of one T in bytes.
func SizeOf[T any]() int {
	var x T
	return int(unsafe.Sizeof(x))
}

// Bytes is the memory of s. T must hold no pointers.
func Bytes[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*SizeOf[T]())
}

// View is b as whole values of T, which must hold no pointers.
func View[T any](b []byte) []T {
	size := SizeOf[T]()
	if size == 0 || len(b) < size {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/size)
}

// At is the T that starts at b[i], and must hold no pointers. The caller has checked that all of it lies within b's
// capacity.
func At[T any](b []byte, i int) *T { return (*T)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), i)) }

// Same reports whether a and b are not empty and start at the same address.
func Same(a, b []byte) bool {
	return len(a) > 0 && len(b) > 0 && &a[0] == &b[0]
}

// Overlap reports whether a and b share a byte.
func Overlap(a, b []byte) bool {
	if len(a) == 0 || len(b) == 0 {
		return false
	}
	x, y := uintptr(unsafe.Pointer(&a[0])), uintptr(unsafe.Pointer(&b[0]))
	return x < y+uintptr(len(b)) && y < x+uintptr(len(a))
}
