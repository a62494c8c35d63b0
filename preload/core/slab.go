//go:build cgo && linux

package main

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/skein-hpc/skein/internal/memory/libc"
)

const hugePage = 2 << 20

// slab is memory for history, which is never freed. A long one asks for huge pages, whose first touch costs less.
func slab(bytes int) []byte {
	if bytes < hugePage {
		return libc.Alloc(bytes)
	}
	b := libc.Alloc(bytes + hugePage)
	if b == nil {
		return nil
	}
	b = b[-uintptr(unsafe.Pointer(&b[0]))%hugePage:][:bytes]
	_ = unix.Madvise(b, unix.MADV_HUGEPAGE) // It is only advice.
	return b
}
