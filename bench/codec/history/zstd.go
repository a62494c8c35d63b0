//go:build zstd

package main

/*
#cgo LDFLAGS: -lzstd
#include <zstd.h>

static size_t compress(ZSTD_CCtx *c, unsigned char *dst, size_t room, unsigned char *src, size_t length) {
	return ZSTD_compressCCtx(c, dst, room, src, length, 1);
}

static size_t decompress(ZSTD_DCtx *d, unsigned char *dst, size_t room, unsigned char *src, size_t length) {
	return ZSTD_decompressDCtx(d, dst, room, src, length);
}
*/
import "C"

import (
	"errors"
	"log"
)

// zstd is the system's libzstd, with contexts that it keeps.
type zstd struct {
	writer *C.ZSTD_CCtx
	reader *C.ZSTD_DCtx
}

func newZstd() zstd { return zstd{C.ZSTD_createCCtx(), C.ZSTD_createDCtx()} }

func (z zstd) encode(dst []byte, a array) []byte {
	n := C.compress(z.writer, (*C.uchar)(&dst[:1][0]), C.size_t(cap(dst)), (*C.uchar)(&a.values[0]), C.size_t(len(a.values)))
	if C.ZSTD_isError(n) != 0 {
		log.Fatal("zstd failed to compress")
	}
	return dst[:n]
}

func (z zstd) decode(a array, body []byte) error {
	if n := C.decompress(z.reader, (*C.uchar)(&a.values[0]), C.size_t(len(a.values)), (*C.uchar)(&body[0]), C.size_t(len(body))); int(n) != len(a.values) {
		return errors.New("zstd failed to decompress")
	}
	return nil
}
