package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skein-hpc/skein/cmd/skein/internal/archive"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/data/datafile"
	"github.com/skein-hpc/skein/internal/report"
)

func newCompressCommand() *cobra.Command {
	var (
		c     = conversion{isInput: func(path string) bool { return hasDataExtension(path) && !isArchive(path) }}
		bound codec.Bound
		level codec.Level
	)
	cmd := &cobra.Command{
		Use:   "compress FILE [OUTPUT]",
		Short: "Compress a .f32, .f64 or .npy file, exactly or within a bound",
		Long: `Compresses a file of raw little-endian floats (.f32, .f64) or one NumPy array of
numbers (.npy). Integers, booleans and float16s are always exact, whatever the bound.
OUTPUT is FILE.skz unless given. FILE is kept.`,
		Example: "  skein compress field.npy\n  skein compress --bound rel:1e-4 field.f32 field.skz",
		Args:    fileAndOutput,
		RunE: func(cmd *cobra.Command, args []string) error {
			in, err := datafile.Open(args[0])
			if err != nil {
				return err
			}
			defer in.Close()
			c.from, c.to = args[0], args[0]+archive.Extension
			if len(args) > 1 {
				c.to = args[1]
			}
			if warning := config.BoundWarning(bound); warning != "" {
				cmd.PrintErrln("skein:", warning)
			}
			var applied codec.Bound
			written, err := c.run(cmd, func(w io.Writer, progress archive.Progress) (err error) {
				applied, err = archive.Write(w, in, bound, level, progress)
				return err
			})
			if err != nil {
				return err
			}
			read := int64(len(in.Header)) + in.Count*int64(in.Width)
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: %s to %s, ratio %.2f, %s\n",
				c.to, report.FormatBytes(read), report.FormatBytes(written), float64(read)/float64(written), describeBound(bound, applied))
			return err
		},
	}
	cmd.Flags().TextVar(&bound, "bound", codec.Bound{}, "the largest error, a `bound`: exact, abs:E, rel:E or pointwise:E")
	cmd.Flags().TextVar(&level, "level", codec.Dense, "the `level`: fastest, fast or dense")
	c.addFlags(cmd)
	return cmd
}

func describeBound(asked, applied codec.Bound) string {
	if asked == applied {
		return asked.String()
	}
	return fmt.Sprintf("%v, which is %v here", asked, applied)
}

func newDecompressCommand() *cobra.Command {
	c := conversion{isInput: isArchive}
	cmd := &cobra.Command{
		Use:   "decompress FILE [OUTPUT]",
		Short: "Give back a file that skein compress wrote",
		Long: `Checks FILE and writes the values in the format of the original, with its NumPy
header if it had one. OUTPUT is FILE without .skz unless given. FILE is kept.`,
		Example: "  skein decompress field.npy.skz\n  skein decompress field.skz copy.f32",
		Args:    fileAndOutput,
		RunE: func(cmd *cobra.Command, args []string) error {
			in, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer in.Close()
			r, err := archive.NewReader(in, args[0])
			if err != nil {
				return err
			}
			c.from = args[0]
			if c.to, err = extractedName(args, r.Extension()); err != nil {
				return err
			}
			written, err := c.run(cmd, r.Extract)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: %s\n", c.to, report.FormatBytes(written))
			return err
		},
	}
	c.addFlags(cmd)
	return cmd
}

// extractedName returns the name of the output. It refuses one whose extension
// would make others misread the values.
func extractedName(args []string, extension string) (string, error) {
	name := args[len(args)-1]
	if len(args) == 1 {
		var found bool
		if name, found = strings.CutSuffix(name, archive.Extension); !found {
			return "", fmt.Errorf("%s does not end in %s, so name the output too", name, archive.Extension)
		}
	}
	switch given := strings.ToLower(filepath.Ext(name)); {
	case given == extension:
	case hasDataExtension(name):
		return "", fmt.Errorf("%s holds a %s file, so the output cannot be named %s", args[0], extension, name)
	case len(args) == 1:
		name += extension
	}
	return name, nil
}

func fileAndOutput(cmd *cobra.Command, args []string) error {
	if len(args) == 1 || len(args) == 2 {
		return nil
	}
	return errors.New(cmd.Name() + " takes one file and, if you wish, the name of its output (see " + cmd.CommandPath() + " --help)")
}
