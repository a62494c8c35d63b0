package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"

	"github.com/skein-hpc/skein/cmd/skein/internal/speedup"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/local"
	"github.com/skein-hpc/skein/internal/transport/mpi"
)

// collectiveBench is one run of "skein bench" on a collective or a send. Only rank 0 writes.
type collectiveBench struct {
	*collectiveFlags
	out, status io.Writer
	launched    bool
	sweep       speedup.Sweep
	rates       []speedup.Link
	fieldBytes  int
	report      speedup.Report
}

func (b *collectiveBench) runSimulated(ctx context.Context) error {
	if err := errors.Join(b.checkSimulation(), b.checkChartPath()); err != nil {
		return err
	}
	if err := b.prepare(b.ranks); err != nil {
		return err
	}
	b.report.Simulated, b.report.Hosts = true, b.ranks
	network := "The ranks are goroutines and the link is simulated. Start this under mpirun to measure a real one."
	if cores := runtime.GOMAXPROCS(0); b.ranks > cores {
		network += fmt.Sprintf("\nThey share %d cores, so compression looks slower than it would be.", cores)
	}
	b.introduce(network)
	for _, link := range b.rates {
		opts := local.Options{Network: local.Network{BitsPerSecond: float64(link)}}
		if err := local.Run(ctx, b.ranks, opts, func(t transport.Comm) error { return b.measure(t, link) }); err != nil {
			return err
		}
	}
	return b.conclude()
}

// runOnMPI aborts the job on an error that other ranks may not have.
func (b *collectiveBench) runOnMPI() error {
	settings, err := config.Load(os.Getenv)
	if err != nil {
		return err
	}
	world, err := mpi.Init(settings.MPILib)
	if err != nil {
		return err
	}
	t := world.Comm()
	rank := t.Rank()
	if err := b.measureJob(t); err != nil {
		fmt.Fprintf(b.status, "skein: rank %d: %v\n", rank, err)
		world.Abort(1)
	}
	if err := world.Finalize(); err != nil || rank != 0 {
		return err
	}
	return b.conclude()
}

func (b *collectiveBench) measureJob(t transport.Comm) error {
	if t.Size() < 2 {
		return errors.New("the job has 1 rank, and a benchmark needs 2 or more to send anything")
	}
	if err := b.prepare(t.Size()); err != nil {
		return err
	}
	b.report.Hosts = t.Hosts().Count()
	if t.Rank() == 0 {
		if err := b.checkChartPath(); err != nil {
			return err
		}
		network := fmt.Sprintf("The ranks are MPI processes on %d hosts, and the network is real.", b.report.Hosts)
		if b.report.Hosts == 1 {
			network = "The ranks are MPI processes on one host, so this measures shared memory, not a network."
		}
		b.introduce(network)
	}
	return b.measure(t, 0)
}

func (b *collectiveBench) introduce(network string) {
	if b.json {
		return
	}
	fmt.Fprintf(b.out, "%s\n%s\n", b.report.Title(), network)
	if b.data != "" && b.fieldBytes < slices.Max(b.sweep.Sizes) {
		fmt.Fprintf(b.out, "The file holds %s, and is repeated to fill longer inputs.\n", report.FormatBytes(int64(b.fieldBytes)))
	}
}

// measure shows each case as soon as it is done.
func (b *collectiveBench) measure(t transport.Comm, link speedup.Link) error {
	return b.sweep.Run(t, func(c speedup.Case) {
		if t.Rank() != 0 {
			return
		}
		c.Link = link
		b.report.Cases = append(b.report.Cases, c)
		progress := ""
		if all := len(b.rates) * len(b.sweep.Sizes) * len(b.sweep.Bounds); all > 1 {
			progress = fmt.Sprintf("[%d/%d] ", len(b.report.Cases), all)
		}
		switch {
		case !b.json:
			fmt.Fprintf(b.out, "\n%s%s\n%s", progress, c.Heading(), c.Table())
		case progress != "":
			fmt.Fprintf(b.status, "%s%s\n", progress, c.Heading())
		}
	})
}

func (b *collectiveBench) conclude() error {
	if b.json {
		if err := writeJSON(b.out, b.report); err != nil {
			return err
		}
	}
	for _, c := range b.report.Cases {
		if !c.Right() {
			return fmt.Errorf("a result is outside its bound at %s, which is a bug in Skein", c.Heading())
		}
	}
	if !b.json {
		fmt.Fprintf(b.out, "\n%s\n", b.report.Verdict())
	}
	if b.svg == "" {
		return nil
	}
	return b.report.WriteChart(b.svg)
}
