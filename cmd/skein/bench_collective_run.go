package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/cmd/skein/internal/speedup"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/report"
)

// collectiveBench is one run of "skein bench" on a collective or a send. Only rank 0 writes.
type collectiveBench struct {
	*collectiveFlags
	out, status io.Writer
	launched    bool
	sweep       speedup.Sweep
	rates       []config.Link
	fieldBytes  int
	report      speedup.Report
}

func (b *collectiveBench) runSimulated(ctx context.Context) error {
	if err := errors.Join(b.checkSimulation(), b.checkChartPath()); err != nil {
		return err
	}
	if err := b.prepare(b.ranks, (b.ranks+b.perHost-1)/b.perHost); err != nil {
		return err
	}
	b.report.Simulated = true
	network := "The ranks are goroutines and the link is simulated. Start this under mpirun to measure a real one."
	if cores := runtime.GOMAXPROCS(0); b.ranks > cores {
		network += fmt.Sprintf("\nThey share %d cores, so compression looks slower than it would be.", cores)
	}
	if b.perHost > 1 {
		network += "\nThe link charges for bytes alone, so it does not show what fewer messages gain."
	}
	b.introduce(network)
	for _, link := range b.rates {
		if err := b.sweep.RunSimulated(ctx, b.ranks, b.perHost, link, b.show); err != nil {
			return err
		}
	}
	return b.conclude()
}

func (b *collectiveBench) runOnMPI(ctx context.Context) error {
	var rank int
	prepare := func(c *skein.Comm) error {
		rank = c.Rank()
		return b.prepareJob(c)
	}
	if err := b.sweep.RunMPI(ctx, prepare, b.show); err != nil || rank != 0 {
		return err
	}
	return b.conclude()
}

func (b *collectiveBench) prepareJob(c *skein.Comm) error {
	if c.Size() < 2 {
		return errors.New("the job has 1 rank, and a benchmark needs 2 or more to send anything")
	}
	if err := b.prepare(c.Size(), speedup.Hosts(c)); err != nil {
		return err
	}
	if c.Rank() == 0 {
		if err := b.checkChartPath(); err != nil {
			return err
		}
		network := fmt.Sprintf("The ranks are MPI processes on %d hosts, and the network is real.", b.report.Hosts)
		if b.report.Hosts == 1 {
			network = "The ranks are MPI processes on one host, so this measures shared memory, not a network."
		}
		b.introduce(network)
	}
	return nil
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

// show adds a case to the report, and prints it.
func (b *collectiveBench) show(c speedup.Case) {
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
