package main

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/halo"
	"github.com/skein-hpc/skein/phase"
)

// phases runs several phases back to back, so that a fast rank can start one while a slow rank is still in the one
// before.
func phases(s *step) error {
	x, err := phase.New(s.c)
	if err != nil {
		return err
	}
	s.bound = codec.Bound{}
	for range 1 + s.random.IntN(6) {
		s.key++
		if err := errors.Join(x.SetOrdered(s.random.IntN(2) == 0), onePhase(s, x)); err != nil {
			return err
		}
	}
	return x.Close()
}

func onePhase(s *step, x *phase.Messenger) error {
	me, writes := s.c.Rank(), func(from, to int) bool { return s.hash(from, to)%3 == 0 }
	err, expected := x.Begin(), map[int]bool{}
	for peer := range s.c.Size() {
		if writes(me, peer) {
			err = errors.Join(err, phase.Append(x.To(peer), values[float32](s, me, s.length(me, peer))...))
		}
		if writes(peer, me) {
			expected[peer] = true
		}
	}
	s.maybeDelay(0)
	if err := errors.Join(err, x.Send()); err != nil {
		return err
	}
	for m, err := range x.Messages() {
		if err != nil {
			return err
		}
		if !expected[m.Sender()] {
			return fmt.Errorf("a stray message from rank %d", m.Sender())
		}
		delete(expected, m.Sender())
		got := make([]float32, m.Size()/4)
		if err := errors.Join(phase.ReadInto(got, m), checkMoved(s, got, m.Sender(), s.length(m.Sender(), me))); err != nil {
			return err
		}
		s.maybeDelay(1 + m.Sender())
	}
	if len(expected) > 0 {
		return fmt.Errorf("no message from ranks %v", expected)
	}
	return nil
}

func ghosts(s *step) error {
	size := make([]int, 2+s.random.IntN(2))
	for axis := range size {
		size[axis] = 24 + s.random.IntN([]int{400, 40}[len(size)-2])
	}
	layout, err := halo.NewLayout(s.c, halo.Config{Size: size, Depth: []int{1 + s.random.IntN(4)}, Periodic: []bool{true}})
	if err != nil {
		return err
	}
	a, err := halo.NewArray[float64](layout, 1)
	if err != nil {
		return err
	}
	method := []halo.Method{halo.Auto, halo.Runs, halo.Views, halo.Shift, halo.OneSided, halo.Pack}[s.random.IntN(6)]
	plan, err := halo.NewPlan(a, halo.PlanConfig{Method: method}, skein.Within(s.bound))
	if err != nil {
		return err
	}
	for range 3 {
		s.key++
		if err := oneExchange(s, layout, a, plan, size); err != nil {
			return fmt.Errorf("ghosts of %v by %v: %w", size, plan.Method(), err)
		}
	}
	return errors.Join(plan.Close(), a.Close())
}

func oneExchange(s *step, layout *halo.Layout, a *halo.Array[float64], plan *halo.Plan, size []int) error {
	index := func(p halo.Point) (i int) {
		for axis, n := range slices.Backward(size) {
			i = i*n + (p[axis]+n)%n
		}
		return i
	}
	for p, cell := range a.Cells(0, layout.Owned()) {
		*cell = value[float64](s, 0, index(p))
	}
	s.maybeDelay(0)
	if err := plan.Exchange(); err != nil {
		return err
	}
	for p, cell := range a.Cells(0, layout.Stored()) {
		want := value[float64](s, 0, index(p))
		if err := s.check(index(p), *cell, want, s.allowed(math.Abs(want))); err != nil {
			return err
		}
	}
	return nil
}
