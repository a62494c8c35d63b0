//go:build zfp

package main

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/skein-hpc/skein/internal/codecbench"
	"github.com/skein-hpc/skein/internal/coding/structured"
	"github.com/skein-hpc/skein/internal/memory"
)

// messageWords is the length of a message of kinds.py, in the words of 4 bytes that package codecbench passes.
const messageWords = 1 << 14

// compareKind codes a file of any bytes as messages, with package structured at the level Fast and with zstd.
func compareKind(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var writer, reader structured.Coder
	skein := codecbench.Codec[float32]{
		Encode: func(dst []byte, src []float32) ([]byte, error) {
			return writer.Append(dst, memory.Bytes(src), structured.Hints{}), nil
		},
		Decode: func(dst []float32, body []byte) error { return reader.Read(memory.Bytes(dst), body) },
	}
	results, err := codecbench.Measure(memory.View[float32](data), []codecbench.Codec[float32]{inMessages(skein), inMessages(zstd[float32]())}, 15*rounds)
	if err != nil {
		return err
	}
	own, peer := results[0], results[1]
	if !own.Right {
		return fmt.Errorf("%s came back different", path)
	}
	both := func(r codecbench.Result) float64 { return 1e3/r.EncodeMBps + 1e3/r.DecodeMBps }
	fmt.Printf("%-12s ratio %5.2f, zstd %5.2f  encode and decode %5.2f ns a byte, zstd %5.2f: %4.1f times as fast\n",
		filepath.Base(path), own.Ratio, peer.Ratio, both(own), both(peer), both(peer)/both(own))
	return nil
}

// inMessages applies a codec to each message alone, and puts the length of each body before it.
func inMessages(c codecbench.Codec[float32]) codecbench.Codec[float32] {
	encode := func(dst []byte, src []float32) (_ []byte, err error) {
		for message := range slices.Chunk(src, messageWords) {
			start := len(dst) + 4
			if dst, err = c.Encode(append(dst, 0, 0, 0, 0), message); err != nil {
				return nil, err
			}
			binary.LittleEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
		}
		return dst, nil
	}
	decode := func(dst []float32, bodies []byte) error {
		for message := range slices.Chunk(dst, messageWords) {
			end := 4 + binary.LittleEndian.Uint32(bodies)
			if err := c.Decode(message, bodies[4:end]); err != nil {
				return err
			}
			bodies = bodies[end:]
		}
		return nil
	}
	return codecbench.Codec[float32]{Encode: encode, Decode: decode}
}
