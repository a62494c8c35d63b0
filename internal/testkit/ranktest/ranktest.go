// Package ranktest runs one suite on goroutine ranks and under each MPI.
package ranktest

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
	"github.com/skein-hpc/skein/skeintest"
)

const (
	childVar = "SKEIN_TEST_RANK_OF"
	passed   = "ranktest: all cases passed"
)

// Case is one test, which every rank runs.
type Case struct {
	Name string
	Run  func(*skein.Comm) error
}

// Everywhere runs the cases on each number of ranks, on every back end. It
// launches the test binary again for that, so a test function calls it only once.
func Everywhere(t *testing.T, ranks []int, cases []Case, opts ...skein.Option) {
	t.Helper()
	if IsRank(t) {
		if err := skein.Run(context.Background(), func(c *skein.Comm) error { return runAll(c, cases) }, opts...); err != nil {
			t.Fatal(err)
		}
		fmt.Println(passed)
		return
	}
	t.Run("goroutines", func(t *testing.T) {
		for _, one := range cases {
			t.Run(one.Name, func(t *testing.T) {
				skeintest.Run(t, ranks, func(_ *testing.T, c *skein.Comm) error { return one.Run(c) },
					append([]skein.Option{skein.WithCheck(false)}, opts...)...)
			})
		}
	})
	testenv.EachMPI(t, func(mt *testing.T, m testenv.MPI) {
		for _, n := range ranks {
			mt.Run(fmt.Sprint("ranks=", n), func(rt *testing.T) {
				out := Launch(rt, t, m, testenv.Job{Ranks: n}).OK(rt).Output()
				if strings.Count(out, passed) != n {
					rt.Fatalf("not all %d ranks ran the cases:\n%s", n, out)
				}
			})
		}
	})
}

// Launch starts the test binary as the ranks of an MPI job, and runs the
// top-level test whole there. In those processes [IsRank] is true for that
// test.
func Launch(tb testing.TB, whole *testing.T, m testenv.MPI, job testenv.Job) testenv.Result {
	tb.Helper()
	self, err := os.Executable()
	if err != nil {
		tb.Fatal(err)
	}
	job.Env = append(job.Env, childVar+"="+whole.Name())
	return m.Run(tb, job, self, "-test.run=^"+strings.ReplaceAll(regexp.QuoteMeta(whole.Name()), "/", "$/^")+"$")
}

// IsRank reports whether this process is a rank that [Launch] started for t.
func IsRank(t *testing.T) bool {
	t.Helper()
	return os.Getenv(childVar) == t.Name()
}

// runAll gives each case a communicator of its own, as it has on goroutine ranks.
func runAll(world *skein.Comm, cases []Case) error {
	for _, one := range cases {
		c, err := world.Dup()
		if err == nil {
			err = one.Run(c)
		}
		if err == nil {
			err = c.Close()
		}
		if err != nil {
			return fmt.Errorf("%s: %w", one.Name, err)
		}
	}
	return nil
}
