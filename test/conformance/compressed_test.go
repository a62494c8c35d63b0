package conformance

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/transport/local"
)

// compressedSuite needs ranks that compress what they send each other.
var compressedSuite = suite{
	{"every send to every receive", everySendToEveryReceive},
	{"every bound on a message", everyBoundOnAMessage},
	{"messages are exact otherwise", messagesAreExactOtherwise},
	{"compressed, into short buffers", compressedIntoShortBuffers},
	{"probes keep the order", probesKeepTheOrder},
	{"probes beside receives", probesBesideReceives},
	{"compressed, after Split", compressedAfterSplit},
}

const messageLength = 5000

type receiver func(c *skein.Comm, dst []float64, from, tag int) (skein.Status, error)

func appending(dst, got []float64, s skein.Status, err error) (skein.Status, error) {
	copy(dst, got)
	equal(len(got), s.Count)
	return s, err
}

var receivers = []receiver{
	func(c *skein.Comm, dst []float64, from, tag int) (skein.Status, error) {
		return skein.Recv(c, dst, from, tag)
	},
	func(c *skein.Comm, dst []float64, from, tag int) (skein.Status, error) {
		r := must(skein.Irecv(c, dst, from, tag))
		return r.Wait()
	},
	func(c *skein.Comm, dst []float64, from, tag int) (skein.Status, error) {
		for r := must(skein.Irecv(c, dst, from, tag)); ; {
			if s, over, err := r.Test(); over {
				return s, err
			}
		}
	},
	func(c *skein.Comm, dst []float64, from, tag int) (skein.Status, error) {
		return skein.Sendrecv(c, dst, from, tag, nil, skein.NoRank, 0)
	},
	func(c *skein.Comm, dst []float64, from, tag int) (skein.Status, error) {
		got, s, err := skein.RecvAppend[float64](c, nil, from, tag)
		return appending(dst, got, s, err)
	},
	func(c *skein.Comm, dst []float64, from, tag int) (skein.Status, error) {
		never := must(skein.Irecv(c, []int{0}, c.Rank(), skein.MaxTag))
		got, s, _, err := skein.RecvAppendUntil[float64](c, nil, from, tag, &never)
		check(skein.WaitAll(must(skein.Isend(c, []int{0}, c.Rank(), skein.MaxTag)), never))
		return appending(dst, got, s, err)
	},
}

func everySendToEveryReceive(c *skein.Comm) {
	const n = messageLength
	src, want := wave(0, n), skein.Status{Source: 0, Tag: 3, Count: n}
	sends := []func() error{
		func() error { return skein.Send(c, src, 1, 3, within) },
		func() error { return skein.WaitAll(must(skein.Isend(c, src, 1, 3, within))) },
		func() error { return errorOf(skein.Sendrecv(c, nil, skein.NoRank, 0, src, 1, 3, within)) },
	}
	for i := range 4 * len(receivers) {
		from, tag, probed := 0, 3, i&2 != 0
		if i&1 != 0 {
			from, tag = skein.AnySource, skein.AnyTag
		}
		shrinks(c, 8*n, func() {
			switch c.Rank() {
			case 0:
				check(sends[i%len(sends)]())
			case 1:
				if probed {
					equal(must(skein.Probe[float64](c, from, tag)), want)
					s, found, err := skein.TryProbe[byte](c, from, tag)
					assert(found && err == nil && s.Count == 8*n, "probed %v, %v, %v", s, found, err)
				}
				got := make([]float64, n+2)
				equal(must(receivers[i/4](c, got, from, tag)), want)
				near(got[:n], src, tolerance)
				same(got[n:], []float64{0, 0})
			}
		})
	}
	same(src, wave(0, n))
}

func everyBoundOnAMessage(c *skein.Comm) {
	const n = 70_001
	before, after := ring(c)
	src, want, got := wave(c.Rank(), n), wave(before, n), make([]float64, n)
	for _, b := range []struct {
		codec.Bound
		absolute, pointwise float64
	}{{codec.Abs(1e-3), 1e-3, 0}, {codec.Rel(1e-4), 2e-4, 0}, {codec.Pointwise(1e-3), 0, 1e-3}} {
		shrinks(c, 8*n, func() { must(skein.Sendrecv(c, got, before, 0, src, after, 0, skein.Within(b.Bound))) })
		for i, x := range want {
			assert(math.Abs(got[i]-x) <= b.absolute+b.pointwise*math.Abs(x), "%v: value %d is %v, not %v", b.Bound, i, got[i], x)
		}
	}
	z, gotZ := fill(n, func(i int) complex64 { return complex(float32(src[i]), 1) }), make([]complex64, n)
	shrinks(c, 8*n, func() { must(skein.Sendrecv(c, gotZ, before, 0, z, after, 0, within)) })
	near(fill(n, func(i int) float64 { return float64(real(gotZ[i])) }), want, tolerance+1e-6)
}

func messagesAreExactOtherwise(c *skein.Comm) {
	const n = messageLength
	before, after := ring(c)
	got := make([]float64, n)
	steps := fill(n, func(i int) float64 { return float64(i / 7) })
	shrinks(c, 8*n, func() { must(skein.Sendrecv(c, got, before, 0, steps, after, 0)) })
	same(got, steps)

	must(skein.Sendrecv(c, got, before, 0, wave(c.Rank(), n), after, 0))
	same(got, wave(before, n))

	r := must(skein.Irecv(c, got, before, 0, within))
	check(skein.WaitAll(must(skein.Issend(c, wave(c.Rank(), n), after, 0, within)), r))
	same(got, wave(before, n))

	words := make([]int32, n)
	must(skein.Sendrecv(c, words, before, 0, stamped(c.Rank(), n), after, 0, skein.Within(codec.Abs(1e9))))
	same(words, stamped(before, n))
}

// The buffer is too short for the original, and then for the compressed message too.
func compressedIntoShortBuffers(c *skein.Comm) {
	const n = messageLength
	before, after := ring(c)
	for _, room := range []int{n - 1, 20, 1, 0} {
		for i := range 4 {
			got := make([]float64, n)
			shrinks(c, 8*n, func() {
				sent := must(skein.Isend(c, wave(c.Rank(), n), after, 0, within))
				if i&2 != 0 {
					equal(must(skein.Probe[float64](c, before, 0)).Count, n)
				}
				_, err := receivers[i&1](c, got[:room], before, 0)
				assert(errors.Is(err, skein.ErrTruncated), "got %v", err)
				if room == n-1 {
					refused(err, fmt.Sprint("sent ", 8*n))
				}
				must(sent.Wait())
			})
			same(got[room:], make([]float64, n-room))
		}
	}
}

// numbered is a message that says which it is.
func numbered(i int) []float64 {
	return slices.Repeat([]float64{float64(i)}, []int{1, 300, messageLength}[i%3])
}

// Rank 1 probes and receives in a seeded order, and a list of what is left says what each must find.
func probesKeepTheOrder(c *skein.Comm) {
	const messages, tags = 60, 4
	rng := rand.New(rand.NewPCG(1, 2))
	tagOf, left := fill(messages, func(int) int { return rng.IntN(tags) }), fill(messages, func(i int) int { return i })
	shrinks(c, 8*messageLength*messages/3, func() {
		if c.Rank() == 0 {
			check(skein.WaitAll(fill(messages, func(i int) skein.Request { return must(skein.Isend(c, numbered(i), 1, tagOf[i])) })...))
		}
		for got := make([]float64, messageLength); c.Rank() == 1 && len(left) > 0; {
			from, tag := []int{0, skein.AnySource}[rng.IntN(2)], skein.AnyTag
			if rng.IntN(3) > 0 {
				tag = tagOf[left[rng.IntN(len(left))]]
			}
			at := slices.IndexFunc(left, func(i int) bool { return tag == skein.AnyTag || tagOf[i] == tag })
			want := numbered(left[at])
			status := skein.Status{Source: 0, Tag: tagOf[left[at]], Count: len(want)}
			if rng.IntN(2) == 0 {
				equal(must(skein.Probe[float64](c, from, tag)), status)
				continue
			}
			equal(must(receivers[rng.IntN(len(receivers))](c, got, from, tag)), status)
			same(got[:len(want)], want)
			left = slices.Delete(left, at, at+1)
		}
	})

	before, after := ring(c)
	for _, probed := range []bool{false, true} { // One rank's message is short, and the other's is compressed.
		got, mine := make([]float64, messageLength), numbered(2*(c.Rank()%2))
		if c.Rank() == 0 && probed {
			equal(must(skein.Probe[float64](c, 1, 9)).Count, messageLength)
		}
		if c.Rank() < 2 {
			same(got[:must(skein.Sendrecv(c, got, 1-c.Rank(), 9, mine, 1-c.Rank(), 9)).Count], numbered(2-2*c.Rank()))
		}
	}

	odd := fill(253, func(i int) byte { return byte(i) }) // a length that a compressed message could have
	sent := must(skein.Isend(c, odd, after, 0))
	equal(must(skein.Probe[byte](c, before, 0)).Count, len(odd))
	got := make([]byte, 300)
	same(got[:must(skein.Recv(c, got, before, 0)).Count], odd)
	must(sent.Wait())
}

// One goroutine's probes must not hide a message from another that is blocked in a receive.
func probesBesideReceives(c *skein.Comm) {
	const tags, rounds = 4, 12
	before, after := ring(c)
	shrinks(c, 8*messageLength*tags*rounds/3, func() {
		var wg sync.WaitGroup
		for tag := range tags {
			wg.Go(func() {
				got := make([]float64, messageLength)
				for round := range rounds {
					want := numbered(tag + round)
					sent := must(skein.Isend(c, want, after, tag))
					if tag%2 == 0 {
						equal(must(skein.Probe[float64](c, before, tag)).Count, len(want))
					}
					same(got[:must(receivers[round%2](c, got, before, tag)).Count], want)
					must(sent.Wait())
				}
			})
		}
		wg.Wait()
	})
}

func compressedAfterSplit(c *skein.Comm) {
	const n = messageLength
	reversed := must(c.Split(0, -c.Rank()))
	copied := must(reversed.Dup())
	for _, part := range []*skein.Comm{reversed, copied} {
		before, after := ring(part)
		got := make([]float64, n)
		shrinks(c, 8*n, func() { must(skein.Sendrecv(part, got, before, 0, wave(part.Rank(), n), after, 0, within)) })
		near(got, wave(before, n), tolerance)
		check(part.Close())
	}
}

func TestCompressedMessagesBetweenSimulatedHosts(t *testing.T) {
	ctx := local.WithNetwork(t.Context(), local.Network{BitsPerSecond: 100e6})
	err := skein.RunLocal(ctx, 2, func(c *skein.Comm) error {
		for _, one := range compressedSuite {
			one.body(must(c.Dup()))
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestTheModeSaysWhichMessagesAreCompressed(t *testing.T) {
	const n = messageLength
	ctx := local.WithNetwork(t.Context(), local.Network{RanksPerHost: 2, BitsPerSecond: 100e6})
	for mode, want := range map[skein.Mode][3]bool{skein.Auto: {false, false, true}, skein.Always: {false, true, true}, skein.Off: {}} {
		err := skein.RunLocal(ctx, 4, func(c *skein.Comm) error {
			for distance, compressed := range want { // to itself, within the host, and beyond
				peer, got, start := c.Rank()^distance, make([]float64, n), c.Traffic().Bytes
				must(skein.Sendrecv(c, got, peer, 0, wave(c.Rank(), n), peer, 0, within))
				equal(c.Traffic().Bytes-start < 8*n/2, compressed)
				equal(slices.Equal(got, wave(peer, n)), !compressed)
				near(got, wave(peer, n), tolerance)
			}
			return nil
		}, skein.WithMode(mode))
		if err != nil {
			t.Errorf("mode %v: %v", mode, err)
		}
	}
}
