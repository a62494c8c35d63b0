package report

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/skein-hpc/skein/internal/config"
)

// Table is the report for people to read.
func (d *Document) Table() string {
	var out strings.Builder
	fmt.Fprintf(&out, "skein: report, summed over %d ranks\n", d.Ranks)
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "call\tpath\tcalls\tbytes\tseconds\ton the wire\tratio\tlargest bound")
	for c := range config.NumCalls {
		if c != config.Send {
			d.Calls[c.String()].writeRows(w, c.String())
		}
	}
	d.PointToPoint.writeRows(w, "point-to-point")
	_ = w.Flush() // a strings.Builder cannot fail
	if all := d.Total.Bytes + d.PointToPoint.Bytes; all > 0 {
		reached := d.Total.Compressed.Bytes + d.PointToPoint.Compressed.Bytes
		fmt.Fprintf(&out, "skein: compressed %s of %s (%.1f%%)\n", FormatBytes(reached), FormatBytes(all), 100*float64(reached)/float64(all))
	}
	return out.String()
}

func (e Entry) writeRows(w io.Writer, call string) {
	if z := e.Compressed; z.Calls > 0 {
		fmt.Fprintf(w, "%s\tcompressed\t%s\t%s\t%s\t%s\n", call, z.cells(), FormatBytes(z.WireBytes), z.ratio(), z.bound())
	}
	for r := range numReasons {
		if amount, arose := e.NotCompressed[r.String()]; arose {
			fmt.Fprintf(w, "%s\tplain: %s\t%s\t-\t-\t-\n", call, strings.ReplaceAll(r.String(), "_", " "), amount.cells())
		}
	}
}

func (a Amount) cells() string {
	seconds := "-"
	if a.Seconds > 0 {
		seconds = fmt.Sprintf("%.4f", a.Seconds)
	}
	return fmt.Sprintf("%d\t%s\t%s", a.Calls, FormatBytes(a.Bytes), seconds)
}

func (z CompressedAmount) ratio() string {
	if z.WireBytes == 0 {
		return "-"
	}
	return fmt.Sprintf("%.2f", float64(z.RawBytes)/float64(z.WireBytes))
}

func (z CompressedAmount) bound() string {
	if z.LargestBound == 0 {
		return "exact"
	}
	return fmt.Sprintf("%.3g", z.LargestBound)
}

// FormatBytes writes a size for people, as "512 B" or "4.0 MiB".
func FormatBytes(n int64) string {
	if n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	size, unit := float64(n)/1024, 0
	for ; size >= 1024; unit++ {
		size /= 1024
	}
	return fmt.Sprintf("%.1f %ciB", size, "KMGTPE"[unit])
}
