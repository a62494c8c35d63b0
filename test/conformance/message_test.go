package conformance

import (
	"errors"
	"runtime"
	"sync"

	"github.com/skein-hpc/skein"
)

var messageSuite = suite{
	{"ring of every length", ringOfEveryLength},
	{"order and wildcards", orderAndWildcards},
	{"unknown length", unknownLength},
	{"synchronous sends", synchronousSends},
	{"requests", requests},
	{"short buffer", shortBuffer},
	{"an empty buffer", emptyBuffer},
	{"no rank", noRank},
	{"sixteen goroutines", sixteenGoroutines},
	{"dropped buffer", droppedBuffer},
}

type particle struct {
	Position [3]float64
	ID       int32
	Alive    bool
}

func ringOfEveryLength(c *skein.Comm) {
	before, after := ring(c)
	for _, n := range []int{0, 1, 1024, 1025, 70_000, 300_001} {
		dst := make([]int32, n+3)
		equal(must(skein.Sendrecv(c, dst, before, 7, stamped(c.Rank(), n), after, 7)), skein.Status{Source: before, Tag: 7, Count: n})
		same(dst, append(stamped(before, n), 0, 0, 0))
	}
	got := make([]particle, 1)
	must(skein.Sendrecv(c, got, before, skein.MaxTag, []particle{{[3]float64{1, 2, 3}, int32(c.Rank()), true}}, after, skein.MaxTag))
	equal(got[0], particle{[3]float64{1, 2, 3}, int32(before), true})
	equal(must(skein.Sendrecv[int](c, nil, before, 0, nil, after, 0)).Count, 0)
}

func orderAndWildcards(c *skein.Comm) {
	const each = 20
	if c.Rank() != 0 {
		for i := range each {
			check(skein.Send(c, stamped(c.Rank(), 1+i%2*5000), 0, i))
		}
		return
	}
	next, got := make([]int, c.Size()), make([]int32, 5001)
	for range each * (c.Size() - 1) {
		s := must(skein.Recv(c, got, skein.AnySource, skein.AnyTag))
		equal(s.Tag, next[s.Source])
		same(got[:s.Count], stamped(s.Source, 1+s.Tag%2*5000))
		next[s.Source]++
	}
}

func unknownLength(c *skein.Comm) {
	before, after := ring(c)
	_, found, err := skein.TryProbe[int32](c, skein.AnySource, skein.AnyTag)
	assert(!found && err == nil, "found a message that nobody sent: %v", err)
	_, _, found, err = skein.TryRecvAppend[int32](c, nil, skein.AnySource, skein.AnyTag)
	assert(!found && err == nil, "received a message that nobody sent: %v", err)
	check(c.Barrier())

	for _, n := range []int{0, 3, 50_000} {
		sent := must(skein.Isend(c, stamped(c.Rank(), n+c.Rank()), after, 4))
		want := skein.Status{Source: before, Tag: 4, Count: n + before}
		equal(must(skein.Probe[int32](c, skein.AnySource, skein.AnyTag)), want)
		status, found, err := skein.TryProbe[byte](c, before, 4)
		assert(found && err == nil && status.Count == 4*want.Count, "probed %v, %v, %v", status, found, err)
		got, status, err := skein.RecvAppend(c, []int32{-1}, skein.AnySource, 4)
		check(err)
		equal(status, want)
		same(got, append([]int32{-1}, stamped(before, n+before)...))
		must(sent.Wait())
	}

	sent := must(skein.Isend(c, []byte{1, 2, 3}, after, 5))
	refused(errorOf(skein.Recv(c, make([]int32, 1), before, 5)), "Recv", "3 bytes", "int32")
	must(sent.Wait())
}

func synchronousSends(c *skein.Comm) {
	before, after := ring(c)
	sent := must(skein.Issend(c, []int{c.Rank()}, after, 0))
	must(skein.Probe[int](c, before, 0))
	check(c.Barrier()) // Every message has now arrived and been probed, and none received.
	_, over, err := sent.Test()
	assert(!over && err == nil, "a synchronous send was over before its receive: %v", err)
	check(c.Barrier())
	got, _, found, err := skein.RecvAppendUntil[int](c, nil, before, 0, &sent)
	assert(found && err == nil && got[0] == before, "received %v: %v", got, err)
	_, _, found, err = skein.RecvAppendUntil[int](c, nil, before, 0, &sent)
	assert(!found && err == nil, "received a second message: %v", err)

	received := must(skein.Irecv(c, got, before, 1))
	check(skein.Ssend(c, []int{-c.Rank()}, after, 1))
	check(skein.WaitAll(sent, received))
	equal(got[0], -before)
}

func requests(c *skein.Comm) {
	before, after := ring(c)
	got := make([]int32, 100_000)
	r := must(skein.Irecv(c, got, skein.AnySource, skein.AnyTag))
	stale := r
	_, over, _ := r.Test()
	assert(!over, "a receive was over before its send")
	check(c.Barrier())
	sent := must(skein.Isend(c, stamped(c.Rank(), 99_000), after, 9))
	for !over {
		_, over, _ = r.Test()
	}
	equal(must(r.Wait()), skein.Status{Source: before, Tag: 9, Count: 99_000})
	same(got[:99_000], stamped(before, 99_000))
	must(sent.Wait())

	// A copy of a finished request must not wait for the one that reuses its state.
	next := must(skein.Irecv(c, got, before, 1))
	check(skein.WaitAll(stale, skein.Request{}))
	check(skein.WaitAll(must(skein.Isend(c, got[:0], after, 1)), next))
}

func shortBuffer(c *skein.Comm) {
	before, after := ring(c)
	for _, n := range []int{10, 100_000} {
		for _, blocking := range []bool{true, false} {
			sent := must(skein.Isend(c, stamped(1, n), after, 0))
			got := make([]int32, n)
			var err error
			if blocking {
				_, err = skein.Recv(c, got[:n/2], before, 0)
			} else {
				err = skein.WaitAll(must(skein.Irecv(c, got[:n/2], before, 0)))
			}
			assert(errors.Is(err, skein.ErrTruncated), "got %v", err)
			refused(err, "too short")
			same(got[n/2:], make([]int32, n/2))
			must(sent.Wait())
		}
	}
}

func emptyBuffer(c *skein.Comm) {
	before, after := ring(c)
	for _, n := range []int{0, 1, 2, 3000, 1 << 22} {
		for _, receive := range []func() error{
			func() error { return errorOf(skein.Recv[byte](c, nil, before, 0)) },
			func() error { return skein.WaitAll(must(skein.Irecv[byte](c, nil, before, 0))) },
		} {
			sent := must(skein.Isend(c, make([]byte, n), after, 0))
			err := receive()
			assert(n == 0 && err == nil || n > 0 && errors.Is(err, skein.ErrTruncated), "%d bytes: got %v", n, err)
			must(sent.Wait())
		}
	}
}

func noRank(c *skein.Comm) {
	grid := must(skein.NewGrid(c, []int{0}, nil))
	from, to, err := grid.Shift(0, 1)
	check(err)
	got := []int{-1}
	equal(must(skein.Sendrecv(c, got, from, 0, []int{c.Rank()}, to, 0)).Source, from)
	equal(got[0], c.Rank()-1)

	check(skein.Send(c, got, skein.NoRank, 0))
	r := must(skein.Irecv(c, got, skein.NoRank, 0))
	equal(must(r.Wait()), must(skein.Recv(c, got, skein.NoRank, 0)))
}

func sixteenGoroutines(c *skein.Comm) {
	before, after := ring(c)
	var wg sync.WaitGroup
	for tag := range 16 {
		wg.Go(func() {
			for round := range 4 {
				n := 1 + round%2*3000
				got := make([]int32, n)
				must(skein.Sendrecv(c, got, before, tag, stamped(16*round+tag, n), after, tag))
				same(got, stamped(16*round+tag, n))
			}
		})
	}
	wg.Wait()
}

func droppedBuffer(c *skein.Comm) {
	const n = 2 << 20
	if c.Rank() >= 2 {
		return
	}
	peer := min(1-c.Rank(), c.Size()-1)
	sent := must(skein.Isend(c, stamped(c.Rank(), n), peer, 0))
	runtime.GC()
	got := stamped(99, n) // would take the memory, had it been freed
	must(skein.Recv(c, got, peer, 0))
	same(got, stamped(peer, n))
	must(sent.Wait())
}
