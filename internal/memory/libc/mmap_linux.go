//go:build cgo

package libc

// #include <sys/mman.h>
import "C"

import "unsafe"

func mmap(at unsafe.Pointer, n, prot, flags, fd int, offset int64) (unsafe.Pointer, error) {
	p, err := C.mmap(at, C.size_t(n), C.int(prot), C.int(flags), C.int(fd), C.off_t(offset))
	if p == C.MAP_FAILED {
		return nil, err
	}
	return p, nil
}

func munmap(at unsafe.Pointer, n int) error {
	if failed, err := C.munmap(at, C.size_t(n)); failed != 0 {
		return err
	}
	return nil
}
