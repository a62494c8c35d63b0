// Package conformance tests the root package through its exported API, on goroutine ranks and on every MPI.
package conformance

import (
	"fmt"
	"slices"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/skeintest"
)

var (
	check   = ranktest.Check
	assert  = ranktest.Assert
	refused = ranktest.Refused
)

func must[T any](v T, err error) T        { return ranktest.Must(v, err) }
func errorOf[T any](v T, err error) error { return ranktest.ErrorOf(v, err) }
func equal[T any](got, want T)            { ranktest.Equal(got, want) }

// same does not tell nil from empty.
func same[T comparable](got, want []T) {
	if !slices.Equal(got, want) {
		panic(fmt.Sprintf("got %.200s (%d values), want %.200s (%d)", fmt.Sprint(got), len(got), fmt.Sprint(want), len(want)))
	}
}

// suite names test bodies that fail by panicking.
type suite []struct {
	name string
	body func(*skein.Comm)
}

func (s suite) cases() []ranktest.Case {
	var cases []ranktest.Case
	for _, one := range s {
		cases = append(cases, ranktest.Case{Name: one.name, Run: func(c *skein.Comm) error {
			one.body(c)
			return nil
		}})
	}
	return cases
}

// fill is n values made from their indices.
func fill[T any](n int, value func(i int) T) []T {
	s := make([]T, n)
	for i := range s {
		s[i] = value(i)
	}
	return s
}

// stamped is n values that name the rank that they come from.
func stamped(rank, n int) []int32 { return fill(n, func(i int) int32 { return int32(rank<<24 + i) }) }

// onceBlocked runs f on another goroutine, as soon as the caller is blocked in its next call.
func onceBlocked(f func()) {
	caller := ranktest.ThisGoroutine()
	go func() {
		caller.AwaitBlocked()
		f()
	}()
}

func ring(c *skein.Comm) (before, after int) {
	return (c.Rank() + c.Size() - 1) % c.Size(), (c.Rank() + 1) % c.Size()
}

var conformance = slices.Concat(messageSuite, waitSuite, closeSuite, encodedSuite, reductionSuite, locatedSuite, moveSuite, communicatorSuite, windowSuite, exchangeSuite, misuseSuite).cases()

func TestConformance(t *testing.T) { ranktest.Everywhere(t, []int{1, 2, 3}, conformance) }

func TestConformanceOnMoreRanks(t *testing.T) {
	ranks := []int{4, 7, 12}
	if testing.Short() {
		ranks = ranks[:1]
	}
	skeintest.Run(t, ranks, func(_ *testing.T, c *skein.Comm) error {
		for _, one := range conformance {
			check(one.Run(must(c.Dup())))
		}
		return nil
	})
}
