//go:build zfp

package main

/*
#cgo LDFLAGS: -lzfp
#include <zfp.h>

// code compresses or decompresses a 1-D array in accuracy mode, and returns the stream's length or 0.
static size_t code(int compress, unsigned char *values, size_t count, int width, double tolerance, unsigned char *bytes, size_t room) {
	zfp_field *field = zfp_field_1d(values, width == 4 ? zfp_type_float : zfp_type_double, count);
	bitstream *bits = stream_open(bytes, room);
	zfp_stream *zfp = zfp_stream_open(bits);
	zfp_stream_set_accuracy(zfp, tolerance);
	size_t length = 0;
	if (!compress)
		length = zfp_decompress(zfp, field);
	else if (zfp_stream_maximum_size(zfp, field) <= room)
		length = zfp_compress(zfp, field);
	zfp_stream_close(zfp);
	stream_close(bits);
	zfp_field_free(field);
	return length;
}
*/
import "C"

import (
	"errors"
	"slices"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/codecbench"
	"github.com/skein-hpc/skein/internal/memory"
)

// zfp is the system's libzfp under an absolute bound.
func zfp[T codec.Float](b codec.Bound) codecbench.Codec[T] {
	code := func(compress C.int, values []T, stream []byte) ([]byte, error) {
		n := C.code(compress, (*C.uchar)(&memory.Bytes(values)[0]), C.size_t(len(values)), C.int(memory.SizeOf[T]()),
			C.double(b.Value()), (*C.uchar)(&stream[0]), C.size_t(len(stream)))
		if n == 0 {
			return nil, errors.New("the library failed")
		}
		return stream[:n], nil
	}
	return codecbench.Codec[T]{
		Name: "zfp", Bound: b,
		Encode: func(dst []byte, src []T) ([]byte, error) {
			room := 2*len(memory.Bytes(src)) + 1024
			return code(1, src, slices.Grow(dst, room)[:room])
		},
		Decode: func(dst []T, encoded []byte) error {
			_, err := code(0, dst, encoded)
			return err
		},
	}
}
