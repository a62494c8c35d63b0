package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/skein-hpc/skein/internal/config"
)

// Table is the report for people to read.
func (d *Document) Table() string {
	var out strings.Builder
	for _, line := range slices.Concat([]string{d.title()}, d.head(), d.Sockets.lines(), d.HostPlans.lines(), d.Losses.lines(), d.Forecast.lines(d.Hosts)) {
		fmt.Fprintln(&out, "skein:", line)
	}
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "call\tpath\tcalls\tbytes\tseconds\ton the wire\tratio\tlargest bound")
	for _, r := range d.rows() {
		r.write(w)
	}
	_ = w.Flush() // a strings.Builder cannot fail
	for _, line := range d.Advice {
		fmt.Fprintln(&out, "skein:", printable(line))
	}
	return out.String()
}

func (d *Document) title() string {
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
	if d.runs > 1 {
		size = fmt.Sprintf("%d runs of up to %s", d.runs, size)
	}
	if d.Partial {
		return title + ", for rank 0 alone of " + size
	}
	return title + ", summed over " + size
}

// head is the lines that a budget needs.
func (d *Document) head() []string {
	if d.Hosts == 0 {
		return []string{"the release that wrote it counted neither the bytes between hosts nor the time in MPI"}
	}
	bytes := "between hosts: " + d.Network.String()
	if unplaced := d.all().NotCompressed[Intercommunicator.String()].Bytes; unplaced > 0 {
		bytes += ", leaving out " + FormatBytes(unplaced) + " on intercommunicators"
	}
	saved := fmt.Sprintf("saved %.2f s", d.Time.Saved)
	if d.Time.Saved < 0 {
		saved = fmt.Sprintf("cost %.2f s", -d.Time.Saved)
	}
	return []string{bytes, fmt.Sprintf("in MPI: %.2f s of %.2f s; as an estimate, Skein %s", d.Time.InMPI, d.Time.Run, saved)}
}

// String says what was sent, and what was saved.
func (n Network) String() string {
	text := FormatBytes(n.PlainBytes) + " without Skein, " + FormatBytes(n.SentBytes) + " with it"
	if n.SentBytes < n.PlainBytes {
		text += " (" + percent(1-1/n.ratio()) + " less)"
	}
	return text
}

// row is one kind of call.
type row struct {
	Entry
	name   string
	beyond bool
}

func (d *Document) rows() (rows []row) {
	for _, name := range inOrder(d.Calls, config.NumCalls) {
		rows = append(rows, row{d.Calls[name], printable(name), false})
	}
	rows = append(rows, row{d.PointToPoint, "point-to-point", false})
	for _, name := range inOrder(d.OtherCalls, numBeyond) {
		rows = append(rows, row{d.OtherCalls[name], printable(strings.ReplaceAll(name, "_", "-")), true})
	}
	return rows
}

// inOrder gives the keys in the order of the constants that they name, and then those of later releases.
func inOrder[V any, E interface {
	~uint8
	fmt.Stringer
}](m map[string]V, end E) []string {
	place := func(key string) (e E) {
		for e < end && e.String() != key {
			e++
		}
		return e
	}
	return slices.SortedFunc(maps.Keys(m), func(a, b string) int { return cmp.Or(cmp.Compare(place(a), place(b)), cmp.Compare(a, b)) })
}

func (r row) write(w io.Writer) {
	if z := r.Compressed; z.Calls > 0 {
		fmt.Fprintf(w, "%s\tcompressed\t%s\t%s\t%s\t%s\n", r.name, z.cells(), FormatBytes(z.WireBytes), z.ratio(), z.bound())
	}
	plain := func(why string, a Amount) { fmt.Fprintf(w, "%s\tplain: %s\t%s\t-\t-\t-\n", r.name, why, a.cells()) }
	for _, why := range inOrder(r.NotCompressed, numReasons) {
		plain(printable(strings.ReplaceAll(why, "_", " ")), r.NotCompressed[why])
	}
	if r.beyond {
		plain("always", r.Amount)
	}
}

// printable keeps a name from acting on the terminal, or from passing for a line of ours.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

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
