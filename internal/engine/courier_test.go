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

// courierPair is the couriers of two ranks of one job.
type courierPair struct{ sender, receiver *Courier }

func newCourierPair(t *testing.T, mode config.Mode) courierPair {
	t.Helper()
	var couriers [2]*Courier
	err := onRanks(2, local.Network{}, func(world transport.Comm) (err error) {
		couriers[world.Rank()], err = newJob(mode).NewCourier(world)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return courierPair{couriers[0], couriers[1]}
}

// pack gives exactly the room that is promised.
func (r courierPair) pack(t *testing.T, m Outgoing) (parcel []byte, lease int) {
	t.Helper()
	parcel, lease, err := r.sender.Pack(make([]byte, ParcelRoom(m.Length)), &m)
	if err != nil {
		t.Fatal(err)
	}
	return parcel, lease
}

func (r courierPair) unpack(into Buffer, parcel []byte) error {
	label, is := r.receiver.Recognize(parcel)
	if !is {
		return fmt.Errorf("a parcel of %d bytes is not recognized", len(parcel))
	}
	return r.receiver.Unpack(into, parcel, label)
}

func bufferOf(b []byte, scattered bool) Buffer { return buffers([][]byte{b}, scattered)[0] }

func smoothMessage(n int) Outgoing {
	return Outgoing{Buffer: Direct(memory.Bytes(windInputs(1, n)[0])), Width: 4, Bound: codec.Rel(1e-3)}
}

// randomMessage reports whether it made a parcel.
func randomMessage[T codec.Float](t *testing.T, r courierPair, rng *rand.Rand) bool {
	t.Helper()
	const guard = 16
	values, e := randomInputs[T](rng, 1, 1+rng.IntN(1<<rng.IntN(17)))[0], math.Pow(10, -8*rng.Float64())*0.9
	original := slices.Clone(memory.Bytes(values))
	m := Outgoing{
		Buffer: bufferOf(memory.Bytes(values), rng.IntN(4) == 0), Width: memory.SizeOf[T](), Ticket: uint32(rng.IntN(2)) * rng.Uint32(),
		Bound: []codec.Bound{{}, codec.Abs(e), codec.Abs(1e300), codec.Rel(e), codec.Pointwise(e)}[rng.IntN(5)],
	}
	parcel, _ := r.pack(t, m)
	if !bytes.Equal(memory.Bytes(values), original) {
		t.Fatal("the original was written")
	}
	if parcel == nil {
		return false
	}
	label, _ := r.receiver.Recognize(parcel)
	if len(parcel) >= m.Length || !MayBeParcel(len(parcel)) || label.Bytes != m.Length || label.Ticket != m.Ticket {
		t.Fatalf("%d bytes with ticket %d became %d, with %+v", m.Length, m.Ticket, len(parcel), label)
	}

	got := slices.Repeat([]T{7}, len(values)+2*guard)
	room := []int{len(values), len(values) + guard, rng.IntN(len(values))}[rng.IntN(3)]
	into, written := memory.Bytes(got[:room]), min(room, len(values))
	if rng.IntN(2) == 0 && len(parcel) <= len(into) {
		parcel = into[:copy(into, parcel)]
	}
	scattered := !memory.Overlap(parcel, into) && rng.IntN(3) == 0
	if err := r.unpack(bufferOf(into, scattered), parcel); err != nil {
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

func TestParcelsHoldTheirBounds(t *testing.T) {
	const seeds = 400
	r, parcels := newCourierPair(t, config.Always), 0
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			trial := []func(*testing.T, courierPair, *rand.Rand) bool{randomMessage[float32], randomMessage[float64]}[seed%2]
			if trial(t, r, rand.New(rand.NewPCG(seed, 15))) {
				parcels++
			}
		})
	}
	if parcels < seeds/4 {
		t.Errorf("only %d of %d messages were compressed", parcels, seeds)
	}
}

func TestParcelsOfBytesAreExact(t *testing.T) {
	r, wind := newCourierPair(t, config.Always), windInputs(1, 100_000)[0]
	doubles := memory.Bytes(inputsOf(1, len(wind), func(_, i int) float64 { return float64(wind[i]) })[0])
	for _, length := range []int{4096, 4097, 4103, len(doubles) - 1} {
		for _, width := range []int{0, 8} { // Floats that do not fill the length count as bytes.
			if width != 0 && length%width == 0 {
				continue
			}
			parcel, _ := r.pack(t, Outgoing{Buffer: Direct(doubles[:length]), Width: width, Bound: codec.Abs(1e9)})
			got := make([]byte, length)
			if err := r.unpack(Direct(got), parcel); err != nil || !bytes.Equal(got, doubles[:length]) {
				t.Errorf("%d bytes of width %d did not arrive as they were: %v", length, width, err)
			}
		}
	}
}

func TestNoiseGoesAsItIs(t *testing.T) {
	noise := Outgoing{Buffer: Direct(memory.Bytes(noiseInputs[float64](rand.New(rand.NewPCG(1, 1)), 1, 50_000)[0])), Width: 8, Leased: true}
	for mode, leases := range map[config.Mode]bool{config.Always: false, config.Auto: true} {
		if parcel, lease := newCourierPair(t, mode).pack(t, noise); parcel != nil || lease > 0 != leases {
			t.Errorf("mode %v gave a parcel of %d bytes, and a lease of %d", mode, len(parcel), lease)
		}
	}
}

func TestOnlyTheJobsOwnParcelsAreRecognized(t *testing.T) {
	r := newCourierPair(t, config.Always)
	parcel, _ := r.pack(t, smoothMessage(3000))
	if _, is := r.receiver.Recognize(parcel); !is {
		t.Fatal("a parcel is not recognized")
	}
	if _, is := newCourierPair(t, config.Always).receiver.Recognize(parcel); is {
		t.Error("another job recognizes it")
	}
	for length := range 2 * len(parcel) {
		if _, is := r.receiver.Recognize(slices.Repeat(parcel, 2)[:length]); is != (length == len(parcel)) {
			t.Errorf("cut or stretched from %d to %d bytes, it is recognized", len(parcel), length)
		}
	}
	for _, scattered := range []bool{false, true} {
		left, other := slices.Clone(parcel), slices.Clone(parcel[1:])
		for _, b := range [][]byte{left, other, other[:3], nil} {
			if err := r.receiver.Unmark(bufferOf(b, scattered)); err != nil {
				t.Fatal(err)
			}
		}
		if _, is := r.receiver.Recognize(left); is || !bytes.Equal(other, parcel[1:]) {
			t.Errorf("after Unmark, a parcel is recognized (%v) or other data has changed", is)
		}
	}
}

func TestFewLengthsMayBeParcels(t *testing.T) {
	possible := 0
	for length := range 1 << 16 {
		if MayBeParcel(length) {
			if possible++; length%2 == 0 || length < shortestParcel {
				t.Errorf("a parcel may have %d bytes", length)
			}
		}
		for _, synchronous := range []bool{false, true} {
			if p := padded(length, synchronous); p < length || !MayBeParcel(p) || p == padded(p, !synchronous) {
				t.Fatalf("%d bytes are padded to %d", length, p)
			}
		}
	}
	if possible > 1<<16/50 {
		t.Errorf("%d lengths may be parcels", possible)
	}
}

func TestDamagedParcelsGiveErrors(t *testing.T) {
	r, m, le := newCourierPair(t, config.Always), smoothMessage(100_000), binary.LittleEndian
	add := func(at, n int) func([]byte) {
		return func(p []byte) { le.PutUint32(p[at:], le.Uint32(p[at:])+uint32(n)) }
	}
	for name, damage := range map[string]func(parcel []byte){
		"a longer original":    add(MarkBytes, 4),
		"a shorter original":   add(MarkBytes, -4),
		"a frame of no values": func(p []byte) { clear(p[headerBytes:][:3]) },
		"a frame's length":     add(headerBytes+3, -1),
		"a frame's width":      func(p []byte) { p[headerBytes+6] = 5 },
		"no frames":            func(p []byte) { clear(p[headerBytes:]) },
	} {
		parcel, _ := r.pack(t, m)
		damage(parcel)
		if err := r.unpack(Direct(make([]byte, m.Length+8)), parcel); !strings.Contains(fmt.Sprint(err), "damaged") {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
}

// The transport answers for the bits of a frame's body, so a flipped one may pass as another value.
func TestDamageStaysInTheBuffer(t *testing.T) {
	const trials = 3000
	r, m, rng, refused := newCourierPair(t, config.Always), smoothMessage(700), rand.New(rand.NewPCG(3, 4)), 0
	parcel, _ := r.pack(t, m)
	for range trials {
		damaged, got := slices.Clone(parcel), make([]byte, m.Length+64)
		for range 1 + rng.IntN(3) {
			damaged[MarkBytes+rng.IntN(min(1<<rng.IntN(12), len(parcel)-MarkBytes))] ^= 1 << rng.IntN(8)
		}
		if r.unpack(Direct(got[:m.Length]), damaged) != nil {
			refused++
		}
		if !bytes.Equal(got[m.Length:], make([]byte, 64)) {
			t.Fatal("a damaged parcel was written past the buffer")
		}
	}
	if refused < trials/10 {
		t.Errorf("only %d of %d were refused", refused, trials)
	}
}
