//go:build !cgo

package libc

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

func mmap(at unsafe.Pointer, n, prot, flags, fd int, offset int64) (unsafe.Pointer, error) {
	return unix.MmapPtr(fd, offset, at, uintptr(n), prot, flags)
}

func munmap(at unsafe.Pointer, n int) error { return unix.MunmapPtr(at, uintptr(n)) }
