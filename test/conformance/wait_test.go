package conformance

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/skein-hpc/skein"
)

var waitSuite = suite{
	{"copies of requests", copiesOfRequests},
	{"any and some", anyAndSome},
	{"cancel", cancelling},
	{"deadlines", deadlines},
	{"select", selecting},
}

func is(err, want error) { assert(errors.Is(err, want), "got %v, want %v", err, want) }

func shortly() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), 5*time.Millisecond)
}

func copiesOfRequests(c *skein.Comm) {
	before, after := ring(c)
	var kept []skein.Request
	for round := range 100 { // The later rounds reuse the state of the earlier.
		exact, wild := must(skein.Irecv(c, make([]int32, 2), before, 1)), must(skein.Irecv(c, make([]int32, 200), skein.AnySource, 2))
		short := must(skein.Irecv(c, make([]int32, 1), before, 3))
		check(skein.Send(c, stamped(0, 2), after, 1))
		check(skein.Send(c, stamped(0, round), after, 2))
		is(skein.WaitAll(exact, wild, short, must(skein.Isend(c, stamped(0, 2), after, 3))), skein.ErrTruncated)
		kept = append(kept, exact, wild, short)
	}
	for round := range 100 {
		equal(must(kept[3*round].Wait()), skein.Status{Source: before, Tag: 1, Count: 2})
		equal(must(kept[3*round+1].Wait()), skein.Status{Source: before, Tag: 2, Count: round})
		is(errorOf(kept[3*round+2].Wait()), skein.ErrTruncated)
	}
}

func anyAndSome(c *skein.Comm) {
	before, after := ring(c)
	twin, got := must(c.Dup()), make([]int, 4)
	requests := fill(4, func(i int) skein.Request {
		return must(skein.Irecv([]*skein.Comm{c, twin}[i%2], got[i:i+1], before, i))
	})
	ctx, cancel := shortly()
	defer cancel()
	index, _, err := skein.WaitAny(ctx, requests...)
	is(err, context.DeadlineExceeded)
	equal(index, -1)
	check(c.Barrier())

	sent := make(chan error)
	onceBlocked(func() { sent <- skein.Send(twin, []int{13}, after, 3) })
	index, status, err := skein.WaitAny(c.Context(), requests...)
	check(errors.Join(err, <-sent))
	equal([]any{index, status, got[3]}, []any{3, skein.Status{Source: before, Tag: 3, Count: 1}, 13})
	check(c.Barrier())

	total := []int{1}
	requests = append(requests, must(skein.Iallreduce(c, total, total, skein.Sum)), must(twin.Ibarrier()))
	for i := range 3 {
		check(skein.Send([]*skein.Comm{c, twin}[i%2], []int{10 + i}, after, i))
	}
	var over []int
	for len(over) < 5 {
		over = must(skein.WaitSome(context.Background(), over, requests...))
	}
	slices.Sort(over)
	equal([][]int{over, got, total}, [][]int{{0, 1, 2, 4, 5}, {10, 11, 12, 13}, {c.Size()}})
	index, _, err = skein.WaitAny(ctx, requests...)
	assert(index == -1 && err == nil && must(skein.WaitSome(ctx, nil)) == nil, "with none left, got %d and %v", index, err)
	check(twin.Close())
}

func cancelling(c *skein.Comm) {
	before, after := ring(c)
	for _, n := range []int{1, 100_000} {
		untouched, got := make([]int32, n), make([]int32, n)
		early := must(skein.Irecv(c, untouched, skein.AnySource, 0))
		twin := early
		assert(early.Cancel() && twin.Cancel(), "a receive without a message was not cancelled")
		is(errorOf(early.Wait()), context.Canceled)
		check(c.Barrier())

		late, sent := must(skein.Irecv(c, got, before, 0)), must(skein.Isend(c, stamped(1, n), after, 0))
		assert(!sent.Cancel(), "a send was cancelled")
		must(skein.Sendrecv[int](c, nil, before, 1, nil, after, 1))
		if late.Cancel() { // MPI need not match messages of different tags in order.
			late = must(skein.Irecv(c, got, before, 0))
		}
		equal(must(late.Wait()).Count, n)
		same(got, stamped(1, n))
		same(untouched, make([]int32, n))
		must(sent.Wait())
		check(c.Barrier())
	}
}

func deadlines(c *skein.Comm) {
	before, after := ring(c)
	ctx, cancel := shortly()
	defer cancel()
	got := make([]int32, 3)
	is(errorOf(skein.Recv(c, got, before, 0, skein.Deadline(ctx))), context.DeadlineExceeded)
	_, _, err := skein.RecvAppend(c, got, skein.AnySource, 0, skein.Deadline(ctx))
	is(err, context.DeadlineExceeded)
	refused(skein.Send(c, got, after, 0, skein.Deadline(ctx)), "Send", "Deadline is only for Recv")
	refused(skein.Bcast(c, got, 0, skein.Deadline(ctx)), "Bcast", "Deadline is only for Recv")
	check(c.Barrier())

	sent := fill(2, func(i int) skein.Request { return must(skein.Isend(c, stamped(1, 2+2*i), after, 0)) })
	defer func() { check(skein.WaitAll(sent...)) }()
	ctx, cancel = context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	equal(must(skein.Recv(c, got, before, 0, skein.Deadline(ctx))), skein.Status{Source: before, Count: 2})
	same(got[:2], stamped(1, 2))
	is(errorOf(skein.Recv(c, got, before, 0, skein.Deadline(ctx))), skein.ErrTruncated)
}

func selecting(c *skein.Comm) {
	before, after := ring(c)
	got, total := make([]int32, 100_000), []int{1}
	received, unwanted := must(skein.Irecv(c, got, before, 0)), must(skein.Irecv(c, got[:0], before, 1))
	select {
	case <-received.Done():
		panic("a receive was done before its send")
	case <-unwanted.Done():
		panic("a receive was done without a send")
	case <-time.After(5 * time.Millisecond):
	}
	done := unwanted.Done()
	assert(unwanted.Cancel(), "a receive without a message was not cancelled")
	<-done
	check(c.Barrier())

	sent, summed := must(skein.Isend(c, stamped(c.Rank(), len(got)), after, 0)), must(skein.Iallreduce(c, total, total, skein.Sum))
	for _, r := range []*skein.Request{&sent, &summed, &received, new(skein.Request)} {
		<-r.Done()
	}
	same(got, stamped(before, len(got)))
	equal(total[0], c.Size())
	equal(must(received.Wait()).Count, len(got))
	<-received.Done()
}

func TestWaitingForAnyCanDeadlock(t *testing.T) {
	refused(endsCleanly(t.Context(), t, func(c *skein.Comm) error {
		before, after := ring(c)
		_, _, err := skein.WaitAny(c.Context(), must(skein.Irecv(c, []int{0}, before, 1)), must(skein.Irecv(c, []int{0}, after, 2)))
		return err
	}, skein.WithCheck(true)), "deadlock", "rank 1 waits to receive from rank 2 with tag 2, in skein.WaitAny at wait_test.go:")
}
