package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/codecbench"
	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/data/datafile"
	"github.com/skein-hpc/skein/internal/data/sample"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/report"
)

// maxCodecBenchBytes keeps a run to a few seconds.
const maxCodecBenchBytes = 64 << 20

type codecReport struct {
	Data    string              `json:"data"`
	Type    string              `json:"type"`
	Bytes   int                 `json:"bytes"`
	Kernels string              `json:"kernels"`
	Results []codecbench.Result `json:"results"`
}

func newBenchCodecCommand() *cobra.Command {
	var (
		path   string
		bound  codec.Bound
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "codec",
		Short: "Measure the codec's ratio, speed and largest error on one core",
		Long: `Encodes and decodes the data at each level, within the bound and exactly. The
largest error is in the bound's own unit. Of a larger file, the first 64 MiB are used.`,
		Example: "  skein bench codec\n  skein bench codec --data field.npy --bound pointwise:1e-8 --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, err := measureCodec(path, cmd.Flags().Changed("data"), bound)
			if err != nil {
				return err
			}
			if err := r.write(cmd.OutOrStdout(), asJSON); err != nil {
				return err
			}
			if i := slices.IndexFunc(r.Results, func(x codecbench.Result) bool { return !x.Right }); i >= 0 {
				return fmt.Errorf("level %s broke the bound %v on %s", r.Results[i].Name, r.Results[i].Bound, r.Data)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&path, "data", "", "a .f32, .f64 or .npy `file` (default: the "+sample.Name+")")
	cmd.Flags().TextVar(&bound, "bound", codec.Rel(1e-4), "the largest error, a `bound`: exact, abs:E, rel:E or pointwise:E")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON instead of a table")
	return cmd
}

func measureCodec(path string, fromFile bool, b codec.Bound) (codecReport, error) {
	if !fromFile {
		return measureCodecOn(sample.Name, sample.Wind(), b)
	}
	a, err := datafile.Read(path, maxCodecBenchBytes)
	switch {
	case err != nil:
		return codecReport{}, err
	case a.Float32 != nil:
		return measureCodecOn(path, a.Float32, b)
	}
	return measureCodecOn(path, a.Float64, b)
}

func measureCodecOn[T codec.Float](name string, values []T, b codec.Bound) (r codecReport, err error) {
	r = codecReport{Data: name, Type: fmt.Sprintf("%T", values[0]), Bytes: len(memory.Bytes(values)), Kernels: kernel.Name()}
	var codecs []codecbench.Codec[T]
	for _, bound := range slices.Compact([]codec.Bound{b, {}}) {
		for _, level := range []codec.Level{codec.Fast, codec.Dense, codec.Fastest} {
			codecs = append(codecs, codecbench.Skein[T](bound, level, r.Bytes))
		}
	}
	r.Results, err = codecbench.Measure(values, codecs, min(max(maxCodecBenchBytes/r.Bytes, 3), 31))
	return r, err
}

func (r *codecReport) write(w io.Writer, asJSON bool) error {
	if asJSON {
		return writeJSON(w, r)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s: %s of %s, one core, %s kernels\n\n", r.Data, report.FormatBytes(int64(r.Bytes)), r.Type, r.Kernels)
	fmt.Fprintln(table, "bound\tlevel\tratio\tencode MB/s\tdecode MB/s\tlargest error")
	for _, x := range r.Results {
		fmt.Fprintf(table, "%v\t%s\t%.2f\t%.0f\t%.0f\t%.3g\n", x.Bound, x.Name, x.Ratio, x.EncodeMBps, x.DecodeMBps, x.MaxError)
	}
	return table.Flush()
}
