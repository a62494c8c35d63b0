package main

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/skein-hpc/skein/cmd/skein/internal/archive"
)

// A conversion makes one file from another. The new file appears whole or not at all.
type conversion struct {
	from, to string
	force    bool
	// isInput recognizes a file of the input's kind. If such a file is named as the
	// output, it is most likely a second input from a wildcard, and even --force
	// does not replace it.
	isInput func(path string) bool
}

func (c *conversion) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&c.force, "force", "f", false, "replace OUTPUT if it exists")
}

// run writes the new file with convert, and returns its size.
func (c *conversion) run(cmd *cobra.Command, convert func(io.Writer, archive.Progress) error) (int64, error) {
	source, err := os.Stat(c.from)
	if err != nil {
		return 0, err
	}
	target, err := c.target(source)
	if err != nil {
		return 0, err
	}
	ctx, stop := untilInterrupted(cmd.Context())
	defer stop()
	bar := newProgressBar(cmd.ErrOrStderr(), cmd.Name(), time.Now)
	defer bar.finish()
	return writeAtomically(target, source.Mode().Perm()|0o200, func(w io.Writer) error {
		return convert(w, func(done float64) error {
			bar.show(done)
			if ctx.Err() != nil {
				return fmt.Errorf("%s was not written: %w", c.to, context.Cause(ctx))
			}
			return nil
		})
	})
}

// target returns the path to write. It fails if that would destroy the input,
// or what looks like another.
func (c *conversion) target(source fs.FileInfo) (string, error) {
	if old, err := os.Stat(c.to); err == nil {
		switch {
		case os.SameFile(old, source):
			return "", fmt.Errorf("the output %s is the input itself", c.to)
		case old.Mode().IsRegular() && c.isInput(c.to):
			return "", fmt.Errorf("the output %s looks like a second input, and would be lost: give one file at a time, or remove it first", c.to)
		}
	}
	return outputPath(c.to, c.force)
}

func isArchive(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	_, err = archive.NewReader(f, path)
	return err == nil
}

func hasDataExtension(path string) bool {
	return slices.Contains([]string{".f32", ".f64", ".npy"}, strings.ToLower(filepath.Ext(path)))
}
