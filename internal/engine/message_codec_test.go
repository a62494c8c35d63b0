package engine

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/local"
)

// codecPair is the message codecs of two ranks of one job.
type codecPair struct{ sender, receiver *MessageCodec }

func newCodecPair(t testing.TB, mode config.Mode) codecPair {
	t.Helper()
	var codecs [2]*MessageCodec
	err := onRanks(2, local.Network{}, func(world transport.Comm) (err error) {
		codecs[world.Rank()], err = newJob(mode).NewMessageCodec(world)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return codecPair{codecs[0], codecs[1]}
}

// compress gives Compress exactly the room that it asks for.
func (r codecPair) compress(m Outgoing) []byte {
	return r.sender.Compress(make([]byte, CompressRoom(len(m.Bytes))), &m)
}

func (r codecPair) decompress(into, message []byte) error {
	header, is := r.receiver.Recognize(message)
	if !is {
		return fmt.Errorf("a compressed message of %d bytes is not recognized", len(message))
	}
	return r.receiver.Decompress(into, message, header)
}

func smoothMessage(n int) Outgoing {
	return Outgoing{Bytes: memory.Bytes(windInputs(1, n)[0]), Width: 4, Bound: codec.Rel(1e-3)}
}

// randomMessage reports whether it made a compressed message.
func randomMessage[T codec.Float](t *testing.T, r codecPair, rng *rand.Rand) bool {
	t.Helper()
	const guard = 16
	values, e := randomInputs[T](rng, 1, 1+rng.IntN(1<<rng.IntN(17)))[0], math.Pow(10, -8*rng.Float64())*0.9
	original := slices.Clone(memory.Bytes(values))
	m := Outgoing{
		Bytes: memory.Bytes(values), Width: memory.SizeOf[T](),
		Bound: []codec.Bound{{}, codec.Abs(e), codec.Abs(1e300), codec.Rel(e), codec.Pointwise(e)}[rng.IntN(5)],
	}
	message := r.compress(m)
	if !bytes.Equal(memory.Bytes(values), original) {
		t.Fatal("the original was written")
	}
	if message == nil {
		return false
	}
	header, _ := r.receiver.Recognize(message)
	if len(message) >= len(m.Bytes) || !MayBeCompressed(len(message)) || header.Bytes != len(m.Bytes) {
		t.Fatalf("%d bytes became %d, with %+v", len(m.Bytes), len(message), header)
	}

	got := slices.Repeat([]T{7}, len(values)+2*guard)
	room := []int{len(values), len(values) + guard, rng.IntN(len(values))}[rng.IntN(3)]
	into, written := memory.Bytes(got[:room]), min(room, len(values))
	if rng.IntN(2) == 0 && len(message) <= len(into) {
		message = into[:copy(into, message)]
	}
	if err := r.decompress(into, message); err != nil {
		t.Fatal(err)
	}
	absolute, pointwise := allowance(m.Bound, values)
	if err := checkMoved(got[:written], values[:written], absolute, pointwise); err != nil {
		t.Fatalf("%v: %v", m.Bound, err)
	}
	if m.Bound.Kind() == codec.KindExact && !bytes.HasPrefix(original, memory.Bytes(got[:written])) {
		t.Fatal("an exact message has other bits")
	}
	if slices.ContainsFunc(got[written:], func(x T) bool { return x != 7 }) {
		t.Fatalf("with %d values and room for %d, more were written", len(values), room)
	}
	return true
}

func TestCompressedMessagesHoldTheirBounds(t *testing.T) {
	const seeds = 400
	r, compressed := newCodecPair(t, config.Always), 0
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			trial := []func(*testing.T, codecPair, *rand.Rand) bool{randomMessage[float32], randomMessage[float64]}[seed%2]
			if trial(t, r, rand.New(rand.NewPCG(seed, 15))) {
				compressed++
			}
		})
	}
	if compressed < seeds/4 {
		t.Errorf("only %d of %d messages were compressed", compressed, seeds)
	}
}

func TestCompressedMessagesOfBytesAreExact(t *testing.T) {
	r, wind := newCodecPair(t, config.Always), windInputs(1, 100_000)[0]
	doubles := memory.Bytes(inputsOf(1, len(wind), func(_, i int) float64 { return float64(wind[i]) })[0])
	for _, length := range []int{4096, 4097, 4103, len(doubles) - 1} {
		for _, width := range []int{0, 8} { // Floats that do not fill the length count as bytes.
			if width != 0 && length%width == 0 {
				continue
			}
			message := r.compress(Outgoing{Bytes: doubles[:length], Width: width, Bound: codec.Abs(1e9)})
			got := make([]byte, length)
			if err := r.decompress(got, message); err != nil || !bytes.Equal(got, doubles[:length]) {
				t.Errorf("%d bytes of width %d did not arrive as they were: %v", length, width, err)
			}
		}
	}
}

func TestNoiseGoesAsItIs(t *testing.T) {
	noise := Outgoing{Bytes: memory.Bytes(noiseInputs[float64](rand.New(rand.NewPCG(1, 1)), 1, 50_000)[0]), Width: 8}
	for mode, skips := range map[config.Mode]bool{config.Always: false, config.Auto: true} {
		r := newCodecPair(t, mode)
		var message []byte
		for range 12 {
			message = append(message, r.compress(noise)...)
		}
		if next := r.sender.job.selector.MessageRow(r.sender.hosts.Of[noise.Peer], len(noise.Bytes), codec.Bound{}).Effort(0); message != nil || next.Raw != skips {
			t.Errorf("mode %v compressed noise to %d bytes, and would send the next message with %+v", mode, len(message), next)
		}
	}
}

func TestOnlyTheJobsOwnCompressedMessagesAreRecognized(t *testing.T) {
	r := newCodecPair(t, config.Always)
	message := r.compress(smoothMessage(3000))
	if _, is := r.receiver.Recognize(message); !is {
		t.Fatal("a compressed message is not recognized")
	}
	if _, is := newCodecPair(t, config.Always).receiver.Recognize(message); is {
		t.Error("another job recognizes it")
	}
	for length := range 2 * len(message) {
		if _, is := r.receiver.Recognize(slices.Repeat(message, 2)[:length]); is != (length == len(message)) {
			t.Errorf("cut or stretched from %d to %d bytes, it is recognized", len(message), length)
		}
	}
	left, other := slices.Clone(message), slices.Clone(message[1:])
	for _, b := range [][]byte{left, other, other[:3], nil} {
		r.receiver.EraseMagic(b)
	}
	if _, is := r.receiver.Recognize(left); is || !bytes.Equal(other, message[1:]) {
		t.Errorf("after EraseMagic, a compressed message is recognized (%v) or other data has changed", is)
	}
}

func TestFewLengthsMayBeCompressed(t *testing.T) {
	possible := 0
	for length := range 1 << 16 {
		if MayBeCompressed(length) {
			if possible++; length%2 == 0 || length < shortestCompressed {
				t.Errorf("a compressed message may have %d bytes", length)
			}
		}
		if p := padded(length); p < length || !MayBeCompressed(p) {
			t.Fatalf("%d bytes are padded to %d", length, p)
		}
	}
	if possible > 1<<16/50 {
		t.Errorf("%d lengths may be compressed", possible)
	}
}

func TestDamagedCompressedMessagesGiveErrors(t *testing.T) {
	r, m, le := newCodecPair(t, config.Always), smoothMessage(100_000), binary.LittleEndian
	add := func(at, n int) func([]byte) {
		return func(p []byte) { le.PutUint32(p[at:], le.Uint32(p[at:])+uint32(n)) }
	}
	for name, damage := range map[string]func(message []byte){
		"a longer original":    add(magicBytes, 4),
		"a shorter original":   add(magicBytes, -4),
		"a frame of no values": func(p []byte) { clear(p[headerBytes:][:3]) },
		"a frame's length":     add(headerBytes+3, -1),
		"a frame's width":      func(p []byte) { p[headerBytes+6] = 5 },
		"no frames":            func(p []byte) { clear(p[headerBytes:]) },
	} {
		message := r.compress(m)
		damage(message)
		if err := r.decompress(make([]byte, len(m.Bytes)+8), message); !strings.Contains(fmt.Sprint(err), "damaged") {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
}

// The transport answers for the bits of a frame's body, so a flipped one may pass as another value.
func TestDamageStaysInTheBuffer(t *testing.T) {
	const trials = 3000
	r, m, rng, refused := newCodecPair(t, config.Always), smoothMessage(700), rand.New(rand.NewPCG(3, 4)), 0
	message := r.compress(m)
	for range trials {
		damaged, got := slices.Clone(message), make([]byte, len(m.Bytes)+64)
		for range 1 + rng.IntN(3) {
			damaged[magicBytes+rng.IntN(min(1<<rng.IntN(12), len(message)-magicBytes))] ^= 1 << rng.IntN(8)
		}
		if r.decompress(got[:len(m.Bytes)], damaged) != nil {
			refused++
		}
		if !bytes.Equal(got[len(m.Bytes):], make([]byte, 64)) {
			t.Fatal("a damaged message was written past the buffer")
		}
	}
	if refused < trials/10 {
		t.Errorf("only %d of %d were refused", refused, trials)
	}
}

// FuzzCompressedMessage gives the receiver any bytes under the job's magic and a length that fits.
func FuzzCompressedMessage(f *testing.F) {
	r := newCodecPair(f, config.Always)
	for _, n := range []int{100, 700, 20_000} {
		m := smoothMessage(n)
		message := r.compress(m)
		header, _ := r.receiver.Recognize(message)
		f.Add(message[headerBytes:][:header.frames], uint32(header.Bytes), uint16(n))
	}
	f.Fuzz(func(t *testing.T, frames []byte, original uint32, room uint16) {
		header := Header{Bytes: int(original % (1 << 20)), frames: len(frames)}
		message := make([]byte, header.length())
		copy(message[headerBytes:], frames)
		buf := make([]byte, int(room)+64)
		err := r.decompress(buf[:room], r.sender.seal(message, header))
		if written := min(int(room), header.Bytes); !bytes.Equal(buf[written:], make([]byte, len(buf)-written)) {
			t.Errorf("it wrote past the %d bytes that are its own", written)
		}
		if err != nil && !strings.Contains(err.Error(), "damaged") {
			t.Error(err)
		}
	})
}
