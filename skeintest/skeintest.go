// Package skeintest runs a test of parallel code on several numbers of ranks.
//
// The ranks are goroutines, so the test needs no MPI, and "go test -race" finds
// a long buffer that is used while a call still owns it.
package skeintest

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/skein-hpc/skein"
)

// A job is cancelled when 1/reserve of the test binary's remaining time is left, so that a hang can be reported
// before the binary's own timeout.
const reserve = 10

// Run runs test on every rank of one job for each number in ranks, or for 1, 2,
// 3 and 4 if there are none. Each job is a subtest, named as in "ranks=3".
// Each rank's t is a subtest of that, as in "ranks=3/rank=2", so a failure names its
// rank. All of them last until the job is over.
//
// A rank fails the subtest by returning an error, by panicking, or through t.
// That ends the job if the rank stops, as it does in t.Fatal. Checking mode is on
// unless opts turn it off, so a deadlock is a failure that says what each rank waits for.
func Run(t *testing.T, ranks []int, test func(t *testing.T, c *skein.Comm) error, opts ...skein.Option) {
	t.Helper()
	if len(ranks) == 0 {
		ranks = []int{1, 2, 3, 4}
	}
	opts = append([]skein.Option{skein.WithCheck(true)}, opts...)
	for _, n := range ranks {
		t.Run(fmt.Sprint("ranks=", n), func(t *testing.T) {
			t.Helper()
			ctx := t.Context()
			if deadline, ok := t.Deadline(); ok {
				var cancel context.CancelFunc
				ctx, cancel = context.WithDeadline(ctx, deadline.Add(-time.Until(deadline)/reserve))
				defer cancel()
			}
			ranks, finish := subtests(t, n)
			err := skein.RunLocal(ctx, n, func(c *skein.Comm) error { return test(ranks[c.Rank()], c) }, opts...)
			finish()
			if slices.ContainsFunc(ranks, (*testing.T).Skipped) {
				t.SkipNow()
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
}

// subtests starts a subtest for each rank, and holds them open until finish. A rank whose subtest the flags of "go
// test" leave out must still run, and gets t.
func subtests(t *testing.T, n int) (ranks []*testing.T, finish func()) {
	t.Helper()
	var running sync.WaitGroup
	over := make(chan struct{})
	for rank := range n {
		started := make(chan *testing.T, 2)
		running.Go(func() {
			t.Run(fmt.Sprint("rank=", rank), func(t *testing.T) {
				started <- t
				<-over
			})
			started <- t
		})
		ranks = append(ranks, <-started)
	}
	return ranks, func() {
		close(over)
		running.Wait()
	}
}
