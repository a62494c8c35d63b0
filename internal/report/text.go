package report

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/skein-hpc/skein/internal/config"
)

// Section is one part of the report for people, which the text and the page both show.
type Section struct {
	Title string
	Lines []string // that come before the table
	Head  []string // of the table; nil if there is none
	Rows  []Row

	// The page draws these, unless they are nil.
	Network *Network // in place of the first line
	Matrix  *Matrix
}

// Row is one of a table's.
type Row struct {
	Cells []string
	Bar   float64 // a share from 0 to 1, which the page draws behind the last cell
}

// HasBarAt reports whether the bar is behind a cell.
func (r Row) HasBarAt(cell int) bool { return r.Bar > 0 && cell == len(r.Cells)-1 }

// Sections is all that follows the verdict and the advice, in order.
func (d *Document) Sections() []Section {
	return slices.DeleteFunc([]Section{
		d.forecastSection(),
		d.networkSection(),
		d.memorySection(),
		d.timeSection(),
		d.lengthSection(),
		d.matrixSection(),
		d.choiceSection(),
		d.callSection(),
		d.compressedSection(),
		d.plainSection(),
	}, func(s Section) bool { return len(s.Lines)+len(s.Rows) == 0 })
}

// Title says whose report this is.
func (d *Document) Title() string {
	title, size := "report", count(d.Ranks, "rank")
	if d.Partial {
		title = "partial report"
	}
	if d.Program != "" {
		title += " of " + printable(d.Program)
	}
	if d.Hosts > 0 {
		size += " on " + count(d.Hosts, "host")
	}
	if mode := d.Settings["SKEIN_MODE"]; mode != "" && mode != config.Auto.String() {
		size += ", in mode " + printable(mode)
	}
	if d.runs > 1 {
		size = fmt.Sprintf("%d runs of up to %s", d.runs, size)
	}
	if d.Partial {
		return title + ", for rank 0 alone of " + size
	}
	return title + ", summed over " + size
}

// Table is the report as text, for people to read.
func (d *Document) Table() string {
	var out strings.Builder
	say := func(lines []string) {
		for _, line := range lines {
			fmt.Fprintln(&out, "skein:", printable(line))
		}
	}
	say(slices.Concat([]string{d.Title()}, d.verdictLines(), d.Advice))
	for _, s := range d.Sections() {
		fmt.Fprintln(&out)
		if say(s.Lines); len(s.Rows) == 0 {
			continue
		}
		w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(w, strings.Join(s.Head, "\t"))
		for _, r := range s.Rows {
			fmt.Fprintln(w, strings.Join(r.Cells, "\t"))
		}
		_ = w.Flush() // a strings.Builder cannot fail
	}
	return out.String()
}
