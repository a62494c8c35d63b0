//go:build cgo && linux

package reserve

// #cgo LDFLAGS: -Wl,--wrap=mmap -Wl,--wrap=malloc -Wl,--wrap=aligned_alloc -Wl,--wrap=pthread_create
// #include <stddef.h>
// void reserve_hold(size_t bytes);
import "C"

// Hold takes a reserve of this many bytes, and is called once. Under a tight limit it takes less,
// so as to leave the program at least as much again.
func Hold(bytes int) { C.reserve_hold(C.size_t(bytes)) }
