package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skein-hpc/skein/internal/report"
)

func newReportCommand() *cobra.Command {
	var svg string
	cmd := &cobra.Command{
		Use:   "report [flags] FILE...",
		Short: "Print saved reports, added up by program",
		Long: `Report reads the JSON files that "skein run --report FILE" wrote, of any release,
and prints one table for each program. Partial reports, of jobs that did not
end, are added up apart.`,
		Example: `  skein report job.json
  skein report --svg month.svg reports/*.json`,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if cmd.Flags().Changed("svg") && svg == "" {
				return errors.New("report: the flag --svg is empty")
			}
			sums, err := readReports(paths)
			if err == nil && svg != "" {
				err = drawReports(svg, sums)
			}
			if err != nil {
				return fmt.Errorf("report: %w", err)
			}
			var tables []string
			for _, d := range sums {
				tables = append(tables, d.Table())
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), strings.Join(tables, "\n"))
			return err
		},
	}
	cmd.Flags().StringVar(&svg, "svg", "", "also draw the bytes between hosts in this `FILE`")
	return cmd
}

// readReports reads the files and adds them up by program. If any is bad, it
// returns no sums, and an error that names every bad file.
func readReports(paths []string) ([]*report.Document, error) {
	if len(paths) == 0 {
		return nil, errors.New("name the files, as in: skein report job.json")
	}
	var reports []*report.Document
	var faults []error
	for _, path := range paths {
		d, err := report.Read(path)
		reports, faults = append(reports, d), append(faults, err)
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	return report.ByProgram(reports), nil
}

func drawReports(path string, sums []*report.Document) error {
	// Refuse to overwrite a report, as "--svg *.json" would.
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		if _, err := report.Read(path); err == nil {
			return fmt.Errorf("--svg would overwrite the report %s", path)
		}
	}
	return report.WriteFile(path, report.SVG(sums))
}
