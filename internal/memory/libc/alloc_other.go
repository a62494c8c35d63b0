//go:build !(cgo && linux)

package libc

import "unsafe"

// mostBytes is more than any machine has, and less than makes make panic.
const mostBytes = min(1<<46, ^uint(0)>>1-2*alignment)

// Alloc returns n bytes of Go's heap, aligned to 64, or nil if no machine has so many.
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
