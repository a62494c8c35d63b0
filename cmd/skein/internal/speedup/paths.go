package speedup

import (
	"context"
	"errors"
	"math"
	"sync"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/instrument"
	"github.com/skein-hpc/skein/internal/transport/local"
)

// A job of the library has one mode and one level. So each path is a job of its own, and a rank
// of the benchmark holds a Comm of each: the first for plain calls, and then one for each of the sweep's routes.

// The names of the paths that are no level's.
const plainPath, byHostPath = "plain", "by host"

// A route is a way to make a call, other than the plain one.
type route struct {
	name     string
	level    codec.Level
	minBytes int // shorter calls go by host
}

// routes lists a route for each level, and one by host if ranks share hosts.
func (s *Sweep) routes(sharedHosts bool) (routes []route) {
	if s.Call != Barrier {
		for _, l := range s.Levels {
			routes = append(routes, route{name: l.String(), level: l})
		}
	}
	if sharedHosts {
		routes = append(routes, route{name: byHostPath, minBytes: math.MaxInt})
	}
	return routes
}

// SharesHosts reports whether a call can be made by host: there are several hosts, and fewer than ranks.
func SharesHosts(ranks, hosts int) bool { return 1 < hosts && hosts < ranks }

// Hosts counts the hosts of a communicator.
func Hosts(c *skein.Comm) (hosts int) {
	for rank := range c.Size() {
		hosts = max(hosts, c.Host(rank)+1)
	}
	return hosts
}

// A path is one rank's Comm in one of those jobs.
type path struct {
	*skein.Comm
	name string
	last *lastCall // nil on the plain path
}

// lastCall is what a rank's last call did.
type lastCall struct {
	raw, wire int64 // the bytes that it sent to other hosts, before and after compression
	byHost    bool
}

// instrumented returns the context for the route's job, and where each of its ranks finds its last call. The
// environment cannot change what is measured. History is off, since every round sends the same values.
func (r route) instrumented(ctx context.Context, ranks int) (context.Context, []lastCall) {
	last := make([]lastCall, ranks)
	return instrument.With(ctx, &instrument.Hook{
		Settings: func(s *config.Settings) {
			fixed := config.Default()
			fixed.Mode, fixed.Level, fixed.MinBytes, fixed.History = s.Mode, s.Level, r.minBytes, 0
			*s = fixed
		},
		Sent:   func(rank int, raw, wire int64) { last[rank] = lastCall{raw: raw, wire: wire} },
		ByHost: func(rank int) { last[rank] = lastCall{byHost: true} },
	}), last
}

var plainOptions = []skein.Option{skein.WithMode(skein.Off), skein.WithCheck(false)}

func (r route) options() []skein.Option {
	return []skein.Option{skein.WithMode(skein.Always), skein.WithLevel(r.level), skein.WithCheck(false)}
}

// RunMPI measures on the ranks of the MPI job that this process is in. Every rank calls prepare
// first, which may change the sweep. Rank 0 gives each case to done as soon as it is measured.
// An error aborts the job.
func (s *Sweep) RunMPI(ctx context.Context, prepare func(*skein.Comm) error, done func(Case)) error {
	plainCtx, _ := route{}.instrumented(ctx, 0)
	return skein.Run(plainCtx, func(c *skein.Comm) error {
		if err := prepare(c); err != nil {
			return err
		}
		handle, err := c.Handle()
		if err != nil {
			return err
		}
		paths := []path{{Comm: c, name: plainPath}}
		for _, r := range s.routes(SharesHosts(c.Size(), Hosts(c))) {
			ctx, last := r.instrumented(ctx, c.Size())
			wrapped, err := skein.WrapC(ctx, handle.C, r.options()...)
			if err != nil {
				return err
			}
			paths = append(paths, path{wrapped, r.name, &last[c.Rank()]})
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

// RunSimulated measures on goroutine ranks, perHost to a simulated host with the given link.
// It gives each case to done as soon as it is measured.
func (s *Sweep) RunSimulated(ctx context.Context, ranks, perHost int, link config.Link, done func(Case)) error {
	ctx, fail := context.WithCancelCause(local.WithNetwork(ctx, local.Network{RanksPerHost: perHost, BitsPerSecond: float64(link)}))
	defer fail(nil)
	start := func(ctx context.Context, main func(*skein.Comm) error, opts []skein.Option) {
		if err := skein.RunLocal(ctx, ranks, main, opts...); err != nil {
			fail(err)
		}
	}

	routes := s.routes(SharesHosts(ranks, (ranks+perHost-1)/perHost))
	// The ranks of each route's job only hand their Comms to those of the plain job, and wait.
	var jobs sync.WaitGroup
	finished, lent := make(chan struct{}), make([][]chan path, ranks)
	for rank := range lent {
		for range routes {
			lent[rank] = append(lent[rank], make(chan path, 1))
		}
	}
	for i, r := range routes {
		ctx, last := r.instrumented(ctx, ranks)
		lend := func(c *skein.Comm) error {
			lent[c.Rank()][i] <- path{c, r.name, &last[c.Rank()]}
			<-finished
			return context.Cause(ctx)
		}
		jobs.Go(func() { start(ctx, lend, r.options()) })
	}

	plainCtx, _ := route{}.instrumented(ctx, 0)
	start(plainCtx, func(c *skein.Comm) error {
		paths := []path{{Comm: c, name: plainPath}}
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
			fail(err) // Other ranks may be waiting in one of the routes' jobs.
		}
		return err
	}, plainOptions)
	close(finished)
	jobs.Wait()
	return context.Cause(ctx)
}
