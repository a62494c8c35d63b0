//go:build cgo && linux

package datatype

// #cgo CFLAGS: -D_GNU_SOURCE
// #include "foreign.h"
import "C"

// foreignGPU reports whether any address may be of a device that only MPI can reach.
func foreignGPU() bool { return C.foreign_gpu_is_loaded() != 0 }
