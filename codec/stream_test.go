package codec

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// An array is the arguments of one call of Encoder.Encode.
type array[T Float] struct {
	values []T
	bound  Bound
	level  Level
}

// springs gives the next step of n oscillators at each call. Neighbours tell nothing of each other,
// and all processors compute the same bits.
func springs[T Float](seed uint64, n int, scale float64) func() []T {
	r := rand.New(rand.NewPCG(seed, 20))
	position, speed, stiffness := make([]float64, n), make([]float64, n), make([]float64, n)
	for i := range n {
		position[i], speed[i], stiffness[i] = float64(r.Int32N(1<<30)-1<<29)/(1<<29), float64(r.Int32N(2001)-1000)/1e6, float64(1+r.IntN(99))/1e7
	}
	return func() []T {
		return generate[T](n, func(i int) float64 {
			speed[i] -= float64(stiffness[i] * position[i])
			position[i] += speed[i]
			return scale * position[i]
		})
	}
}

func arraySeries[T Float](steps int, b Bound, sources ...func() []T) (arrays []array[T]) {
	for range steps {
		for _, next := range sources {
			arrays = append(arrays, array[T]{next(), b, Fast})
		}
	}
	return arrays
}

const usualHistory = 64 << 20

func encodeStream[T Float](t testing.TB, history int, arrays []array[T]) []byte {
	t.Helper()
	var stream bytes.Buffer
	e := NewEncoder[T](&stream)
	e.History = history
	for _, a := range arrays {
		if err := e.Encode(a.values, a.bound, a.level); err != nil {
			t.Fatal(err)
		}
	}
	if err := e.Close(); err != nil {
		t.Fatal(err)
	}
	return stream.Bytes()
}

// decodeStream gives the arrays before the end or an error.
func decodeStream[T Float](d *Decoder[T]) (arrays [][]T, _ error) {
	for {
		values, err := d.Decode(nil)
		if errors.Is(err, io.EOF) {
			return arrays, nil
		} else if err != nil {
			return arrays, err
		}
		arrays = append(arrays, values)
	}
}

// streamGain checks that a stream gives the same values as frames do, and
// returns how many times shorter it is.
func streamGain[T Float](t testing.TB, history int, arrays []array[T]) float64 {
	t.Helper()
	stream, frames := encodeStream(t, history, arrays), 0
	got, err := decodeStream(NewDecoder[T](bytes.NewReader(stream)))
	if err != nil || len(got) != len(arrays) {
		t.Fatalf("decoded %d of %d arrays: %v", len(got), len(arrays), err)
	}
	for i, a := range arrays {
		frame := encode(t, a.values, a.bound, a.level)
		if frames += len(frame); !sameBits(got[i], decode[T](t, frame, len(a.values))) {
			t.Fatalf("array %d, of %d values within %v, differs from its frame", i, len(a.values), a.bound)
		}
	}
	return float64(frames) / float64(len(stream))
}

func TestStreamsGiveTheValuesOfFrames(t *testing.T) {
	bothTypes(t, randomStreams[float32], randomStreams[float64])
}

func randomStreams[T Float](t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 21))
		bounds := []Bound{{}, Abs(math.Exp2(-40 * r.Float64())), Rel(1e-4), Pointwise(math.Exp2(-1 - 30*r.Float64()))}
		var sources []func() []T
		for i := range 1 + r.Uint64N(3) {
			n := r.IntN(2 << r.IntN(13))
			next, odd := springs[T](seed+i, n, 1), patchwork[T](r, n>>r.IntN(8), 1)
			sources = append(sources, next, func() []T { return append(next()[len(odd):], odd...) }, func() []T { return odd[:r.IntN(len(odd)+1)] })
		}
		arrays := arraySeries(6, bounds[seed%4], sources...)
		for i := range arrays {
			if arrays[i].level = levels[r.IntN(len(levels))]; r.IntN(8) == 0 {
				arrays[i].bound = bounds[r.IntN(4)]
			}
		}
		streamGain(t, r.IntN(1<<(10+r.IntN(12))), arrays)
	}
}

func TestStreamsGain(t *testing.T) { bothTypes(t, streamGains[float32], streamGains[float64]) }

func streamGains[T Float](t *testing.T) {
	want := func(what string, least, most float64, history int, arrays []array[T]) {
		t.Helper()
		if gain := streamGain(t, history, arrays); gain < least || gain > most {
			t.Errorf("%s: the stream gains %.2f over frames, want %v to %v", what, gain, least, most)
		}
	}
	const unlimited = math.MaxFloat64
	for _, b := range []Bound{{}, Abs(1e-5), Rel(1e-5), Pointwise(1e-5)} {
		want("interleaved, "+b.String(), 2, unlimited, usualHistory, arraySeries(16, b, springs[T](1, 3000, 1), springs[T](2, 3000, 1), springs[T](3, 777, 9)))
	}
	long := arraySeries(6, Abs(1e-5), springs[T](4, 2*pieceCount+5, 1))
	size := len(memory.Bytes(long[0].values))
	want("several pieces", 2, unlimited, usualHistory, long)
	want("a history of half an array", 1.1, 1.9, size*6/10, long)
	want("no history", 0.99, 1.01, 0, long)
	want("one array again and again", 9, unlimited, usualHistory, slices.Repeat(arraySeries(1, Bound{}, springs[T](5, 3000, 1)), 10))
	r := rand.New(rand.NewPCG(1, 22))
	want("noise", 0.99, 1.01, usualHistory, arraySeries(8, Bound{}, func() []T { return randomBits[T](r, 3000) }))
}

func TestAStreamIsReadAsItIsWritten(t *testing.T) {
	var pipe bytes.Buffer
	e, d := NewEncoder[float64](&pipe), NewDecoder[float64](iotest.OneByteReader(&pipe))
	all, next := []float64{7}, springs[float64](1, 100, 1)
	want := slices.Clone(all)
	for range 5 {
		values := next()
		want = append(want, values...)
		err := e.Encode(values, Bound{}, Fast)
		clear(values) // Neither end may rely on the caller's memory.
		if err == nil {
			all, err = d.Decode(all)
		}
		if err != nil || !sameBits(all, want) {
			t.Fatalf("%d of %d values: %v", len(all), len(want), err)
		}
		all[len(all)-1], want[len(want)-1] = 0, 0
	}
	if err := errors.Join(e.Close(), e.Close()); err != nil {
		t.Fatal(err)
	}
	pipe.WriteString("more")
	for range 2 {
		if got, err := d.Decode(all); !errors.Is(err, io.EOF) || errors.Unwrap(err) != nil || len(got) != len(all) || pipe.String() != "more" {
			t.Errorf("at the end: %v, with %q left", err, &pipe)
		}
	}
}

func TestStreamsKeepToTheirMemory(t *testing.T) {
	const history, scratch = 1 << 20, 16 << 20
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	var pipe bytes.Buffer
	values, room, before := patchwork[float64](rand.New(rand.NewPCG(1, 24)), 3*pieceCount, 1), make([]float64, 3*pieceCount), heap()
	e, d := NewEncoder[float64](&pipe), NewDecoder[float64](&pipe)
	e.History = history
	for i := range 1000 {
		values[0]++
		if err := e.Encode(values[:1+i*i%(len(values)>>(i%11))], []Bound{{}, Abs(1e-6), Pointwise(1e-6)}[i%3], levels[i%len(levels)]); err != nil {
			t.Fatal(err)
		}
		if _, err := d.Decode(room[:0]); err != nil {
			t.Fatal(err)
		}
	}
	if used := heap() - before; used > 2*(history+scratch) {
		t.Errorf("the two ends hold %d bytes", used)
	}
	runtime.KeepAlive([]any{e, d, values, room})
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func shortStream(t *testing.T) []byte {
	return encodeStream(t, usualHistory, append(arraySeries(4, Abs(1e-4), springs[float32](1, 60, 1)), array[float32]{}))
}

func TestEveryFaultOfAStreamIsAnError(t *testing.T) {
	stream := shortStream(t)
	want, _ := decodeStream(NewDecoder[float32](bytes.NewReader(stream)))
	check := func(stream []byte) error {
		d := NewDecoder[float32](bytes.NewReader(stream))
		got, err := decodeStream(d)
		if _, again := d.Decode(nil); err == nil || again == nil || again.Error() != err.Error() || !slices.EqualFunc(got, want[:len(got)], sameBits) {
			t.Fatalf("%d arrays and %v, then %v", len(got), err, again)
		}
		return err
	}
	for i := range stream {
		if err := check(stream[:i]); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("cut to %d bytes: %v", i, err)
		}
		damaged := slices.Clone(stream)
		damaged[i] ^= 1 << (i % 8)
		_ = check(damaged)
	}
	parts := splitStream(stream)
	for i := 1; i < len(parts)-1; i++ {
		wantError(t, check(slices.Concat(slices.Delete(slices.Clone(parts), i, i+1)...)), "damaged", "checksum")
	}
}

func TestStreamErrorsNameTheCause(t *testing.T) {
	stream := shortStream(t)
	errorOf := func(r io.Reader) error {
		_, err := decodeStream(NewDecoder[float32](r))
		return err
	}
	newer := slices.Clone(stream[:len(streamMagic)+1])
	newer[len(streamMagic)]++
	wantError(t, errorOf(bytes.NewReader(newer)), "version 2", "reads version 1")
	wantError(t, errorOf(bytes.NewReader(encode(t, []float32{1}, Bound{}, Fast))), "not a stream")
	wantError(t, errorOf(bytes.NewReader(encodeStream[float64](t, 0, nil))), "holds float64", "for float32")
	if err := errorOf(io.MultiReader(bytes.NewReader(stream[:50]), iotest.ErrReader(io.ErrClosedPipe))); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a reader's error became %v", err)
	}

	r, w := io.Pipe()
	r.Close()
	e := NewEncoder[float32](w)
	for _, err := range []error{e.Encode(nil, Bound{}, Fast), e.Encode([]float32{1}, Bound{}, Fast), e.Close()} {
		if !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("a writer's error became %v", err)
		}
	}
}

func TestRefusalsLoseNothing(t *testing.T) {
	var stream bytes.Buffer
	values, e := []float32{1, 2, 3}, NewEncoder[float32](&stream)
	wantError(t, e.Encode(values, Abs(-1), Fast), "abs:-1 is negative")
	wantError(t, e.Encode(values, Bound{}, 9), "level 9")
	e.History = -1
	wantError(t, e.Encode(values, Bound{}, Fast), "History of -1")
	e.History = math.MaxInt
	if err := errors.Join(e.Encode(values, Bound{}, Fast), e.Close()); err != nil {
		t.Fatal(err)
	}
	wantError(t, e.Encode(values, Bound{}, Fast), "closed")

	d := NewDecoder[float32](&stream)
	_, err := d.Decode(nil)
	wantError(t, err, "MaxHistory is 268435456")
	d.MaxHistory, d.MaxCount = math.MaxInt, 2
	_, err = d.Decode(nil)
	wantError(t, err, "holds 3 values", "MaxCount is 2")
	d.MaxCount++
	if got, err := decodeStream(d); err != nil || len(got) != 1 || !sameBits(got[0], values) {
		t.Errorf("within its limits, the decoder gives %v, %v", got, err)
	}
}

func TestStreamsRefuseOtherFloatModes(t *testing.T) {
	job := testenv.Job{Env: []string{"CGO_ENABLED=1"}, Limit: 5 * time.Minute}
	out := testenv.Run(t, job, testenv.Tool(t, "go"), "run", "./testdata/floatmodes").OK(t).Stdout
	if lines := strings.Count(out, "\n"); lines < 8 || strings.Count(out, "does not round to nearest") != lines {
		t.Errorf("the modes gave:\n%s", out)
	}
}

// BenchmarkStream takes the steps of a simulation through a stream, and through frames as its peer.
func BenchmarkStream(b *testing.B) {
	b.Run("float32", benchmarkStream[float32])
	b.Run("float64", benchmarkStream[float64])
}

func benchmarkStream[T Float](b *testing.B) {
	const steps, count = 64, 1 << 15
	for _, bound := range []Bound{{}, Abs(1e-5), Pointwise(1e-5)} {
		arrays, size := arraySeries(steps, bound, springs[T](1, count, 1)), steps*count*memory.SizeOf[T]()
		room, out := make([]T, count), bytes.NewBuffer(make([]byte, 0, 2*size))
		run := func(name string, pass func() error) {
			b.Run(bound.String()+"/"+name, func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					if err := pass(); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(size)/float64(out.Len()), "ratio")
			})
		}
		each := func(f func(a array[T]) error) (err error) {
			for i := 0; i < steps && err == nil; i++ {
				err = f(arrays[i])
			}
			return err
		}
		writeStream := func() error {
			out.Reset()
			e := NewEncoder[T](out)
			e.History = 2 << 20 // so that most steps find it full, as in a long run
			return each(func(a array[T]) error { return e.Encode(a.values, a.bound, a.level) })
		}
		writeFrames := func() error {
			out.Reset()
			return each(func(a array[T]) error {
				frame, err := Encode(out.AvailableBuffer(), a.values, a.bound, a.level)
				out.Write(frame)
				return err
			})
		}
		run("stream/encode", writeStream)
		_ = writeStream()
		run("stream/decode", func() error {
			d := NewDecoder[T](bytes.NewReader(out.Bytes()))
			return each(func(array[T]) error { _, err := d.Decode(room[:0]); return err })
		})
		run("frames/encode", writeFrames)
		_ = writeFrames()
		run("frames/decode", func() error {
			frames := out.Bytes()
			return each(func(array[T]) error {
				info, _ := Inspect(frames)
				_, err := Decode(room, frames)
				frames = frames[info.Len:]
				return err
			})
		})
	}
}
