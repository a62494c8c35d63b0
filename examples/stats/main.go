// Command stats prints the sum, mean and sample standard deviation of a file of
// floats. It prints the same digits on any number of ranks.
//
//	SKEIN_RANKS=3 go run ./examples/stats FILE.f64
package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/data/datafile"
	"github.com/skein-hpc/skein/vecop"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: stats FILE.f64")
		os.Exit(2)
	}
	if err := skein.Run(context.Background(), func(c *skein.Comm) error { return run(c, os.Args[1], os.Stdout) }); err != nil {
		fmt.Fprintln(os.Stderr, "stats:", err)
		os.Exit(1)
	}
}

func run(c *skein.Comm, path string, out io.Writer) error {
	mine, err := distribute(c, path)
	if err != nil {
		return err
	}
	s, err := vecop.NewSpace[float64](c, len(mine))
	if err != nil {
		return err
	}
	defer s.Close()
	x, err := s.Wrap(mine)
	if err != nil {
		return err
	}

	var sum vecop.Exact[float64]
	var largest float64
	if err := s.Apply(vecop.ReproducibleSum(&sum, x), vecop.NormInf(&largest, x)); err != nil {
		return err
	}
	mean := sum.Mean(s.Len())
	stddev, err := deviation(s, x, mean, largest)
	if err != nil || c.Rank() != 0 {
		return err
	}
	_, err = fmt.Fprintf(out, "sum: %.17g\nmean: %.17g\nstddev: %.17g\n", sum.Value(), mean, stddev)
	return err
}

// distribute has rank 0 read the file, and gives each rank an even share.
func distribute(c *skein.Comm, path string) ([]float64, error) {
	var all skein.Parts[float64]
	var err error
	if c.Rank() == 0 {
		var file datafile.Array
		file, err = datafile.Read(path, 0)
		all.Values = file.Widened()
		for rank := range c.Size() {
			all.Counts = append(all.Counts, (len(all.Values)+rank)/c.Size())
		}
	}
	if err := c.Agree(err); err != nil {
		return nil, err
	}
	return skein.Scatterv(c, nil, all, 0)
}

// deviation overwrites x. It works in units of a power of two near the largest
// magnitude, so that nothing overflows or underflows on the way.
func deviation(s *vecop.Space[float64], x *vecop.Vector[float64], mean, largest float64) (float64, error) {
	_, exponent := math.Frexp(largest)
	exponent = max(exponent, -1000)
	var drift vecop.Exact[float64] // the sum of x - mean, which is not zero because the mean was rounded
	var spread vecop.ExactNorm
	err := s.Apply(
		vecop.Scale(x, math.Ldexp(1, -exponent)),
		vecop.AddScalar(x, -math.Ldexp(mean, -exponent)),
		vecop.ReproducibleSum(&drift, x),
		vecop.ReproducibleNorm2(&spread, x))
	squares := spread.Squared() - float64(drift.Value()*drift.Mean(s.Len()))
	return math.Ldexp(math.Sqrt(squares/float64(s.Len()-1)), exponent), err
}
