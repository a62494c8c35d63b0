// Command cg solves A·x = A·ones for a symmetric positive definite matrix, by conjugate
// gradients with a Jacobi preconditioner. It prints the number of iterations and the true
// relative residual, and both are the same on any number of ranks.
//
//	SKEIN_RANKS=3 go run ./examples/cg FILE.mtx
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/vecop"
)

const tolerance = 1e-10 // of the residual's norm, relative to the right-hand side's

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: cg FILE.mtx")
		os.Exit(2)
	}
	if err := skein.Run(context.Background(), func(c *skein.Comm) error { return run(c, os.Args[1], os.Stdout) }); err != nil {
		fmt.Fprintln(os.Stderr, "cg:", err)
		os.Exit(1)
	}
}

func run(c *skein.Comm, path string, out io.Writer) error {
	a, err := load(c, path)
	if err := c.Agree(err); err != nil {
		return err
	}
	ghosts, err := a.connect(c)
	if err != nil {
		return err
	}
	defer ghosts.Close()
	s, err := vecop.NewSpace[float64](c, len(a.rows))
	if err != nil {
		return err
	}
	defer s.Close()
	x, b := s.New(), s.New()
	if err := errors.Join(s.Apply(vecop.Fill(x, 1)), a.multiply(b, x)); err != nil {
		return err
	}
	iterations, err := solve(s, a, x, b)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	residual, err := relativeResidual(s, a, x, b)
	if err != nil || c.Rank() != 0 {
		return err
	}
	_, err = fmt.Fprintf(out, "iterations: %d\nresidual: %.17g\n", iterations, residual)
	return err
}

// solve takes two reductions in each iteration. Both are reproducible, so every
// iterate is the same however the rows are shared out.
func solve(s *vecop.Space[float64], a *matrix, x, b *vecop.Vector[float64]) (iterations int, err error) {
	diagonal, err := s.Wrap(a.diagonal)
	if err != nil {
		return 0, err
	}
	var (
		r, z, p, q             = s.New(), s.New(), s.New(), s.New()
		rz, pq                 vecop.Exact[float64]
		norm                   vecop.ExactNorm
		alpha, rho, target     float64
		weight, preconditioned = []float64{1}, []*vecop.Vector[float64]{z}
	)
	if err := s.Apply(vecop.Fill(x, 0), vecop.Copy(r, b)); err != nil {
		return 0, err
	}
	for limit := 1000 + 20*s.Len(); iterations <= limit; iterations++ {
		rz, pq, norm = vecop.Exact[float64]{}, vecop.Exact[float64]{}, vecop.ExactNorm{}
		err := s.Apply( // One pass and one collective. In the first iteration alpha is 0, so x and r do not move.
			vecop.Axpy(x, alpha, p), vecop.Axpy(r, -alpha, q),
			vecop.Fill(z, 0), vecop.AddQuotient(z, 1, r, diagonal),
			vecop.ReproducibleDot(&rz, r, z), vecop.ReproducibleNorm2(&norm, r))
		if err != nil {
			return 0, err
		}
		beta := rz.Value() / rho
		if rho = rz.Value(); iterations == 0 {
			beta, target = 0, tolerance*norm.Value()
		}
		if iterations > 0 && norm.Value() <= target {
			return iterations, nil
		}
		err = errors.Join(
			s.Apply(vecop.LinearCombination(p, beta, weight, preconditioned)),
			a.multiply(q, p),
			s.Apply(vecop.ReproducibleDot(&pq, p, q)))
		if err != nil {
			return 0, err
		}
		if !(pq.Value() > 0) {
			return 0, fmt.Errorf("the matrix is not positive definite: p·A·p is %g in iteration %d", pq.Value(), iterations+1)
		}
		alpha = rho / pq.Value()
	}
	return 0, fmt.Errorf("the residual is still %g times too large after %d iterations", norm.Value()/target, iterations-1)
}

func relativeResidual(s *vecop.Space[float64], a *matrix, x, b *vecop.Vector[float64]) (float64, error) {
	var residual, whole vecop.ExactNorm
	r := s.New()
	if err := a.multiply(r, x); err != nil {
		return 0, err
	}
	err := s.Apply(vecop.Axpy(r, -1, b), vecop.ReproducibleNorm2(&residual, r), vecop.ReproducibleNorm2(&whole, b))
	return residual.Value() / whole.Value(), err
}
