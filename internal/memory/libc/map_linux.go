package libc

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// Map is mmap, at an address that the kernel chooses.
func Map(n, prot, flags, fd int, offset int64) ([]byte, error) {
	p, err := mmap(nil, n, prot, flags, fd, offset)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(p), n), nil
}

// MapOver is mmap with MAP_FIXED at b, which is whole pages of what Map
// returned.
func MapOver(b []byte, prot, flags, fd int, offset int64) error {
	_, err := mmap(unsafe.Pointer(unsafe.SliceData(b)), len(b), prot, flags|unix.MAP_FIXED, fd, offset)
	return err
}

// Unmap gives back what Map returned.
func Unmap(b []byte) error { return munmap(unsafe.Pointer(unsafe.SliceData(b)), len(b)) }
