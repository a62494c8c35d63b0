// Command soak makes random collectives, blocking and not, messages, phases and
// ghost exchanges for a given time, with slow ranks among them. It fails on a wrong
// value, on a step that hangs, and if its memory grows.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/skein-hpc/skein"
)

const (
	stepLimit = 60 * time.Second
	// growthLimit is how much memory may grow in the second half of a run. Pools grow whenever a call is the
	// largest so far.
	growthLimit = 16 << 20
)

func main() {
	duration := flag.Duration("for", time.Minute, "how long to run")
	seed := flag.Uint64("seed", 1, "selects the sequence of steps")
	kill := flag.Bool("kill", false, "have the last rank killed half way")
	flag.Parse()
	log.SetFlags(0)
	if err := skein.Run(context.Background(), func(c *skein.Comm) error { return soak(c, *seed, *duration, *kill) }); err != nil {
		log.Fatal(err)
	}
}

func soak(c *skein.Comm, seed uint64, duration time.Duration, kill bool) error {
	r := &runner{world: c, seed: seed}
	if err := r.runFor(duration / 2); err != nil {
		return err
	}
	if kill && c.Rank() == c.Size()-1 {
		time.AfterFunc(time.Millisecond, func() {
			log.Printf("soak: killing rank %d", c.Rank())
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		})
	}
	before, err := resident(c)
	if err != nil {
		return err
	}
	if err := r.runFor(duration / 2); err != nil {
		return err
	}
	after, err := resident(c)
	if err != nil {
		return err
	}
	held := fmt.Sprintf("the largest rank held %d KiB half way and %d KiB at the end", before>>10, after>>10)
	if after-before > growthLimit {
		return errors.New("memory grew: " + held)
	}
	if c.Rank() == 0 {
		log.Printf("soak: passed %d steps; %s", r.steps, held)
	}
	return nil
}

// resident is the largest rank's memory in bytes, MPI's included, without Go's garbage.
func resident(c *skein.Comm) (int, error) {
	debug.FreeOSMemory()
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return 0, err
	}
	pages, err := strconv.Atoi(strings.Fields(string(statm))[1])
	if err != nil {
		return 0, err
	}
	return skein.AllreduceValue(c, pages*os.Getpagesize(), skein.Max)
}

type runner struct {
	world *skein.Comm
	seed  uint64
	steps uint64
}

func (r *runner) runFor(duration time.Duration) error {
	for start := time.Now(); ; r.steps++ {
		what := fmt.Sprintf("step %d of seed %d", r.steps, r.seed)
		watchdog := time.AfterFunc(stepLimit, func() {
			debug.SetTraceback("all")
			panic(fmt.Sprintf("rank %d hangs in %s", r.world.Rank(), what))
		})
		err := r.step()
		over := false
		if err == nil && r.steps%16 == 15 { // The Bcast synchronises the ranks, so it is done seldom, to let them drift apart.
			over, err = skein.BcastValue(r.world, time.Since(start) > duration, 0)
		}
		watchdog.Stop()
		if err != nil {
			return fmt.Errorf("%s: %w", what, err)
		}
		if over {
			r.steps++
			return nil
		}
	}
}

func (r *runner) step() error {
	s := &step{c: r.world, random: rand.New(rand.NewPCG(r.seed, r.steps))}
	s.key = s.random.IntN(1 << 20)
	s.bound = bounds[s.random.IntN(len(bounds))]
	kinds := []func(*step) error{
		sum[float32], sum[float64], move[float32], move[float64], inFlight[float32], inFlight[float64],
		messages[float32], messages[float64], phases, ghosts,
	}
	run := kinds[s.random.IntN(len(kinds))]
	if s.random.IntN(4) > 0 {
		return run(s)
	}
	var err error
	if s.c, err = r.world.Split(s.hash(r.world.Rank(), 0)%3/2, s.hash(r.world.Rank(), 1)); err != nil {
		return err
	}
	if err := run(s); err != nil {
		return err
	}
	return s.c.Close()
}
