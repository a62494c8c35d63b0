package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/report/page"
)

func newReportCommand() *cobra.Command {
	drawings := []drawing{
		{flag: "html", usage: "also write them as one page, which needs no network, to this `FILE`", draw: page.Render},
		{flag: "svg", usage: "also draw the bytes between hosts in this `FILE`", draw: func(sums []*report.Document) ([]byte, error) { return report.SVG(sums), nil }},
	}
	cmd := &cobra.Command{
		Use:   "report [flags] FILE...",
		Short: "Print saved reports: what limits each program, and what Skein saved",
		Long: `Report reads the JSON files that "skein run --report FILE" wrote, of any release,
and prints one report for each program, with its runs added up. Runs in another
mode, runs on one host, and jobs that did not end are added up apart.`,
		Example: `  skein report job.json
  skein report --html job.html job.json
  skein report --svg month.svg reports/*.json`,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, paths []string) error {
			asked := slices.DeleteFunc(slices.Clone(drawings), func(d drawing) bool { return !cmd.Flags().Changed(d.flag) })
			if err := printReports(cmd.OutOrStdout(), paths, asked); err != nil {
				return fmt.Errorf("report: %w", err)
			}
			return nil
		},
	}
	for i, d := range drawings {
		cmd.Flags().StringVar(&drawings[i].path, d.flag, "", d.usage)
	}
	return cmd
}

// drawing is a file that a flag asks for.
type drawing struct {
	flag, usage, path string
	draw              func([]*report.Document) ([]byte, error)
}

func printReports(out io.Writer, paths []string, drawings []drawing) error {
	for i, d := range drawings {
		if err := d.check(drawings[:i]); err != nil {
			return err
		}
	}
	sums, err := readReports(paths)
	if err != nil {
		return err
	}
	for _, d := range drawings {
		data, err := d.draw(sums)
		if err == nil {
			err = report.WriteFile(d.path, data)
		}
		if err != nil {
			return err
		}
	}
	var tables []string
	for _, d := range sums {
		tables = append(tables, d.Table())
	}
	_, err = fmt.Fprint(out, strings.Join(tables, "\n"))
	return err
}

// readReports reads the files and adds them up by program. If any is bad, it
// returns no sums, and an error that names every bad file.
func readReports(paths []string) ([]*report.Document, error) {
	if len(paths) == 0 {
		return nil, errors.New("name the files, as in: skein report job.json")
	}
	var reports []*report.Document
	var faults []error
	for _, path := range distinctFiles(paths) {
		d, err := report.Read(path)
		reports, faults = append(reports, d), append(faults, err)
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	return report.ByProgram(reports), nil
}

// distinctFiles keeps one name of each file, since patterns that overlap, or a link to the latest report, would
// count a run twice.
func distinctFiles(paths []string) (distinct []string) {
	seen := map[string]bool{}
	for _, path := range paths {
		target, err := filepath.EvalSymlinks(path)
		if err == nil {
			target, err = filepath.Abs(target)
		}
		if err != nil || !seen[target] { // Reading the file will give the error.
			seen[target], distinct = true, append(distinct, path)
		}
	}
	return distinct
}

// check refuses to overwrite a report, as "--html *.json" would, even one that is damaged or of a later release.
func (d drawing) check(earlier []drawing) error {
	if d.path == "" {
		return fmt.Errorf("the flag --%s is empty", d.flag)
	}
	if d.path == "-" {
		return fmt.Errorf("--%s needs a file, since the text goes to the standard output; for one named -, write ./-", d.flag)
	}
	for _, other := range earlier {
		if filepath.Clean(other.path) == filepath.Clean(d.path) {
			return fmt.Errorf("--%s and --%s both name %s", other.flag, d.flag, d.path)
		}
	}
	if info, err := os.Stat(d.path); err == nil && info.Mode().IsRegular() {
		if _, err := report.Read(d.path); err == nil || strings.EqualFold(filepath.Ext(d.path), ".json") {
			return fmt.Errorf("--%s would overwrite the report %s; name a file for it first, as in: skein report --%[1]s job.%[1]s job.json", d.flag, d.path)
		}
	}
	return nil
}
