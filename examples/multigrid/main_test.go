package main

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/examples/internal/selfexec"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
	"github.com/skein-hpc/skein/skeintest"
)

// The checksum of 23 × 18 × 13 cells after 3 cycles.
const checksum = "checksum: 9e7ca7605e8ba355\n"

var uneven = [3]int{23, 18, 13}

func solve(t *testing.T, ranks int, p problem) string {
	t.Helper()
	var out strings.Builder
	skeintest.Run(t, []int{ranks}, func(_ *testing.T, c *skein.Comm) error { return p.run(c, &out) })
	return out.String()
}

func measure(t *testing.T, size [3]int, cycles int) (residual, worst float64) {
	t.Helper()
	out := solve(t, 2, problem{size: size, cycles: cycles})
	if _, err := fmt.Sscanf(out, "checksum: %s\nresidual: %g\nerror: %g\n", new(string), &residual, &worst); err != nil {
		t.Fatalf("%v in:\n%s", err, out)
	}
	return residual, worst
}

func TestOutputIsTheSameOnAnyRankCount(t *testing.T) {
	for _, size := range [][3]int{uneven, {1, 1, 1}, {5, 2, 3}, {40, 1, 6}} {
		p := problem{size: size, cycles: 3}
		want := solve(t, 1, p)
		if size == uneven && !strings.HasPrefix(want, checksum) {
			t.Errorf("one rank printed:\n%s", want)
		}
		for _, ranks := range []int{2, 3, 7, 12} {
			if got := solve(t, ranks, p); got != want {
				t.Errorf("size %v on %d ranks printed:\n%swant:\n%s", size, ranks, got, want)
			}
		}
	}
}

func TestRestartOnOtherRanks(t *testing.T) {
	file := filepath.Join(t.TempDir(), "u.npy")
	solve(t, 4, problem{size: uneven, cycles: 1, save: file})
	solve(t, 1, problem{size: uneven, cycles: 1, load: file, save: file})
	if out := solve(t, 5, problem{size: uneven, cycles: 1, load: file}); !strings.HasPrefix(out, checksum) {
		t.Errorf("the last run printed:\n%s", out)
	}
}

func TestEachCycleCutsTheResidualByThree(t *testing.T) {
	const cycles = 8
	for _, size := range [][3]int{{32, 32, 32}, {33, 17, 9}, uneven, {200, 3, 1}} {
		if residual, _ := measure(t, size, cycles); !(residual < math.Pow(3, -cycles)) {
			t.Errorf("size %v leaves a residual of %g", size, residual)
		}
	}
}

func TestErrorIsOfSecondOrder(t *testing.T) {
	_, coarse := measure(t, [3]int{16, 12, 14}, 8)
	_, fine := measure(t, [3]int{32, 24, 28}, 8)
	if !(math.Abs(coarse/fine-4) < 0.3 && fine < 1e-2) {
		t.Errorf("the errors are %g and %g", coarse, fine)
	}
}

func TestMain(m *testing.M) { selfexec.Main(m, main) }

func TestProgram(t *testing.T) {
	dir := t.TempDir()
	program, file := selfexec.Path(t), filepath.Join(dir, "u.npy")
	testenv.Run(t, testenv.Job{}, program, "-size", "23,18,13", "-cycles", "1", "-save", file).OK(t)

	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		next := filepath.Join(t.TempDir(), "next.npy")
		m.Run(t, testenv.Job{Ranks: 3}, program, "-size", "23,18,13", "-cycles", "1", "-load", file, "-save", next).OK(t)
		if out := m.Run(t, testenv.Job{Ranks: 2}, program, "-size", "23,18,13", "-cycles", "1", "-load", next).OK(t).Stdout; strings.Count(out, checksum) != 1 {
			t.Errorf("the last run printed:\n%s", out)
		}
	})

	for want, args := range map[string][]string{
		"three numbers":         {"-size", "8,8"},
		"positive whole":        {"-size", "8,0,8"},
		"-cycles is -1":         {"-cycles", "-1"},
		"unexpected argument":   {"8,8,8"},
		"GiB, and the machine":  {"-size", "100000,100000,100000"},
		"shape is (13, 18, 23)": {"-size", "8,8,8", "-load", file},
		"no such file":          {"-size", "8,8,8", "-save", filepath.Join(dir, "absent", "u.npy")},
	} {
		if r := testenv.Run(t, testenv.Job{Env: []string{"SKEIN_RANKS=2"}}, program, args...); r.Status == 0 || !strings.Contains(r.Stderr, want) {
			t.Errorf("%v gave status %d and %q", args, r.Status, r.Stderr)
		}
	}
}
