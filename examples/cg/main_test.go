package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func write(t *testing.T, symmetry, body string) string {
	path := filepath.Join(t.TempDir(), "a.mtx")
	if err := os.WriteFile(path, []byte("%%MatrixMarket matrix coordinate real "+symmetry+"\n"+body), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func output(ctx context.Context, ranks int, path string) (string, error) {
	var out strings.Builder
	err := skein.RunLocal(ctx, ranks, func(c *skein.Comm) error { return run(c, path, &out) })
	return out.String(), err
}

// solved gives what one rank prints, having checked that it found the solution.
func solved(t *testing.T, path string) string {
	out, err := output(t.Context(), 1, path)
	var iterations int
	var residual float64
	if n, _ := fmt.Sscanf(out, "iterations: %d\nresidual: %g\n", &iterations, &residual); n != 2 || !(residual < 2*tolerance) {
		t.Fatalf("got %q, %v", out, err)
	}
	return out
}

func TestEverywhere(t *testing.T) {
	body := []byte("40 40 79\n1 1 2\n")
	for i := 2; i <= 40; i++ {
		body = fmt.Appendf(body, "%d %d %g\n%d %d -0.9\n", i, i, 2+float64(i)/7, i, i-1)
	}
	path := write(t, "symmetric", string(body))
	want := solved(t, path)
	ranktest.Everywhere(t, []int{2, 3}, []ranktest.Case{{Name: "Tridiagonal", Run: func(c *skein.Comm) error {
		var out strings.Builder
		err := run(c, path, &out)
		if err == nil && c.Rank() == 0 && out.String() != want {
			return fmt.Errorf("got\n%swant\n%s", &out, want)
		}
		return err
	}}})
}

func TestStiffnessMatrices(t *testing.T) {
	for name, ranks := range map[string]int{"LFAT5": 16, "bcsstk13": 3} {
		if testing.Short() && name == "bcsstk13" {
			continue
		}
		path := testenv.Data(t, "graphs/"+name+".mtx")
		if got, err := output(t.Context(), ranks, path); got != solved(t, path) {
			t.Errorf("%s on %d ranks differs from one rank: %q, %v", name, ranks, got, err)
		}
	}
}

func TestRepeatedEntriesAddUp(t *testing.T) {
	whole := solved(t, write(t, "symmetric", "2 2 3\n1 1 4\n2 1 1\n2 2 3\n"))
	if parts := solved(t, write(t, "general", "2 2 5\n2 2 3\n1 1 1\n2 1 1\n1 2 1\n1 1 3\n")); parts != whole {
		t.Errorf("got\n%swant\n%s", parts, whole)
	}
}

func TestUnsuitableMatrices(t *testing.T) {
	for body, want := range map[string]string{
		"1 2 1\n1 1 1\n":                        "must be square",
		"2000000000 2000000000 1\n1 1 1\n":      "only 1 entries",
		"2 2 2\n1 1 1\n2 2 nan\n":               "entry (2, 2) is NaN",
		"2 2 2\n1 1 1\n2 2 -1\n":                "diagonal entry 2 is -1",
		"2 2 3\n1 1 1\n2 2 1\n2 1 5\n":          "not symmetric",
		"2 2 4\n1 1 1\n2 2 2\n2 1 5\n1 2 5\n":   "not positive definite",
		"2 2 4\n1 1 1\n2 2 1\n2 1 -1\n1 2 -1\n": "not positive definite",
	} {
		if out, err := output(t.Context(), 3, write(t, "general", body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %q, %v; want an error with %q", body, out, err, want)
		}
	}
}
