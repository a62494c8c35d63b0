//go:build zfp

package main

// #include <string.h>
import "C"

import (
	"slices"
	"unsafe"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/codecbench"
	"github.com/skein-hpc/skein/internal/memory"
)

// memcpy is libc's memcpy, dressed as a codec.
func memcpy[T codec.Float]() codecbench.Codec[T] {
	encode := func(dst []byte, src []T) ([]byte, error) {
		in := memory.Bytes(src)
		out := slices.Grow(dst, len(in))[:len(dst)+len(in)]
		C.memcpy(unsafe.Pointer(&out[len(dst)]), unsafe.Pointer(&in[0]), C.size_t(len(in)))
		return out, nil
	}
	decode := func(dst []T, in []byte) error {
		C.memcpy(unsafe.Pointer(&memory.Bytes(dst)[0]), unsafe.Pointer(&in[0]), C.size_t(len(in)))
		return nil
	}
	return codecbench.Codec[T]{Name: "memcpy", Encode: encode, Decode: decode}
}
