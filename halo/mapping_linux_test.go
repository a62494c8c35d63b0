package halo

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/halo/internal/shm"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/vecop"
)

// held counts the process's mappings and descriptors of shared-memory files.
func held() (mappings, descriptors int) {
	for _, entry := range ranktest.Must(os.ReadDir("/proc/self/fd")) {
		if target, _ := os.Readlink("/proc/self/fd/" + entry.Name()); strings.Contains(target, "memfd:skein") {
			descriptors++
		}
	}
	return strings.Count(string(ranktest.Must(os.ReadFile("/proc/self/maps"))), "memfd:skein"), descriptors
}

func checkNothingHeld(t *testing.T) {
	t.Helper()
	if mappings, descriptors := held(); mappings != 0 || descriptors != 0 {
		t.Errorf("%d mappings and %d descriptors are left", mappings, descriptors)
	}
}

func TestCloseReleasesEverything(t *testing.T) {
	runLocal(t, 2, func(c *skein.Comm) error {
		a := smallArray(c)
		for _, m := range []Method{Auto, Views, Shift} {
			ranktest.Check(ranktest.Must(NewPlan(a, PlanConfig{Method: m})).Close())
		}
		ranktest.Check(c.Barrier())
		if mappings, descriptors := held(); mappings != 2 || descriptors != 2 {
			return fmt.Errorf("two arrays hold %d mappings and %d descriptors", mappings, descriptors)
		}
		ranktest.Must(NewPlan(a, PlanConfig{Method: Views}))
		if mappings, _ := held(); mappings <= 2 {
			return errors.New("Views mapped nothing")
		}
		ranktest.Check(c.Barrier())
		return a.Close()
	})
	checkNothingHeld(t)
}

// Larger pages are multiples of this machine's, so the mappings are real.
func TestLargePages(t *testing.T) {
	runLocal(t, 4, func(c *skein.Comm) error {
		l := ranktest.Must(NewLayout(c, Config{Size: []int{33, 34, 35}, Ranks: []int{2, 1, 2}, Depth: []int{8}, Brick: []int{8}, Periodic: periodic}))
		l.page = 64 << 10
		a := ranktest.Must(NewArray[float64](l, 1))
		for _, offset := range a.offsets {
			if offset*8%l.page != 0 {
				return fmt.Errorf("a region starts at byte %d", offset*8)
			}
		}
		return errors.Join(checkExchange(a, false, methods...), a.Close())
	})
}

// useUpMappings takes all but spare of those that package shm allows.
func useUpMappings(spare int) (release func()) {
	file, page := ranktest.Must(shm.Create(os.Getpagesize())), shm.Span{Len: os.Getpagesize()}
	kept := ranktest.Must(file.Map(slices.Repeat([]shm.Span{page}, spare)...))
	var views []*shm.View
	for n := 1 << 14; n > 0; {
		if view, err := file.Map(slices.Repeat([]shm.Span{page}, n)...); err == nil {
			views = append(views, view)
		} else {
			n /= 2
		}
	}
	ranktest.Check(errors.Join(kept.Close(), file.Close()))
	return func() {
		for _, view := range views {
			ranktest.Check(view.Close())
		}
	}
}

func TestViewsThatCannotBeMapped(t *testing.T) {
	release := useUpMappings(7)
	runLocal(t, 2, func(c *skein.Comm) error {
		a := smallArray(c)
		ranktest.Refused(ranktest.ErrorOf(NewPlan(a, PlanConfig{Method: Views})), "halo: NewPlan: ", "memory mappings")
		ranktest.Check(checkExchange(a, false, Auto))
		return a.Close()
	})
	release()
	checkNothingHeld(t)
}

func TestAnArrayThatCannotBeMappedGoesOnTheHeap(t *testing.T) {
	var limit syscall.Rlimit
	ranktest.Check(syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	for reason, exhaust := range map[string]func() func(){
		"memory mappings": func() func() { return useUpMappings(1) }, // one rank's succeeds
		"too many open files": func() func() {
			ranktest.Check(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}))
			return func() { ranktest.Check(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }
		},
	} {
		t.Run(reason, func(t *testing.T) {
			defer exhaust()()
			runLocal(t, 2, func(c *skein.Comm) error {
				a := smallArray(c)
				ranktest.Refused(ranktest.ErrorOf(NewPlan(a, PlanConfig{Method: Shift})), "on the heap", reason)
				ranktest.Check(checkExchange(a, false, Auto, Runs, OneSided, Pack))
				return a.Close()
			})
		})
	}
	checkNothingHeld(t)
}

// Rank 1 fails, so rank 0's transfers never end.
func TestCloseAfterAFailedExchange(t *testing.T) {
	for _, m := range methods {
		var failed *Array[float64]
		err := skein.RunLocal(t.Context(), 2, func(c *skein.Comm) error {
			l := ranktest.Must(NewLayout(c, Config{Size: []int{40, 40}, Depth: []int{4}, Periodic: periodic}))
			a := ranktest.Must(NewArray[float64](l, 1))
			plan, data := ranktest.Must(NewPlan(a, PlanConfig{Method: m})), a.data
			if c.Rank() == 0 {
				ranktest.Check(skein.Send[byte](c, nil, 1, 0))
			} else {
				ranktest.Must(skein.Recv[byte](c, nil, 0, 0))
				failed = a
				return errors.New("rank 1 gives up")
			}
			if plan.Exchange() == nil {
				t.Errorf("%v finished without rank 1", m)
			}
			a.Close()
			if m != Pack {
				clear(data) // as a late transfer might
			}
			return nil
		})
		failed.Close()
		ranktest.Refused(err, "rank 1 gives up")
	}
	checkNothingHeld(t)
}

// Rank 0 gives up between Start and Finish, while rank 1 may be reading its cells.
func TestCloseDuringAnExchangeDoesNotWait(t *testing.T) {
	for _, m := range methods {
		err := skein.RunLocal(t.Context(), 2, func(c *skein.Comm) error {
			a := smallArray(c)
			defer a.Close()
			plan := ranktest.Must(NewPlan(a, PlanConfig{Method: m}))
			if err := errors.Join(plan.Start(), c.Barrier()); err != nil {
				return err
			}
			if c.Rank() == 0 {
				return a.Close()
			}
			<-c.Context().Done()
			return plan.Finish()
		})
		ranktest.Refused(err, "rank 0", "halo: Close: an exchange was in progress")
	}
	checkNothingHeld(t)
}

func TestAVectorOverAClosedArrayIsAnError(t *testing.T) {
	runLocal(t, 2, func(c *skein.Comm) error {
		l := ranktest.Must(NewLayout(c, Config{Size: []int{12, 10}, Depth: []int{1}}))
		a, other := ranktest.Must(NewArray[float64](l, 2)), ranktest.Must(NewArray[float64](l, 1))
		piece := a.Pieces(1)[0]
		whole, part := ranktest.Must(vecop.NewSpace[float64](c, l.Count(l.Owned()))), ranktest.Must(vecop.NewSpace[float64](c, len(piece)))
		vectors := map[*vecop.Vector[float64]]*vecop.Space[float64]{
			ranktest.Must(whole.WrapPieces(a.Pieces(1))): whole,
			ranktest.Must(part.Wrap(piece)):              part,
			ranktest.Must(part.WrapStrided(piece, -1)):   part,
		}
		ranktest.Check(a.Close())
		for v, space := range vectors {
			err := space.Apply(vecop.Fill(v, 1))
			ranktest.Assert(errors.Is(err, skein.ErrClosed), "got %v", err)
		}
		return errors.Join(whole.Apply(vecop.Fill(ranktest.Must(whole.WrapPieces(other.Pieces(0))), 1)), other.Close())
	})
}
