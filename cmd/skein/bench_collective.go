package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skein-hpc/skein/cmd/skein/internal/speedup"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/data/datafile"
	"github.com/skein-hpc/skein/internal/data/sample"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport/launcher"
)

const (
	maxBenchBytes     = 1 << 30
	maxSimulatedRanks = 256
	maxSimulatedBytes = 4 << 30 // in the buffers of all goroutine ranks
)

// collectiveFlags is the command line as it was typed.
type collectiveFlags struct {
	data, svg                    string
	bounds, sizes, links, levels []string
	ranks, perHost               int
	json                         bool
}

func newBenchCollectiveCommands() (commands []*cobra.Command) {
	for _, call := range speedup.Calls {
		commands = append(commands, newBenchCollectiveCommand(call))
	}
	return commands
}

func newBenchCollectiveCommand(call config.Call) *cobra.Command {
	var f collectiveFlags
	name := strings.ReplaceAll(speedup.Name(call), "_", "-")
	cmd := &cobra.Command{
		Use:   name,
		Short: fmt.Sprintf("Time a plain and a compressed %s, and check the error", name),
		Long: `Times the call plain and compressed in one run, and shows the bytes on the wire and
the largest error beside the bound. The error of a sum is what it has beyond the
rounding that a plain sum may have too. Where hosts have several ranks, it also
times a call with short parts by host, in which a host's ranks meet first.

Under an MPI launcher it measures the real network. Otherwise the ranks are
goroutines, on a simulated link. Lists, with commas, are swept in all combinations.`,
		Example: fmt.Sprintf(`  skein bench %[1]s
  skein bench %[1]s --link 100mbit,1gbit,10gbit --bound exact,rel:1e-4 --svg chart.svg
  mpirun -n 8 skein bench %[1]s --data field.npy --bytes 64KiB,1MiB,16MiB`, name),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			b, err := f.parse(cmd, call)
			if err != nil {
				return err
			}
			if b.launched {
				return b.runOnMPI(cmd.Context())
			}
			return b.runSimulated(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.data, "data", "", "a .f32, .f64 or .npy `FILE` (default: the "+sample.Name+")")
	flags.StringSliceVar(&f.bounds, "bound", []string{"rel:1e-4"}, "`BOUNDS`: exact, abs:E, rel:E or pointwise:E")
	flags.StringSliceVar(&f.sizes, "bytes", []string{"4MiB"}, "`SIZES` of each rank's input, up to 1GiB")
	flags.StringSliceVar(&f.levels, "level", []string{"fast", "dense", "fastest"}, "`LEVELS` of the codec")
	flags.IntVar(&f.ranks, "ranks", 2, "`N` goroutine ranks")
	flags.IntVar(&f.perHost, "ranks-per-host", 1, "`N` of them on each simulated host")
	flags.StringSliceVar(&f.links, "link", []string{"1gbit"}, "`RATES` of the simulated link")
	flags.BoolVar(&f.json, "json", false, "write JSON in place of the tables")
	flags.StringVar(&f.svg, "svg", "", "draw speed-up against link speed, or else size, in `FILE`")
	if call == speedup.Barrier {
		adaptToBarrier(cmd, &f)
	}
	return cmd
}

// adaptToBarrier takes away the flags that concern data or a simulation.
func adaptToBarrier(cmd *cobra.Command, f *collectiveFlags) {
	cmd.Short = "Time a barrier, plain and by host"
	cmd.Long = `Times MPI's barrier, and one in which a host's ranks meet first. That needs an MPI
job on several hosts, with several ranks on one of them.`
	cmd.Example = "  mpirun -n 64 skein bench barrier"
	json := cmd.Flags().Lookup("json")
	cmd.ResetFlags()
	cmd.Flags().AddFlag(json)
	f.bounds, f.sizes = []string{"exact"}, []string{"0"}
}

func parseEach[T comparable](flag string, texts []string, parse func(string) (T, error)) (values []T, err error) {
	if len(texts) == 0 {
		return nil, fmt.Errorf("--%s needs a value", flag)
	}
	for _, text := range texts {
		value, err := parse(text)
		if err != nil {
			return nil, fmt.Errorf("--%s: %w", flag, err)
		}
		if !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return values, nil
}

func (f *collectiveFlags) parse(cmd *cobra.Command, call config.Call) (*collectiveBench, error) {
	b := &collectiveBench{collectiveFlags: f, out: cmd.OutOrStdout(), status: cmd.ErrOrStderr(), sweep: speedup.Sweep{Call: call}}
	var errs [4]error
	b.sweep.Bounds, errs[0] = parseEach("bound", f.bounds, codec.ParseBound)
	b.sweep.Sizes, errs[1] = parseEach("bytes", f.sizes, parseBenchSize)
	b.sweep.Levels, errs[2] = parseEach("level", f.levels, func(text string) (l codec.Level, err error) {
		err = l.UnmarshalText([]byte(text))
		return l, err
	})
	b.rates, errs[3] = parseEach("link", f.links, config.ParseLink)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	if _, b.launched = launcher.Detect(); b.launched {
		for _, flag := range []string{"ranks", "ranks-per-host", "link"} {
			if cmd.Flags().Changed(flag) {
				return nil, fmt.Errorf("--%s is for a simulation, and under a launcher the job's own ranks and network are measured", flag)
			}
		}
	}
	if f.svg != "" && len(b.rates) < 2 && len(b.sweep.Sizes) < 2 {
		return nil, errors.New("--svg needs two or more values of --link or of --bytes")
	}
	return b, nil
}

func parseBenchSize(text string) (int, error) {
	n, err := config.ParseBytes(text)
	if err != nil || n > maxBenchBytes {
		return 0, fmt.Errorf("%q is not a size of up to 1GiB, such as 65536 or 4MiB", text)
	}
	return n, nil
}

// prepare loads the data, and checks that the sizes suit it and the ranks.
func (b *collectiveBench) prepare(ranks, hosts int) (err error) {
	r := &b.report
	r.Call, r.Ranks, r.Hosts = speedup.Name(b.sweep.Call), ranks, hosts
	if b.sweep.Call == speedup.Barrier {
		if !speedup.SharesHosts(ranks, hosts) {
			return fmt.Errorf("a barrier by host needs several hosts, and several ranks on one of them; the ranks are %d and the hosts %d", ranks, hosts)
		}
		return nil
	}
	r.Data, r.Type = sample.Name, "float32"
	if b.data == "" {
		b.sweep.Field.Float32 = sample.Wind()
	} else if b.sweep.Field, err = datafile.Read(b.data, min(ranks*max(slices.Max(b.sweep.Sizes), 8), maxBenchBytes)); err != nil {
		return fmt.Errorf("--data: %w", err)
	} else {
		r.Data = filepath.Base(b.data)
	}
	width := 4
	if b.sweep.Field.Float32 == nil {
		r.Type, width = "float64", 8
	}
	if least := slices.Min(b.sweep.Sizes); least < ranks*width {
		return fmt.Errorf("--bytes: %d is too few: %d ranks need at least %d", least, ranks, ranks*width)
	}
	b.fieldBytes = 4*len(b.sweep.Field.Float32) + 8*len(b.sweep.Field.Float64)
	return nil
}

// checkSimulation refuses more ranks or memory than one process should
// simulate.
func (b *collectiveBench) checkSimulation() error {
	if b.sweep.Call == speedup.Barrier {
		return errors.New("goroutine ranks need no link for a barrier; start this under a launcher, as in: mpirun -n 64 skein bench barrier")
	}
	if b.ranks < 2 || b.ranks > maxSimulatedRanks {
		return fmt.Errorf("--ranks: %d is outside 2 to %d", b.ranks, maxSimulatedRanks)
	}
	if b.perHost < 1 || b.perHost >= b.ranks {
		return fmt.Errorf("--ranks-per-host: %d is outside 1 to %d, which would put the %d ranks on several hosts", b.perHost, b.ranks-1, b.ranks)
	}
	buffers := 2 * b.ranks
	if speedup.Pattern(b.sweep.Call) == config.Allgather {
		buffers = (b.ranks + 1) * b.ranks
	}
	if need := int64(buffers) * int64(slices.Max(b.sweep.Sizes)); need > maxSimulatedBytes {
		return fmt.Errorf("--ranks and --bytes ask for %s of buffers, and a simulation may use %s",
			report.FormatBytes(need), report.FormatBytes(maxSimulatedBytes))
	}
	return nil
}

// checkChartPath checks the chart's directory, so that a bad one fails before
// the measurements and not after them.
func (b *collectiveBench) checkChartPath() error {
	if b.svg == "" {
		return nil
	}
	if _, err := os.Stat(filepath.Dir(b.svg)); err != nil {
		return fmt.Errorf("--svg: %w", err)
	}
	return nil
}
