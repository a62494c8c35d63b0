package codec

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein/internal/data/sample"
	"github.com/skein-hpc/skein/internal/memory"
)

// FuzzRoundTrip tries arbitrary bits under arbitrary bounds. The data is laid
// over a smooth field, so that short inputs reach the predictors too.
func FuzzRoundTrip(f *testing.F) {
	r := rand.New(rand.NewPCG(1, 9))
	for kind := range uint8(4) {
		f.Add(memory.Bytes(patchwork[float32](r, 80, 1)), kind, math.Float64bits(1e-3), uint16(0))
		f.Add(memory.Bytes(patchwork[float64](r, 80, 1)), kind, math.Float64bits(1e-9), uint16(2500))
	}
	wind := sample.Wind()
	f.Fuzz(func(t *testing.T, data []byte, kind uint8, value uint64, field uint16) {
		b := Bound{}
		if k := Kind(kind % 4); k != KindExact {
			b = newBound(k, math.Float64frombits(value))
		}
		if b.Validate() != nil {
			if _, err := Encode(nil, wind[:9], b, Fast); err == nil {
				t.Fatalf("Encode took the bound %v", b)
			}
			return
		}
		smooth := wind[field:][:field%3000]
		checkEverything(t, slices.Insert(slices.Clone(smooth), len(smooth)/2, memory.View[float32](data)...), b)
		checkEverything(t, slices.Insert(convert[float64](smooth), len(smooth)/2, memory.View[float64](data)...), b)
	})
}

// FuzzDecode requires that no bytes make Decode panic or write past the frame's count.
func FuzzDecode(f *testing.F) {
	_, frames := storedFrames(f)
	for _, frame := range frames {
		f.Add(frame)
	}
	f.Fuzz(decodeAnything)
}

func decodeAnything(t *testing.T, frame []byte) {
	info, err := Inspect(frame)
	if err != nil || info.Count > 1<<20 {
		info.Count = 100
	}
	decodeInto[float32](t, frame, info.Count)
	decodeInto[float64](t, frame, info.Count)
}

func decodeInto[T Float](t *testing.T, frame []byte, count int) {
	const margin = 16
	room := slices.Repeat([]T{7}, margin+count+margin)
	if n, err := Decode(room[margin:][:count], frame); err == nil && n != count {
		t.Fatalf("decoded %d of %d values", n, count)
	}
	if fence := slices.Repeat([]T{7}, margin); !sameBits(room[:margin], fence) || !sameBits(room[margin+count:], fence) {
		t.Fatal("Decode wrote outside dst")
	}
}

func TestDamagedFramesAreSafe(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 10))
	_, frames := storedFrames(t)
	for _, whole := range frames {
		for range 200 {
			frame := slices.Clone(whole)
			for range 1 + r.IntN(3) {
				frame[r.IntN(min(len(frame), 16<<r.IntN(12)))] = byte(r.Uint32() >> (24 + r.IntN(8)))
			}
			decodeAnything(t, frame)
		}
	}
}
