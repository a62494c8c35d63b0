package conformance

import (
	"cmp"
	"context"
	"sync"
	"testing"
	"time"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

var closeSuite = suite{
	{"close ends receives", closeEndsReceives},
	{"requests outlive close", requestsOutliveClose},
}

// listen starts goroutines that wait, each in its own way, for messages that never come.
func listen(c *skein.Comm, wg *sync.WaitGroup) {
	before, _ := ring(c)
	irecv := func() skein.Request { return must(skein.Irecv(c, []int{0}, before, 1)) }
	waited, one, other, selected, served := irecv(), irecv(), irecv(), irecv(), irecv()
	never, cancel := context.WithCancel(context.Background())
	for _, wait := range []func() error{
		func() error { return errorOf(skein.Recv(c, []int{0}, skein.AnySource, 1)) },
		func() error { return errorOf(skein.Recv(c, make([]int, 1000), before, 1)) },
		func() error {
			defer cancel()
			return errorOf(skein.Recv(c, []int{0}, before, 1, skein.Deadline(never)))
		},
		func() error { return errorOf(skein.Probe[int](c, before, 1)) },
		func() error { _, _, err := skein.RecvAppend[int](c, nil, before, 1); return err },
		func() error { return errorOf(waited.Wait()) },
		func() error { <-selected.Done(); return errorOf(selected.Wait()) },
		func() error {
			defer served.Cancel()
			_, _, _, err := skein.RecvAppendUntil[int](c, nil, before, 1, &served)
			return err
		},
		func() error {
			defer other.Cancel()
			defer one.Cancel()
			_, _, err := skein.WaitAny(context.Background(), one, other)
			return err
		},
	} {
		launch(wg, wait)
	}
}

// launch starts a goroutine whose wait must end with ErrClosed, and returns once it is blocked.
func launch(wg *sync.WaitGroup, wait func() error) {
	started := make(chan ranktest.Goroutine, 1)
	wg.Go(func() {
		started <- ranktest.ThisGoroutine()
		is(wait(), skein.ErrClosed)
	})
	(<-started).AwaitBlocked()
}

func closeEndsReceives(c *skein.Comm) {
	var wg sync.WaitGroup
	twin := must(c.Dup())
	listen(twin, &wg)
	check(twin.Close())
	wg.Wait()
	equal(must(skein.AllreduceValue(c, 1, skein.Sum)), c.Size())
}

func requestsOutliveClose(c *skein.Comm) {
	before, after := ring(c)
	twin, got := must(c.Dup()), make([]int32, 100_000)
	received, sent := must(skein.Irecv(twin, got, before, 0)), must(skein.Isend(twin, stamped(c.Rank(), len(got)), after, 0))
	check(c.Barrier())
	check(twin.Close())
	check(skein.WaitAll(received, sent))
	same(got, stamped(before, len(got)))
}

func TestTheEndOfTheJobEndsPendingCalls(t *testing.T) {
	job := func(run func(main func(*skein.Comm) error) error) {
		var mu sync.Mutex
		var groups []*sync.WaitGroup
		check(run(func(c *skein.Comm) error {
			wg := new(sync.WaitGroup)
			for _, comm := range []*skein.Comm{c, must(c.Split(0, -c.Rank()))} {
				_, after := ring(comm)
				listen(comm, wg)
				sent := must(skein.Issend(comm, []int{1}, after, 2))
				launch(wg, func() error { return errorOf(sent.Wait()) })
				launch(wg, func() error { return skein.Ssend(comm, []int{1}, after, 2) })
				launch(wg, func() error { // An MPI may buffer it, as Intel's does.
					return cmp.Or(skein.Send(comm, make([]int, 1<<18), after, 2), skein.ErrClosed)
				})
				launch(wg, func() error { return errorOf(skein.Sendrecv(comm, []int{0}, after, 3, make([]int, 1<<18), after, 2)) })
			}
			if twin := must(c.Dup()); c.Rank() == 0 {
				barrier := must(twin.Ibarrier())
				launch(wg, func() error { return errorOf(barrier.Wait()) })
			}
			mu.Lock()
			groups = append(groups, wg)
			mu.Unlock()
			return c.Barrier()
		}))
		for _, wg := range groups {
			wg.Wait()
		}
	}
	if ranktest.IsRank(t) {
		job(func(main func(*skein.Comm) error) error { return skein.Run(t.Context(), main) })
		return
	}
	for _, mode := range []skein.Mode{skein.Auto, skein.Always} {
		job(func(main func(*skein.Comm) error) error {
			return skein.RunLocal(t.Context(), 2, main, skein.WithMode(mode))
		})
	}
	whole := t
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		for _, mode := range []string{"auto", "always"} {
			ranktest.Launch(t, whole, m, testenv.Job{Ranks: 2, Env: []string{"SKEIN_MODE=" + mode}, Limit: 30 * time.Second}).OK(t)
		}
	})
}

func TestTheEndOfTheJobEndsACollective(t *testing.T) {
	var wg sync.WaitGroup
	check(skein.RunLocal(t.Context(), 2, func(c *skein.Comm) error {
		if twin := must(c.Dup()); c.Rank() == 0 {
			launch(&wg, twin.Barrier)
		}
		return c.Barrier()
	}))
	wg.Wait()
}
