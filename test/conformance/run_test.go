package conformance

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
)

// endsCleanly runs a job that must fail, and leave no goroutine.
func endsCleanly(ctx context.Context, t *testing.T, main func(*skein.Comm) error, opts ...skein.Option) error {
	t.Helper()
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	before := runtime.NumGoroutine()
	err := skein.RunLocal(ctx, 4, main, opts...)
	for runtime.NumGoroutine() > before {
		if ctx.Err() == context.DeadlineExceeded {
			t.Fatalf("%d goroutines are left", runtime.NumGoroutine()-before)
		}
		time.Sleep(time.Millisecond)
	}
	if err == nil || errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("the job ended with %v", err)
	}
	return err
}

// block waits, in a different way on each rank, for what never comes.
func block(c *skein.Comm) error {
	switch c.Rank() {
	case 0:
		return errorOf(skein.Recv(c, []int{0}, 1, 5))
	case 2:
		return skein.Ssend(c, []int{0}, 1, 6)
	case 3:
		return skein.WaitAll(must(skein.Iallreduce(c, []int{0}, []int{0}, skein.Sum)))
	}
	return errorOf(skein.Probe[int](c, skein.AnySource, 7))
}

func TestOneFailedRankEndsTheJob(t *testing.T) {
	for want, fail := range map[string]func() error{
		"EOF":               func() error { return io.EOF },
		"panic: boom":       func() error { panic("boom") },
		"without returning": func() error { runtime.Goexit(); return nil },
		"it returned while": func() error { return nil },
	} {
		err := endsCleanly(t.Context(), t, func(c *skein.Comm) error {
			if c.Rank() == 1 {
				return fail()
			}
			defer func() { <-c.Context().Done() }()
			return block(c)
		})
		refused(err, "rank 1: ", want)
		if blamed, ok := errors.AsType[*skein.RankError](err); !ok || blamed.Rank != 1 || errors.Is(err, io.EOF) != (want == "EOF") {
			t.Errorf("got %v", err)
		}
	}
}

func TestCancellingEndsTheJob(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var blocked atomic.Int32
	main := func(c *skein.Comm) error {
		onceBlocked(func() {
			if int(blocked.Add(1)) == c.Size() {
				cancel()
			}
		})
		return block(c)
	}
	if err := endsCleanly(ctx, t, main); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestDeadlockIsReported(t *testing.T) {
	t.Setenv("SKEIN_CHECK", "1")
	refused(endsCleanly(t.Context(), t, block), "deadlock",
		"rank 0 waits to receive from rank 1 with tag 5", "rank 1 waits to receive from any rank with tag 7",
		"rank 2 waits to send to rank 1 with tag 6", "rank 3 waits in a collective for rank 0")
}

func TestASlowHelperGoroutineIsNoDeadlock(t *testing.T) {
	err := skein.RunLocal(t.Context(), 2, func(c *skein.Comm) error {
		var wg sync.WaitGroup
		defer wg.Wait()
		wg.Go(func() {
			time.Sleep(500 * time.Millisecond) // The deadlock detector looks several times meanwhile.
			check(skein.Send(c, []int{1}, 1-c.Rank(), 0))
		})
		return errorOf(skein.Recv(c, []int{0}, 1-c.Rank(), 0))
	}, skein.WithCheck(true))
	if err != nil {
		t.Error(err)
	}
}

func TestRunTakesItsSettings(t *testing.T) {
	var ranks atomic.Int32
	count := func(*skein.Comm) error { ranks.Add(1); return nil }
	t.Setenv("SKEIN_RANKS", "5")
	if err := skein.Run(t.Context(), count); err != nil || ranks.Load() != 5 {
		t.Errorf("%d ranks ran: %v", ranks.Load(), err)
	}
	refused(skein.RunLocal(t.Context(), 0, count), "rank count 0")
	refused(skein.Run(t.Context(), count, skein.WithMode(7)), "mode 7")
	refused(skein.Run(t.Context(), count, skein.WithLevel(codec.Level(9))), "level 9")
	t.Setenv("SKEIN_RANKS", "many")
	refused(skein.Run(t.Context(), count), "SKEIN_RANKS", "many")
}

func TestConcurrentCollectivesAreRefused(t *testing.T) {
	check(skein.RunLocal(t.Context(), 2, func(c *skein.Comm) error {
		return skein.ScanFunc(c, []int{0}, []int{0}, func(_, _ []int) { refused(c.Barrier(), "another goroutine") })
	}))
}

func TestThousandsOfRanks(t *testing.T) {
	check(skein.RunLocal(t.Context(), 4096, func(c *skein.Comm) error {
		equal(must(skein.AllreduceValue(c, c.Rank(), skein.Sum)), 4096*4095/2)
		return nil
	}))
}

func TestADeferredCloseDoesNotHoldAFailedRank(t *testing.T) {
	refused(endsCleanly(t.Context(), t, func(c *skein.Comm) error {
		twin := must(c.Dup())
		defer twin.Close()
		defer must(skein.NewWindow(c, []int{0})).Close()
		if c.Rank() != 1 {
			return c.Barrier()
		}
		must(skein.Iallreduce(twin, []int{0}, []int{0}, skein.Sum))
		return io.EOF
	}), "rank 1: EOF")
}

func TestTheRankAtFaultIsNamed(t *testing.T) {
	for range 20 {
		err := endsCleanly(t.Context(), t, func(c *skein.Comm) error {
			return skein.Bcast(must(c.Split(0, -c.Rank())), []int{0}, []int{0, 0, 9, 0}[c.Rank()])
		})
		if blamed, _ := errors.AsType[*skein.RankError](err); blamed.Rank != 2 {
			t.Fatalf("got %v", err)
		}
	}
}

func TestWaitingForAnyRankWhenAllHaveReturned(t *testing.T) {
	refused(endsCleanly(t.Context(), t, func(c *skein.Comm) error {
		if c.Rank() != 1 {
			return nil
		}
		return block(c)
	}), "rank 1 waits to receive from any rank")
}

func TestCheckingModeFindsSendsThatRelyOnBuffering(t *testing.T) {
	refused(endsCleanly(t.Context(), t, func(c *skein.Comm) error {
		before, after := ring(c)
		return cmp.Or(skein.Send(c, make([]float64, 512), after, 0), errorOf(skein.Recv(c, make([]float64, 512), before, 0)))
	}, skein.WithCheck(true)), "deadlock", "waits to send")
}

func TestACombineThatExitsIsAnError(t *testing.T) {
	refused(endsCleanly(t.Context(), t, func(c *skein.Comm) error {
		return skein.WaitAll(must(skein.IallreduceFunc(c, []int{0}, []int{0}, func(_, _ []int) { runtime.Goexit() })))
	}), "without returning")
}
