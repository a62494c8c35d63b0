package structured

import (
	"errors"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"github.com/skein-hpc/skein/internal/coding/segment"
)

// zstdWindow is the furthest that a match looks back. It bounds the memory of both ends.
const zstdWindow = 1 << 17

// generalCoder codes text, and other bytes that are not numbers. It makes zstd's encoders and its decoder when they
// are first needed. They start no goroutines, since they work on whole buffers.
type generalCoder struct {
	fast, dense *zstd.Encoder
	decoder     *zstd.Decoder
}

func (g *generalCoder) appendZstd(dst, src []byte, l segment.Level) []byte {
	encoder, level := &g.fast, zstd.SpeedFastest
	if l == segment.Dense {
		encoder, level = &g.dense, zstd.SpeedDefault
	}
	if *encoder == nil {
		*encoder = must(zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(zstdWindow),
			zstd.WithLowerEncoderMem(true), zstd.WithEncoderCRC(false), zstd.WithAllLitEntropyCompression(true), zstd.WithSingleSegment(false)))
	}
	return (*encoder).EncodeAll(src, dst)
}

var errLength = errors.New("compressed bytes have the wrong length")

func (g *generalCoder) readZstd(dst, body []byte) error {
	if g.decoder == nil {
		g.decoder = must(zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(zstdWindow), zstd.WithDecodeAllCapLimit(true)))
	}
	got, err := g.decoder.DecodeAll(body, dst[:0:len(dst)])
	if err == nil && len(got) != len(dst) {
		return errLength
	}
	return err
}

// must panics if zstd has refused options, which are constants.
func must[T zstd.Encoder | zstd.Decoder](made *T, err error) *T {
	if err != nil {
		panic(err)
	}
	return made
}

func appendS2(dst, src []byte) []byte {
	dst = slices.Grow(dst, s2.MaxEncodedLen(len(src)))
	return dst[:len(dst)+len(s2.Encode(dst[len(dst):cap(dst)], src))]
}

func readS2(dst, body []byte) error {
	if n, err := s2.DecodedLen(body); err != nil || n != len(dst) {
		return errLength
	}
	_, err := s2.Decode(dst[:len(dst):len(dst)], body)
	return err
}
