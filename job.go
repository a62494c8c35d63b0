package skein

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/skein-hpc/skein/internal/check"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/engine/p2p"
	"github.com/skein-hpc/skein/internal/instrument"
	"github.com/skein-hpc/skein/internal/lifetime"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport"
)

// job is what all communicators of one rank share.
type job struct {
	ctx       context.Context
	settings  config.Settings
	counters  *report.Counters // nil unless a report is wanted
	hook      *instrument.Hook // nil outside "skein bench"
	engine    *engine.Job
	endpoint  p2p.Endpoint
	wrapped   bool              // made by WrapC or WrapFortran, so the floating-point mode may not be Go's
	measuring transport.Traffic // the traffic of measuring the links, which Comm.Traffic leaves out

	checker *check.Rank // nil outside checking mode, and if wrapped
	watcher watcher
	life    lifetime.Job
}

// startedIn is the directory against which a relative report path is resolved. If it is unknown, the path is used
// as it is.
var startedIn, _ = os.Getwd()

// runRank sets up one rank on any transport, runs main and writes the report. mpi is the MPI library's version, or
// empty.
func runRank(ctx context.Context, t transport.Comm, mpi string, settings config.Settings, pool *channel.Pool, checker *check.Rank, main func(*Comm) error) error {
	hook := instrument.Apply(ctx, &settings)
	if t.Rank() == 0 {
		for _, warning := range append(config.Misspellings(), settings.ReportWarnings()...) {
			fmt.Fprintln(os.Stderr, "skein:", warning)
		}
	}
	j := &job{ctx: ctx, hook: hook, settings: withoutObserving(settings, t.Rank()), checker: checker}
	var reporting transport.Comm // The report needs a communicator of its own, since main may close the first.
	if settings.Report != "" {
		var err error
		if reporting, err = t.Split(0, t.Rank()); err != nil {
			return err
		}
		j.counters = new(report.Counters)
		j.life.Counters = j.counters
	}
	j.engine = engine.NewJob(&j.settings, j.counters, pool)
	cores := transport.Cores{Sharers: t.Size()} // Goroutine ranks take turns.
	if placed, ok := t.(transport.Placed); ok {
		cores = placed.Cores()
	}
	j.engine.SetCores(cores)
	if err := j.measure(t, pool); err != nil {
		return err
	}
	var reporter *engine.Reporter
	if reporting != nil {
		reporter = j.engine.NewReporter(reporting, mpi, startedIn, j.counters.Totals)
	}
	defer func() { _ = reporter.Abandon() }() // The job's own failure matters more.
	if err := j.runMain(t, main); err != nil || reporting == nil {
		return err
	}
	unwritten, err := reporter.Finish()
	return cmp.Or(err, unwritten, reporting.Close())
}

// runMain runs main, and closes what it leaves open.
func (j *job) runMain(t transport.Comm, main func(*Comm) error) error {
	c, err := newComm(j, t)
	if err != nil {
		return err
	}
	c.attach(j.endpoint.World(t))
	if c.checker, err = j.checker.Open(t); err != nil {
		return err
	}
	if err := main(c); err != nil {
		return err
	}
	if err := j.checker.Unawaited(); err != nil {
		return err
	}
	if err := j.life.CloseWindows(); err != nil {
		return err
	}
	if err := c.Close(); err != nil {
		return err
	}
	if err := j.life.End(); err != nil {
		return fmt.Errorf("it returned, but %w", err)
	}
	if err := j.checker.Close(); err != nil {
		return err
	}
	return j.endpoint.Close()
}

// measure times the links between hosts, and opens the point-to-point layer. It is collective, and comes before the
// program's first message.
func (j *job) measure(t transport.Comm, pool *channel.Pool) error {
	before := t.Traffic()
	err := j.engine.Measure(t)
	if j.endpoint = (p2p.Endpoint{Job: j.engine, Pool: pool, Mode: j.settings.Mode, Wrapped: j.wrapped}); err == nil {
		err = j.endpoint.Open(t)
	}
	after := t.Traffic()
	j.measuring = transport.Traffic{Messages: after.Messages - before.Messages, Bytes: after.Bytes - before.Bytes}
	return err
}
