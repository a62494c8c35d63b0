// Command nbody computes the potential of random charges at given points, for
// the kernel 1/r, with a hierarchical matrix, and checks a sample of the result
// against direct summation.
//
//	nbody [-points N] FILE.f64
//
// The file holds x, y, z triples. Points that coincide do not act on each other.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"time"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/data/datafile"
	"github.com/skein-hpc/skein/tree"
)

const (
	separation = 0.5
	samples    = 1000
)

func main() {
	limit := flag.Int("points", 0, "use only the first `N` points; 0 means all")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: nbody [-points N] FILE.f64")
		flag.PrintDefaults()
	}
	if flag.Parse(); flag.NArg() != 1 || *limit < 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(flag.Arg(0), *limit); err != nil {
		fmt.Fprintln(os.Stderr, "nbody:", err)
		os.Exit(1)
	}
}

func run(path string, limit int) error {
	coordinates, err := read(path, limit)
	if err != nil {
		return err
	}
	p, err := newProblem(coordinates)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return skein.Run(context.Background(), func(c *skein.Comm) error {
		r, err := p.solve(c)
		if err == nil && c.Rank() == 0 {
			fmt.Printf("points: %d, cells: %d, ranks: %d\n", len(p.points), len(p.geometry.Children), c.Size())
			fmt.Printf("bases: %.2f s, product: %.2f s\n", r.bases.Seconds(), r.product.Seconds())
			fmt.Printf("relative error: %.2e\n", r.relativeError)
		}
		return err
	})
}

func read(path string, limit int) ([]float64, error) {
	array, err := datafile.Read(path, 0)
	if err != nil {
		return nil, err
	}
	coordinates := array.Widened()
	if limit > 0 && limit <= len(coordinates)/3 {
		coordinates = coordinates[:3*limit]
	}
	return coordinates, nil
}

type point [3]float64

func kernel(a, b *point) float64 {
	x, y, z := a[0]-b[0], a[1]-b[1], a[2]-b[2]
	if squared := x*x + y*y + z*z; squared > 0 {
		return 1 / math.Sqrt(squared)
	}
	return 0
}

// problem is the input, which all ranks have.
type problem struct {
	points   []point
	charges  []float64
	geometry *tree.Geometry
}

func newProblem(coordinates []float64) (*problem, error) {
	geometry, err := tree.FromPoints(coordinates, tree.Clustering{LeafSize: 96, Separation: separation})
	if err != nil {
		return nil, err
	}
	p := &problem{geometry: geometry}
	random := rand.New(rand.NewPCG(1, 2))
	for ; len(coordinates) > 0; coordinates = coordinates[3:] {
		p.points = append(p.points, point(coordinates))
		// Mixed signs cancel, so the error cannot hide behind a large total charge.
		p.charges = append(p.charges, 2*random.Float64()-1)
	}
	return p, nil
}

type result struct {
	bases, product time.Duration
	relativeError  float64
}

func (p *problem) solve(c *skein.Comm) (r result, err error) {
	start := time.Now()
	t, err := tree.New(c, p.geometry.Cells)
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, t.Close()) }()
	m, err := newMatrix(t, p)
	if err != nil {
		return r, err
	}
	r.bases, start = time.Since(start), time.Now()
	potentials, err := m.multiply(p.charges)
	if err != nil {
		return r, err
	}
	r.product = time.Since(start)
	r.relativeError, err = p.compare(c, potentials)
	return r, err
}

// compare gives the relative error, in the 2-norm, over a random sample of
// points. Each rank passes the potentials of the points that it leads.
func (p *problem) compare(c *skein.Comm, potentials map[int]float64) (float64, error) {
	sample := rand.New(rand.NewPCG(3, 4)).Perm(len(p.points))
	sample = sample[:min(samples, len(sample))]
	var wrong, whole, checked float64
	for _, i := range sample {
		got, mine := potentials[i]
		if !mine {
			continue
		}
		want := 0.0
		for j, charge := range p.charges {
			want += kernel(&p.points[i], &p.points[j]) * charge
		}
		wrong, whole, checked = wrong+(got-want)*(got-want), whole+want*want, checked+1
	}
	sums := []float64{wrong, whole, checked}
	if err := skein.Allreduce(c, sums, sums, skein.Sum); err != nil {
		return 0, err
	}
	if int(sums[2]) != len(sample) {
		return 0, fmt.Errorf("the ranks hold %v potentials for a sample of %d points", sums[2], len(sample))
	}
	if sums[0] == 0 {
		return 0, nil
	}
	return math.Sqrt(sums[0] / sums[1]), nil
}
