//go:build cgo && linux

package libc

/*
#cgo noescape free
#cgo nocallback free
#cgo nocallback aligned_alloc
#include <stdlib.h>
*/
import "C"

import "unsafe"

// Alloc returns n bytes, aligned to 64 and not zeroed, or nil if there is no
// memory. They must not hold Go pointers, and are the caller's until Free.
func Alloc(n int) []byte {
	if n < 0 {
		return nil
	}
	// Free needs an address, even for no bytes.
	room := max(n, 1)
	p := C.aligned_alloc(alignment, (C.size_t(room)+alignment-1)&^(alignment-1))
	if p == nil {
		return nil
	}
	return unsafe.Slice((*byte)(p), room)[:n]
}

// Free gives back what Alloc returned. b may have been cut short, but must start
// where it did. Free(nil) does nothing.
func Free(b []byte) { C.free(unsafe.Pointer(unsafe.SliceData(b))) }
