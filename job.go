package skein

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/engine/p2p"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport"
)

// closeGrace is how long a Close waits for the other ranks.
const closeGrace = time.Second

// job is what all communicators of one rank share.
type job struct {
	ctx       context.Context
	settings  config.Settings
	counters  *report.Counters // nil unless a report is wanted
	engine    *engine.Job
	office    p2p.Office
	guest     bool              // of a C or Fortran program, whose floating-point mode may not be Go's
	measuring transport.Traffic // what it took to measure the links, which is not the program's

	audit   *audit // nil outside checking mode, and for a guest
	watcher watcher

	ending  sync.RWMutex // read-locked by the calls that the end must wait for, and that no gate counts
	ended   atomic.Bool
	closing sync.WaitGroup
	mu      sync.Mutex
	windows []io.Closer // those still open, oldest first
	comms   map[weak.Pointer[Comm]]struct{}
	pruneAt int
}

// startedIn is what a relative path of the report is relative to. Without it, the path is used as it is.
var startedIn, _ = os.Getwd()

// runRank is one rank's life on any transport. mpi names its library, if it has one.
func runRank(ctx context.Context, t transport.Comm, mpi string, settings config.Settings, pool *channel.Pool, a *audit, main func(*Comm) error) error {
	if t.Rank() == 0 {
		for _, warning := range append(config.Misspellings(), settings.ReportWarnings()...) {
			fmt.Fprintln(os.Stderr, "skein:", warning)
		}
	}
	j := &job{ctx: ctx, settings: withoutObserving(settings, t.Rank()), audit: a}
	var reporting transport.Comm // main may close its communicator
	if settings.Report != "" {
		var err error
		if reporting, err = t.Split(0, t.Rank()); err != nil {
			return err
		}
		j.counters = new(report.Counters)
	}
	j.engine = engine.NewJob(&j.settings, j.counters, pool)
	ownCores := 0
	if placed, ok := t.(transport.Placed); ok {
		ownCores = placed.OwnCores()
	}
	j.engine.Hire(ownCores)
	if err := j.measure(t, pool); err != nil {
		return err
	}
	var reporter *engine.Reporter
	if reporting != nil {
		reporter = j.engine.NewReporter(reporting, mpi, startedIn, j.counters.Totals)
	}
	defer func() { _ = reporter.Abandon() }() // The job's own failure matters more.
	if err := j.live(t, main); err != nil || reporting == nil {
		return err
	}
	unwritten, err := reporter.Finish()
	return cmp.Or(err, unwritten, reporting.Close())
}

// live runs main, and closes what it leaves open.
func (j *job) live(t transport.Comm, main func(*Comm) error) error {
	c, err := newComm(j, t)
	if err != nil {
		return err
	}
	c.attach(j.office.World(t))
	if c.audit, err = j.audit.open(t); err != nil {
		return err
	}
	if err := main(c); err != nil {
		return err
	}
	if err := j.audit.forgotten(); err != nil {
		return err
	}
	// MPICH does not survive a window that is open at the end.
	for _, open := range append(slices.Clone(j.windows), c) {
		if err := open.Close(); err != nil {
			return err
		}
	}
	if err := j.end(); err != nil {
		return fmt.Errorf("it returned, but %w", err)
	}
	if err := j.audit.close(); err != nil {
		return err
	}
	return j.office.Close()
}

// measure is collective, and comes before the program's first message.
func (j *job) measure(t transport.Comm, pool *channel.Pool) error {
	before := t.Traffic()
	err := j.engine.Measure(t)
	if j.office = (p2p.Office{Job: j.engine, Pool: pool, Mode: j.settings.Mode, Guest: j.guest}); err == nil {
		err = j.office.Open(t)
	}
	after := t.Traffic()
	j.measuring = transport.Traffic{Messages: after.Messages - before.Messages, Bytes: after.Bytes - before.Bytes}
	return err
}

// free runs the part of a Close that depends on the other ranks, and leaves it to
// finish by itself if they are slow. A Close that is deferred by a failing rank
// would otherwise wait for ranks that never come, and the job would never end.
func (j *job) free(concurrent bool, work func() error) error {
	if !concurrent {
		return work()
	}
	done := make(chan error, 1)
	j.closing.Go(func() { done <- work() })
	select {
	case err := <-done:
		return err
	case <-time.After(closeGrace):
		return nil
	}
}

func (j *job) remember(window io.Closer) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.windows = append(j.windows, window)
}

func (j *job) forget(window io.Closer) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.windows = slices.DeleteFunc(j.windows, func(w io.Closer) bool { return w == window })
}
