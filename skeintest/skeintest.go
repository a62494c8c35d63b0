// Package skeintest runs a test of parallel code on several numbers of ranks.
//
// The ranks are goroutines, so the test needs no MPI, and "go test -race" finds
// a long buffer that is used while a call still owns it.
package skeintest

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/skein-hpc/skein"
)

// reserve is the share of the time left to the test binary that is kept for
// reporting a job that hangs.
const reserve = 10

// Run runs test on every rank of one job for each number in ranks, or for 1, 2,
// 3 and 4 if there are none. Each job is a subtest, named as in "ranks=3".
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
			err := skein.RunLocal(ctx, n, func(c *skein.Comm) error { return test(t, c) }, opts...)
			if err != nil && !t.Skipped() {
				t.Error(err)
			}
		})
	}
}
