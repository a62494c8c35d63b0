//go:build !(cgo && linux)

package libc

import "unsafe"

// mostBytes is more memory than any machine has, but not so much that make
// panics.
const mostBytes = min(1<<46, ^uint(0)>>1-2*alignment)

// Alloc returns n bytes of Go's heap, aligned to 64, or nil if n is more than
// any machine has.
func Alloc(n int) []byte {
	if uint(n) > mostBytes {
		return nil
	}
	room := max(n, 1)
	b := make([]byte, room+alignment-1)
	skip := int(-uintptr(unsafe.Pointer(&b[0])) % alignment)
	return b[skip : skip+n : skip+room]
}

// Free leaves b to the garbage collector.
func Free([]byte) {}
