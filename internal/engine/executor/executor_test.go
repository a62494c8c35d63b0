package executor

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/memory"
)

var levels = []codec.Level{codec.Fastest, codec.Fast, codec.Dense}

func wave[T codec.Float](n int, phase float64) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(float32(2 + math.Sin(phase+float64(i)/300)))
	}
	return values
}

func encode(e *Executor, values []byte, p segment.Precision) ([]byte, segment.Rounding) {
	defer e.Release()
	return e.Encode(make([]byte, 0, Room(len(values))), values, len(values), p)
}

func TestDecodeGivesWhatTheRoundingSays(t *testing.T) {
	values := wave[float64](5000, 0)
	for _, level := range levels {
		for _, p := range []segment.Precision{{}, {Tolerance: 1e-3}, {Tolerance: 1e-3, Pointwise: true}} {
			e, got := &Executor{Width: 8, Level: level}, make([]float64, len(values))
			frames, rounding := encode(e, memory.Bytes(values), p)
			if err := new(Executor).Decode(memory.Bytes(got), frames); err != nil || len(frames) > 6*len(values) {
				t.Fatalf("%v within %+v: %d bytes, and %v", level, p, len(frames), err)
			}
			worst := 0.0
			for i, x := range values {
				worst = max(worst, math.Abs(got[i]-x))
			}
			rounded := rounding.Apply(make([]byte, 8*len(values)), memory.Bytes(values), 8)
			if !bytes.Equal(rounded, memory.Bytes(got)) || worst > 3*p.Tolerance || worst != e.LargestError(memory.Bytes(values), rounding) {
				t.Errorf("%v within %+v: the largest error is %g, or the rounding describes other values", level, p, worst)
			}
		}
	}
}

func TestWhatCannotShrinkIsNotEncoded(t *testing.T) {
	noise := make([]byte, 4096)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for _, values := range [][]byte{noise, nil, noise[1:]} {
		if frames, rounding := encode(new(Executor), values, segment.Precision{}); len(frames) > 0 || !rounding.Exact() {
			t.Errorf("%d bytes became a frame of %d", len(values), len(frames))
		}
	}
}

func TestFramesOfBothKindsFollowOneAnother(t *testing.T) {
	values := memory.Bytes(wave[float32](3000, 0))
	first, _ := encode(&Executor{Width: 4}, values[:8000], segment.Precision{})
	frames, got := Wrap(slices.Clone(first), values[8000:]), make([]byte, len(values))
	if found, length := FirstFrame(frames); !bytes.Equal(found, first) || length != 8000 || Flagged(frames) {
		t.Errorf("the first frame has %d bytes for %d of values", len(found), length)
	}
	Flag(frames)
	if err := new(Executor).Decode(got, frames); err != nil || !bytes.Equal(got, values) || !Flagged(frames) {
		t.Errorf("flagged frames give other values, or: %v", err)
	}
	for cut := range frames {
		if new(Executor).Decode(got, frames[:cut]) == nil {
			t.Fatalf("the first %d of %d bytes were accepted", cut, len(frames))
		}
	}
	if new(Executor).Decode(got[:len(got)-4], frames) == nil || new(Executor).Decode(append(got, 0), frames) == nil {
		t.Error("the frames were accepted for a buffer of another length")
	}
}

func TestAddIsTheSumWithTheDecodedValues(t *testing.T) {
	own, other := wave[float32](4096, 1), memory.Bytes(wave[float32](4096, 2))
	for _, level := range levels {
		e := &Executor{Width: 4, Level: level}
		encoded, _ := encode(e, other, segment.Precision{Tolerance: 1e-3})
		for _, frames := range [][]byte{encoded, Wrap(nil, other)} {
			decoded, sum := make([]float32, len(own)), slices.Clone(own)
			if e.Decode(memory.Bytes(decoded), frames) != nil || e.Add(memory.Bytes(sum), segment.Term{Values: memory.Bytes(sum)}, frames) != nil {
				t.Fatalf("%v: a frame of %d bytes was refused", level, len(frames))
			}
			for i := range sum {
				if sum[i] != own[i]+decoded[i] {
					t.Fatalf("%v: %g + %g gave %g", level, own[i], decoded[i], sum[i])
				}
			}
		}
	}
}

func TestAPointwiseErrorDoesNotOverflowASum(t *testing.T) {
	const half, largest = math.MaxFloat32 / 2, math.MaxFloat32
	e, terms := &Executor{Width: 4, Bound: codec.Pointwise(1e-2)}, []float32{half * 1.005, -half * 1.005, half * 1.5, 1}
	sum := make([]float32, len(terms))
	err := e.Add(memory.Bytes(sum), segment.Term{Values: memory.Bytes(terms)}, Wrap(nil, memory.Bytes(terms)))
	if err != nil || !slices.Equal(sum, []float32{largest, -largest, float32(math.Inf(1)), 2}) {
		t.Errorf("the sums are %v, and the error is %v", sum, err)
	}
}

// FuzzFrames gives Decode and Add any frames, which must not make them panic or write outside the buffer.
func FuzzFrames(f *testing.F) {
	for _, level := range levels {
		for width, values := range map[int][]byte{0: bytes.Repeat([]byte("some text, "), 200), 4: memory.Bytes(wave[float32](600, 0)), 8: memory.Bytes(wave[float64](300, 0))} {
			for _, p := range []segment.Precision{{}, {Tolerance: 1e-3}, {Tolerance: 1e-3, Pointwise: true}} {
				frames, _ := encode(&Executor{Width: width, Level: level}, values, p)
				f.Add(frames, uint16(len(values)/8), width == 8)
			}
		}
	}
	f.Add(Wrap(Wrap(nil, make([]byte, 5)), make([]byte, 11)), uint16(2), false)
	f.Fuzz(func(t *testing.T, frames []byte, words uint16, wide bool) {
		const guard = 64
		e, buf := &Executor{Width: 4}, memory.Bytes(make([]uint64, int(words)+2*guard/8))
		if wide {
			e.Width = 8
		}
		dst := buf[guard : len(buf)-guard]
		_, _ = e.Decode(dst, frames), e.Add(dst, segment.Term{Values: dst}, frames)
		if first, _ := FirstFrame(frames); len(first) > len(frames) || !bytes.Equal(slices.Concat(buf[:guard], buf[len(buf)-guard:]), make([]byte, 2*guard)) {
			t.Error("it went outside its buffers")
		}
	})
}
