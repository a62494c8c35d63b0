package main

import (
	"fmt"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func write(t *testing.T, values []float64) string {
	path := filepath.Join(t.TempDir(), "values.f64")
	if err := os.WriteFile(path, memory.Bytes(values), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// output is what every rank count prints.
func output(t *testing.T, values []float64) string {
	path, first := write(t, values), ""
	for _, ranks := range []int{1, 2, 3, 7} {
		var out strings.Builder
		if err := skein.RunLocal(t.Context(), ranks, func(c *skein.Comm) error { return run(c, path, &out) }); err != nil {
			t.Fatal(err)
		}
		if ranks == 1 {
			first = out.String()
		}
		if out.String() != first {
			t.Errorf("one rank printed\n%sand %d printed\n%s", first, ranks, &out)
		}
	}
	return first
}

func TestEverywhere(t *testing.T) {
	path := write(t, []float64{1e16, 1, -1e16, 1, 1})
	ranktest.Everywhere(t, []int{2, 3}, []ranktest.Case{{Name: "Cancellation", Run: func(c *skein.Comm) error {
		var out strings.Builder
		err := run(c, path, &out)
		if want := "sum: 3\nmean: 0.59999999999999998\nstddev: 7071067811865475\n"; err == nil && c.Rank() == 0 && out.String() != want {
			return fmt.Errorf("got\n%swant\n%s", &out, want)
		}
		return err
	}}})
}

func TestEndsOfTheRange(t *testing.T) {
	const huge = 0x1p1023
	for _, c := range []struct {
		values            []float64
		sum, mean, stddev float64
	}{
		{[]float64{huge, huge, huge}, math.Inf(1), huge, 0},
		{[]float64{huge, -huge, 0}, 0, 0, huge},
		{[]float64{5e-324, 1e-323, 1.5e-323}, 3e-323, 1e-323, 5e-324},
		{[]float64{0.1, 0.1, 0.1}, 0.30000000000000004, 0.1, 0},
		{[]float64{1, math.NaN()}, math.NaN(), math.NaN(), math.NaN()},
		{[]float64{7}, 7, 7, math.NaN()},
	} {
		if got, want := output(t, c.values), fmt.Sprintf("sum: %.17g\nmean: %.17g\nstddev: %.17g\n", c.sum, c.mean, c.stddev); got != want {
			t.Errorf("%v: got\n%swant\n%s", c.values, got, want)
		}
	}
}

// trueMoments works in arbitrary precision.
func trueMoments(values []float64) (mean, stddev float64) {
	wide := func(v float64) *big.Float { return big.NewFloat(v).SetPrec(500) }
	m, squares, n := wide(0), wide(0), float64(len(values))
	for _, v := range values {
		m.Add(m, wide(v))
	}
	m.Quo(m, wide(n))
	for _, v := range values {
		d := wide(0).Sub(wide(v), m)
		squares.Add(squares, d.Mul(d, d))
	}
	mean, _ = m.Float64()
	stddev, _ = squares.Sqrt(squares.Quo(squares, wide(n-1))).Float64()
	return mean, stddev
}

func TestNISTCertifiedValues(t *testing.T) {
	for name, digits := range testenv.NISTDigits {
		t.Run(name, func(t *testing.T) {
			values, wantMean, wantStddev := testenv.NIST(t, name)
			var sum, mean, stddev float64
			if _, err := fmt.Sscanf(output(t, values), "sum: %g\nmean: %g\nstddev: %g\n", &sum, &mean, &stddev); err != nil {
				t.Fatal(err)
			}
			agree := func(a, b float64) float64 { return -math.Log10(math.Abs(a/b - 1)) }
			if agree(mean, wantMean) < 15 || agree(stddev, wantStddev) < digits {
				t.Errorf("got %v and %v, certified %v and %v", mean, stddev, wantMean, wantStddev)
			}
			if m, s := trueMoments(values); mean != m || math.Nextafter(stddev, s) != s {
				t.Errorf("got %v and %v, and the float64 data have %v and %v", mean, stddev, m, s)
			}
			t.Logf("digits: %.1f and %.1f", agree(mean, wantMean), agree(stddev, wantStddev))
		})
	}
}

func TestEmptyFile(t *testing.T) {
	path := write(t, nil)
	err := skein.RunLocal(t.Context(), 3, func(c *skein.Comm) error { return run(c, path, nil) })
	if err == nil || !strings.Contains(err.Error(), "holds no values") {
		t.Errorf("got %v", err)
	}
}
