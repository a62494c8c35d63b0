package codec

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
)

// splitStream cuts a stream into its header, its records with their checksums, and anything left.
func splitStream(stream []byte) (parts [][]byte) {
	for n := streamHeaderLen + checksumLen; n <= len(stream); {
		if parts, stream = append(parts, stream[:n]), stream[n:]; len(stream) < lengthLen {
			break
		}
		n = lengthLen + int(binary.LittleEndian.Uint32(stream)) + checksumLen
	}
	return parts
}

// reseal mends a stream's checksums, so that damage gets past them.
func reseal(stream []byte) []byte {
	var c chain
	stream = slices.Clone(stream)
	for _, part := range splitStream(stream) {
		end := len(part) - checksumLen
		binary.LittleEndian.PutUint32(part[end:], c.add(part[:end]))
	}
	return stream
}

// FuzzStream requires that no bytes make a decoder panic, pass its limits or touch what dst held.
func FuzzStream(f *testing.F) {
	_, streams := storedStreams(f)
	for _, stream := range streams {
		f.Add(stream)
	}
	f.Fuzz(decodeAnyStream)
}

func decodeAnyStream(t *testing.T, stream []byte) {
	stream = reseal(stream)
	decodeWithinLimits[float32](t, stream)
	decodeWithinLimits[float64](t, stream)
}

func decodeWithinLimits[T Float](t *testing.T, stream []byte) {
	d := NewDecoder[T](bytes.NewReader(stream))
	d.MaxCount = 1 << 17
	for dst, err := []T{7}, error(nil); err == nil; {
		dst, err = d.Decode(dst[:1])
		if dst[0] != 7 || len(dst)-1 > d.MaxCount || err != nil && len(dst) != 1 || d.window.used > d.MaxHistory {
			t.Fatalf("Decode gave %d values and %v, and keeps %d bytes", len(dst)-1, err, d.window.used)
		}
	}
}

func TestForgedStreamsAreSafe(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 23))
	_, streams := storedStreams(t)
	for _, whole := range streams {
		for range 40 {
			stream := slices.Clone(whole)
			parts := splitStream(stream)
			part := parts[r.IntN(len(parts))]
			part[r.IntN(min(len(part), 8<<r.IntN(8)))] = byte(r.Uint32() >> (24 + r.IntN(8)))
			decodeAnyStream(t, stream)
		}
	}
}
