package skeintest_test

import (
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
	"github.com/skein-hpc/skein/skeintest"
)

func TestRunsEveryRankOfEveryCount(t *testing.T) {
	var ranks atomic.Int32
	skeintest.Run(t, nil, func(_ *testing.T, c *skein.Comm) error {
		ranks.Add(1)
		return c.Barrier()
	})
	if ranks.Load() != 1+2+3+4 {
		t.Errorf("%d ranks ran", ranks.Load())
	}
}

func TestFailuresReachTheTest(t *testing.T) {
	const variable = "SKEIN_TEST_FAILING"
	if os.Getenv(variable) != "" {
		skeintest.Run(t, []int{1, 2, 3}, func(t *testing.T, c *skein.Comm) error {
			if c.Rank() == 2 {
				t.Fatal("gave up")
			}
			return skein.Ssend(c, []int{1}, []int{skein.NoRank, 0, 0}[c.Size()-1], 0)
		})
		return
	}
	got := testenv.Run(t, testenv.Job{Env: []string{variable + "=1"}}, os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	for _, want := range []string{"PASS: " + t.Name() + "/ranks=1", "FAIL: " + t.Name() + "/ranks=2", "deadlock", "gave up", "rank 2",
		"FAIL: " + t.Name() + "/ranks=3/rank=2", "PASS: " + t.Name() + "/ranks=3/rank=1"} {
		if got.Status == 0 || !strings.Contains(got.Stdout, want) {
			t.Fatalf("want a failure with %q, got status %d\n%s", want, got.Status, got.Output())
		}
	}
}
