package speedup

import (
	"context"
	"errors"
	"sync"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/instrument"
	"github.com/skein-hpc/skein/internal/transport/local"
)

// A job of the library has one mode and one level. So each path is a job of its own, and a rank
// of the benchmark holds a Comm of each: the first for plain calls, and then one for each level.

// A path is one rank's Comm in one of those jobs.
type path struct {
	*skein.Comm
	sent *sent
}

// sent is the bytes that a rank's last compressed call sent to other hosts, before and after compression.
type sent struct{ raw, wire int64 }

// fixSettings keeps the environment from changing what is measured. Messages of any length are
// compressed. History is off, since every round sends the same values.
func fixSettings(s *config.Settings) {
	fixed := config.Default()
	fixed.Mode, fixed.Level, fixed.MinBytes, fixed.History = s.Mode, s.Level, 0, 0
	*s = fixed
}

// instrumented returns the context for a job, and where each of its ranks finds what it has sent.
func instrumented(ctx context.Context, ranks int) (context.Context, []sent) {
	last := make([]sent, ranks)
	count := func(rank int, raw, wire int64) { last[rank] = sent{raw, wire} }
	return instrument.With(ctx, &instrument.Hook{Settings: fixSettings, Sent: count}), last
}

var plainOptions = []skein.Option{skein.WithMode(skein.Off), skein.WithCheck(false)}

func levelOptions(l codec.Level) []skein.Option {
	return []skein.Option{skein.WithMode(skein.Always), skein.WithLevel(l), skein.WithCheck(false)}
}

// RunMPI measures on the ranks of the MPI job that this process is in. Every rank calls prepare
// first, which may change the sweep. Rank 0 gives each case to done as soon as it is measured.
// An error aborts the job.
func (s *Sweep) RunMPI(ctx context.Context, prepare func(*skein.Comm) error, done func(Case)) error {
	plainCtx, _ := instrumented(ctx, 0)
	return skein.Run(plainCtx, func(c *skein.Comm) error {
		if err := prepare(c); err != nil {
			return err
		}
		handle, err := c.Handle()
		if err != nil {
			return err
		}
		paths := []path{{Comm: c}}
		for _, l := range s.Levels {
			ctx, last := instrumented(ctx, c.Size())
			wrapped, err := skein.WrapC(ctx, handle.C, levelOptions(l)...)
			if err != nil {
				return err
			}
			paths = append(paths, path{wrapped, &last[c.Rank()]})
		}
		if err := s.run(paths, done); err != nil {
			return err
		}
		for _, p := range paths[1:] {
			err = errors.Join(err, p.Close())
		}
		return err
	}, plainOptions...)
}

// RunSimulated measures on goroutine ranks, each on a simulated host with the given link.
// It gives each case to done as soon as it is measured.
func (s *Sweep) RunSimulated(ctx context.Context, ranks int, link config.Link, done func(Case)) error {
	ctx, fail := context.WithCancelCause(local.WithNetwork(ctx, local.Network{BitsPerSecond: float64(link)}))
	defer fail(nil)
	start := func(ctx context.Context, main func(*skein.Comm) error, opts []skein.Option) {
		if err := skein.RunLocal(ctx, ranks, main, opts...); err != nil {
			fail(err)
		}
	}

	// The ranks of each level's job only hand their Comms to those of the plain job, and wait.
	var jobs sync.WaitGroup
	finished, lent := make(chan struct{}), make([][]chan path, ranks)
	for rank := range lent {
		for range s.Levels {
			lent[rank] = append(lent[rank], make(chan path, 1))
		}
	}
	for i, l := range s.Levels {
		ctx, last := instrumented(ctx, ranks)
		lend := func(c *skein.Comm) error {
			lent[c.Rank()][i] <- path{c, &last[c.Rank()]}
			<-finished
			return context.Cause(ctx)
		}
		jobs.Go(func() { start(ctx, lend, levelOptions(l)) })
	}

	plainCtx, _ := instrumented(ctx, 0)
	start(plainCtx, func(c *skein.Comm) error {
		paths := []path{{Comm: c}}
		for _, next := range lent[c.Rank()] {
			select {
			case p := <-next:
				paths = append(paths, p)
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		err := s.run(paths, func(c Case) { c.Link = link; done(c) })
		if err != nil {
			fail(err) // Other ranks may be waiting in one of the levels' jobs.
		}
		return err
	}, plainOptions)
	close(finished)
	jobs.Wait()
	return context.Cause(ctx)
}
