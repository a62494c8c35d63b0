//go:build zfp

package main

/*
#cgo LDFLAGS: -lzstd
#include <zstd.h>
*/
import "C"

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/codecbench"
	"github.com/skein-hpc/skein/internal/memory"
)

var compressor, decompressor = C.ZSTD_createCCtx(), C.ZSTD_createDCtx()

// zstd is libzstd at level 1, with its contexts reused.
func zstd[T codec.Float]() codecbench.Codec[T] {
	encode := func(dst []byte, src []T) ([]byte, error) {
		in := memory.Bytes(src)
		dst = slices.Grow(dst, int(C.ZSTD_compressBound(C.size_t(len(in)))))
		room := dst[len(dst):cap(dst)]
		n, err := zstdResult(C.ZSTD_compressCCtx(compressor, unsafe.Pointer(&room[0]), C.size_t(len(room)), unsafe.Pointer(&in[0]), C.size_t(len(in)), 1))
		return dst[:len(dst)+n], err
	}
	decode := func(dst []T, in []byte) error {
		out := memory.Bytes(dst)
		_, err := zstdResult(C.ZSTD_decompressDCtx(decompressor, unsafe.Pointer(&out[0]), C.size_t(len(out)), unsafe.Pointer(&in[0]), C.size_t(len(in))))
		return err
	}
	return codecbench.Codec[T]{Name: "zstd", Encode: encode, Decode: decode}
}

func zstdResult(n C.size_t) (int, error) {
	if C.ZSTD_isError(n) != 0 {
		return 0, errors.New(C.GoString(C.ZSTD_getErrorName(n)))
	}
	return int(n), nil
}
