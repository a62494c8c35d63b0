package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/halo"
)

// haloBench is the flags of "skein bench halo".
type haloBench struct {
	size, shape   []int
	depth, rounds int
	methodNames   []string
	bound         codec.Bound
	star          bool
	file          string
}

func newBenchHaloCommand() *cobra.Command {
	var b haloBench
	cmd := &cobra.Command{
		Use:   "halo",
		Short: "Time a ghost exchange by each method",
		Long: `Time the ghost exchange of a periodic grid of doubles by each method, and check
every ghost. Run it under mpirun or srun, or alone for goroutine ranks.

A time is the median over the rounds of the slowest rank's. Messages and bytes
are what rank 0 sends in one exchange. The grid is filled by repeating a real
field: the built-in one, or --data. SKEIN_MODE=off gives uncompressed times.
History is off, since every round sends the same values.`,
		Example: "  mpirun -n 2 skein bench halo --size 64,64,64 --depth 8\n" +
			"  mpirun -n 2 skein bench halo --bound rel:1e-4 --data wind.f32 --shape 144,73,132",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			methods, err := b.check()
			if err != nil {
				return err
			}
			field, err := loadTiledField(b.file, b.shape)
			if err != nil {
				return err
			}
			// Every round sends the same values, which history would send as whole repeats.
			if err := os.Setenv("SKEIN_HISTORY", "0"); err != nil {
				return err
			}
			return skein.Run(cmd.Context(), func(c *skein.Comm) error {
				return b.run(c, cmd.OutOrStdout(), field, methods)
			})
		},
	}
	flags := cmd.Flags()
	flags.IntSliceVar(&b.size, "size", []int{64, 64, 64}, "cells per rank along each of 1 to 5 axes")
	flags.IntVar(&b.depth, "depth", 8, "ghost depth")
	flags.StringSliceVar(&b.methodNames, "method", []string{"auto", "runs", "views", "shift", "onesided", "pack"}, "methods to time")
	flags.TextVar(&b.bound, "bound", codec.Bound{}, "error `bound` on the ghosts: exact, abs:E, rel:E or pointwise:E")
	flags.BoolVar(&b.star, "star", false, "skip edges and corners")
	flags.IntVar(&b.rounds, "rounds", 200, "exchanges to time for each method")
	flags.StringVar(&b.file, "data", "", "a .f32, .f64 or .npy file to fill the grid from")
	flags.IntSliceVar(&b.shape, "shape", nil, "the extents of --data, fastest axis first (default: its values fill the grid in order)")
	return cmd
}

func (b *haloBench) check() ([]halo.Method, error) {
	const mostRounds = 1_000_000
	switch {
	case b.rounds < 1 || b.rounds > mostRounds:
		return nil, fmt.Errorf("--rounds is %d, and must be 1 to %d", b.rounds, mostRounds)
	case len(b.size) < 1 || len(b.size) > halo.MaxDims:
		return nil, fmt.Errorf("--size has %d axes, and must have 1 to %d", len(b.size), halo.MaxDims)
	case b.depth < 1 || b.depth > slices.Min(b.size):
		return nil, fmt.Errorf("--depth is %d, and must be at least 1 and at most every entry of --size %v", b.depth, b.size)
	case len(b.methodNames) == 0:
		return nil, errors.New("--method needs a value")
	case slices.Max(b.size) > math.MaxInt32:
		return nil, fmt.Errorf("--size is %v, and no entry may pass %d", b.size, math.MaxInt32)
	}
	methods := make([]halo.Method, len(b.methodNames))
	for i, name := range b.methodNames {
		if err := methods[i].UnmarshalText([]byte(name)); err != nil {
			return nil, fmt.Errorf("--method: %w", err)
		}
	}
	return methods, nil
}

func (b *haloBench) run(c *skein.Comm, out io.Writer, field tiledField, methods []halo.Method) error {
	grid, err := skein.NewGrid(c, make([]int, len(b.size)), nil)
	if err != nil {
		return err
	}
	cfg := halo.Config{Ranks: grid.Dims(), Depth: []int{b.depth}, Periodic: []bool{true}}
	for k, n := range b.size {
		cfg.Size = append(cfg.Size, n*cfg.Ranks[k])
	}
	layout, err := halo.NewLayout(c, cfg)
	if err != nil {
		return err
	}
	a, err := halo.NewArray[float64](layout, 1)
	if err != nil {
		return err
	}
	if c.Rank() != 0 {
		out = io.Discard
	}
	fmt.Fprintf(out, "%v doubles on each of %v ranks, depth %d, %s, %v\n\n", b.size, cfg.Ranks, b.depth, field.name, b.bound)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "method\tµs\tmessages\tbytes\terror\tpack µs\tpost µs\twait µs over ranks")
	trial := haloTrial{haloBench: b, comm: c, layout: layout, array: a, value: field.over(cfg.Size), span: field.span}
	for _, m := range methods {
		row, err := trial.measure(m)
		if err != nil {
			return err
		}
		fmt.Fprintln(table, row)
	}
	return errors.Join(table.Flush(), a.Close())
}

// haloTrial is one rank's grid in "skein bench halo".
type haloTrial struct {
	*haloBench
	comm   *skein.Comm
	layout *halo.Layout
	array  *halo.Array[float64]
	value  func(halo.Point) float64
	span   float64 // the field's range
}

// measure gives a method's row of the table.
func (t *haloTrial) measure(m halo.Method) (string, error) {
	for p, v := range t.array.Cells(0, t.layout.Owned()) {
		*v = t.value(p)
	}
	plan, err := halo.NewPlan(t.array, halo.PlanConfig{Method: m, Star: t.star}, skein.Within(t.bound))
	if err != nil {
		return "", err
	}
	for p, v := range t.array.Cells(0, t.layout.Stored()) {
		if t.outside(p) > 0 {
			*v = math.MaxFloat64 // so that a ghost that never arrives fails the check
		}
	}
	const warmUp = 20
	if _, _, err := t.time(plan, warmUp); err != nil {
		return "", err
	}
	plan.ResetTimers()
	took, sent, err := t.time(plan, t.rounds)
	if err != nil {
		return "", err
	}
	worst, err := t.largestError()
	if err != nil {
		return "", err
	}
	timers := plan.Timers()
	each := func(d time.Duration) float64 { return float64(d) / 1e3 / float64(t.rounds) }
	wait, err := skein.Summarize(t.comm, each(timers.Wait))
	name := m.String()
	if m == halo.Auto {
		name += ":" + plan.Method().String()
	}
	return fmt.Sprintf("%s\t%.1f\t%d\t%d\t%.2g\t%.1f\t%.1f\t[%.1f, %.1f, %.1f] (σ: %.1f)", name, float64(took)/1e3, sent.Messages, sent.Bytes,
		worst, each(timers.Pack), each(timers.Post), wait.Min, wait.Mean, wait.Max, wait.StdDev), errors.Join(err, plan.Close())
}

// time runs rounds exchanges, and returns the median one's time and traffic.
func (t *haloTrial) time(plan *halo.Plan, rounds int) (time.Duration, skein.Traffic, error) {
	times, sent := make([]time.Duration, rounds), make([]skein.Traffic, rounds)
	for i := range times {
		if err := t.comm.Barrier(); err != nil {
			return 0, skein.Traffic{}, err
		}
		before, began := t.comm.Traffic(), time.Now()
		if err := plan.Exchange(); err != nil {
			return 0, skein.Traffic{}, err
		}
		times[i] = time.Since(began)
		after := t.comm.Traffic()
		sent[i] = skein.Traffic{Messages: after.Messages - before.Messages, Bytes: after.Bytes - before.Bytes}
	}
	err := skein.Allreduce(t.comm, times, times, skein.Max)
	median := slices.Sorted(slices.Values(times))[rounds/2]
	return median, sent[slices.Index(times, median)], err
}

// outside is the number of axes on which p lies beyond the owned cells.
func (t *haloTrial) outside(p halo.Point) (axes int) {
	owned := t.layout.Owned()
	for k, x := range p {
		if x < owned.Lo[k] || x >= owned.Hi[k] {
			axes++
		}
	}
	return axes
}

// largestError returns the largest error of any ghost on any rank. It fails if
// a cell breaks the bound.
func (t *haloTrial) largestError() (float64, error) {
	worst := 0.0
	for p, got := range t.array.Cells(0, t.layout.Stored()) {
		want := t.value(p)
		if math.Float64bits(*got) == math.Float64bits(want) || t.star && t.outside(p) > 1 {
			continue
		}
		allowed := t.bound.Value()
		switch t.bound.Kind() {
		case codec.KindRel:
			allowed *= t.span
		case codec.KindPointwise:
			allowed *= math.Abs(want)
		}
		if off := math.Abs(*got - want); off <= allowed && t.outside(p) > 0 {
			worst = max(worst, off)
			continue
		}
		return 0, fmt.Errorf("cell %v is %g, and should be within %g of %g", p[:len(t.size)], *got, allowed, want)
	}
	return skein.AllreduceValue(t.comm, worst, skein.Max)
}
