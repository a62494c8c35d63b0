package main

import (
	"context"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/examples/internal/selfexec"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

const limit = 1e-5

func cloud(count int, next func(*rand.Rand) point) (coordinates []float64) {
	random := rand.New(rand.NewPCG(5, 6))
	for range count {
		p := next(random)
		coordinates = append(coordinates, p[:]...)
	}
	return coordinates
}

func uniform(r *rand.Rand) point { return point{r.Float64(), r.Float64(), r.Float64()} }

// clustered is five clumps of very different sizes, with heavy tails.
func clustered(r *rand.Rand) point {
	clump := float64(r.IntN(5))
	scale := math.Pow(3, -clump) / 10 / math.Sqrt(r.Float64())
	return point{clump + scale*r.NormFloat64(), clump*clump/4 + scale*r.NormFloat64(), scale * r.NormFloat64()}
}

// relativeError solves on each number of ranks, and returns the last error.
func relativeError(t *testing.T, coordinates []float64, counts ...int) (e float64) {
	t.Helper()
	p, err := newProblem(coordinates)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	for _, ranks := range counts {
		err := skein.RunLocal(ctx, ranks, func(c *skein.Comm) error {
			r, err := p.solve(c)
			if c.Rank() == 0 {
				e = r.relativeError
			}
			return err
		})
		if err != nil || !(e <= limit) {
			t.Errorf("%d ranks: relative error %g, %v", ranks, e, err)
		}
	}
	return e
}

func TestAnyNumberOfRanks(t *testing.T) {
	for name, next := range map[string]func(*rand.Rand) point{"uniform": uniform, "clustered": clustered} {
		t.Run(name, func(t *testing.T) {
			if e := relativeError(t, cloud(1600, next), 1, 2, 3, 5, 8); e < 1e-13 {
				t.Errorf("the error is %g, so nothing was approximated", e)
			}
		})
	}
}

func TestDegenerateClouds(t *testing.T) {
	for name, coordinates := range map[string][]float64{
		"one point":  cloud(1, uniform),
		"one leaf":   cloud(50, uniform),
		"a line":     cloud(1000, func(r *rand.Rand) point { return point{1e6 + r.Float64(), 5, 5} }),
		"a plane":    cloud(1000, func(r *rand.Rand) point { return point{1e-9 * r.Float64(), 0, 1e-9 * r.Float64()} }),
		"few places": cloud(1000, func(r *rand.Rand) point { return point{float64(r.IntN(3)), 0, 0} }),
	} {
		t.Run(name, func(t *testing.T) { relativeError(t, coordinates, 5) })
	}
}

func TestAtoms(t *testing.T) {
	atoms := 32_000
	if testing.Short() {
		atoms = 2000
	}
	coordinates, err := read(testenv.Data(t, "fields/md_pos.f64"), atoms)
	if err != nil {
		t.Fatal(err)
	}
	relativeError(t, coordinates, 3)
}

func write(t *testing.T, coordinates []float64) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "points.f64")
	if err := os.WriteFile(path, memory.Bytes(coordinates), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestBadFiles(t *testing.T) {
	for text, coordinates := range map[string][]float64{
		"holds no values":                 nil,
		"4 coordinates are not":           {1, 2, 3, 4},
		"point 1 has the coordinate +Inf": {1, 2, 3, 4, math.Inf(1), 6},
	} {
		if err := run(write(t, coordinates), 0); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want an error with %q", err, text)
		}
	}
}

func TestMain(m *testing.M) { selfexec.Main(m, main) }

func TestCommandUnderMPI(t *testing.T) {
	program, input := selfexec.Path(t), write(t, cloud(2000, clustered))
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		output := m.Run(t, testenv.Job{Ranks: 3}, program, input).OK(t).Stdout
		match := regexp.MustCompile(`ranks: 3\n.*\nrelative error: (\S+)\n$`).FindStringSubmatch(output)
		if match == nil {
			t.Fatalf("unexpected output:\n%s", output)
		}
		if e, err := strconv.ParseFloat(match[1], 64); err != nil || !(e <= limit) {
			t.Errorf("the relative error is %s", match[1])
		}
	})
}
