// Package codecbench times codecs side by side and checks what they give back.
package codecbench

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/memory"
)

// Codec is one of the codecs to compare. Decode fills all of dst.
type Codec[T codec.Float] struct {
	Name   string
	Bound  codec.Bound
	Encode func(dst []byte, src []T) ([]byte, error)
	Decode func(dst []T, encoded []byte) error
}

// Skein is the codec at a level, in frames of at most pieceBytes of values.
func Skein[T codec.Float](b codec.Bound, l codec.Level, pieceBytes int) Codec[T] {
	encode := func(dst []byte, src []T) (_ []byte, err error) {
		for piece := range slices.Chunk(src, max(1, pieceBytes/memory.SizeOf[T]())) {
			if dst, err = codec.Encode(dst, piece, b, l); err != nil {
				return nil, err
			}
		}
		return dst, nil
	}
	return Codec[T]{l.String(), b, encode, decodeFrames[T]}
}

func decodeFrames[T codec.Float](dst []T, frames []byte) error {
	for len(frames) > 0 {
		info, err := codec.Inspect(frames)
		if err != nil {
			return err
		}
		if _, err := codec.Decode(dst, frames); err != nil {
			return err
		}
		dst, frames = dst[info.Count:], frames[info.Len:]
	}
	return nil
}

// Result is one codec's figures. Speeds are in millions of uncompressed bytes a second.
type Result struct {
	Name       string      `json:"level"`
	Bound      codec.Bound `json:"bound"`
	Bytes      int         `json:"bytes"`
	Ratio      float64     `json:"ratio"`
	EncodeMBps float64     `json:"encode_mb_per_s"`
	DecodeMBps float64     `json:"decode_mb_per_s"`
	MaxError   float64     `json:"max_error"` // in the bound's own unit
	Right      bool        `json:"right"`
}

// Measure runs the codecs in turn, once to warm up and then for some rounds,
// and reports the median times. values is not empty.
func Measure[T codec.Float](values []T, codecs []Codec[T], rounds int) ([]Result, error) {
	size := len(memory.Bytes(values))
	results, times := make([]Result, len(codecs)), make([][2][]time.Duration, len(codecs))
	encoded, got := make([]byte, 0, size+size/8), make([]T, len(values))
	for round := range 1 + rounds {
		for i, c := range codecs {
			var err error
			clear(got)
			start := time.Now()
			if encoded, err = c.Encode(encoded[:0], values); err != nil {
				return nil, fmt.Errorf("%s: %w", c.Name, err)
			}
			middle := time.Now()
			if err := c.Decode(got, encoded); err != nil {
				return nil, fmt.Errorf("%s: %w", c.Name, err)
			}
			if round > 0 {
				times[i] = [2][]time.Duration{append(times[i][0], middle.Sub(start)), append(times[i][1], time.Since(middle))}
				continue
			}
			r := Result{Name: c.Name, Bound: c.Bound, Bytes: len(encoded), Ratio: float64(size) / float64(len(encoded))}
			r.MaxError, r.Right = check(got, values, c.Bound)
			results[i] = r
		}
	}
	for i, t := range times {
		results[i].EncodeMBps, results[i].DecodeMBps = speed(size, t[0]), speed(size, t[1])
	}
	return results, nil
}

func speed(bytes int, times []time.Duration) float64 {
	slices.Sort(times)
	return float64(bytes) / 1e6 / max(times[len(times)/2], time.Nanosecond).Seconds()
}

// check finds the largest error in the bound's unit, and whether the bound holds.
func check[T codec.Float](got, want []T, b codec.Bound) (worst float64, right bool) {
	if b.Kind() == codec.KindExact && slices.Equal(memory.Bytes(got), memory.Bytes(want)) {
		return 0, true
	}
	unit := 1.0
	if b.Kind() == codec.KindRel {
		var r kernel.Range[T]
		r.Add(want)
		unit = r.Width()
	}
	for i, x := range want {
		if got[i] == x || slices.Equal(memory.Bytes(got[i:i+1]), memory.Bytes(want[i:i+1])) {
			continue
		}
		if b.Kind() == codec.KindPointwise {
			unit = math.Abs(float64(x))
		}
		diff := math.Abs(float64(got[i])-float64(x)) / unit
		if math.IsNaN(diff) || math.IsInf(diff, 0) {
			diff = math.MaxFloat64 // JSON has no infinity
		}
		worst = max(worst, diff)
	}
	return worst, b.Kind() != codec.KindExact && worst <= b.Value()
}
