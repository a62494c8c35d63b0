package speedup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/skein-hpc/skein/bench/chart"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/report"
)

// Report is a whole run, in the shape of its JSON.
type Report struct {
	Call      string `json:"call"`
	Data      string `json:"data,omitempty"`
	Type      string `json:"type,omitempty"`
	Ranks     int    `json:"ranks"`
	Hosts     int    `json:"hosts"`
	Simulated bool   `json:"simulated"`
	Cases     []Case `json:"cases"`
}

// Title says what was measured.
func (r *Report) Title() string {
	name := strings.ToUpper(r.Call[:1]) + r.Call[1:]
	if r.Data == "" {
		return fmt.Sprintf("%s on %d ranks", name, r.Ranks)
	}
	return fmt.Sprintf("%s on %d ranks: %s, %s", name, r.Ranks, r.Data, r.Type)
}

// Heading names the case.
func (c Case) Heading() string {
	var terms []string
	if c.Link != 0 {
		terms = append(terms, c.Link.String())
	}
	if c.Bytes > 0 {
		terms = slices.Concat([]string{report.FormatBytes(int64(c.Bytes)) + " a rank"}, terms, []string{c.Bound.String()})
	}
	return cmp.Or(strings.Join(terms, ", "), "no data")
}

// Table formats the case as a table.
func (c Case) Table() string {
	const row = "  %-7s %9s %9s %12s %6s %14s %11s\n"
	w := &strings.Builder{}
	fmt.Fprintf(w, row, "", "time", "speed-up", "on the wire", "ratio", "largest error", "bound")
	for i, p := range c.Paths {
		speedup, wire, ratio, largest, bound := "-", "-", "-", "-", "-"
		if p.WireBytes > 0 {
			wire = report.FormatBytes(p.WireBytes)
		}
		if i > 0 {
			speedup, largest, bound = fmt.Sprintf("%.2f×", p.Speedup), c.formatError(p.LargestError), c.formatError(c.allowedOn(p))
		}
		if i > 0 && p.WireBytes > 0 {
			ratio = fmt.Sprintf("%.2f", float64(c.Paths[0].WireBytes)/float64(p.WireBytes))
		}
		fmt.Fprintf(w, row, p.Name, formatSeconds(p.Seconds), speedup, wire, ratio, largest, bound)
	}
	return w.String()
}

func (c Case) formatError(e float64) string {
	if c.Bound.Kind() == codec.KindPointwise {
		return fmt.Sprintf("%.3g|x|", e)
	}
	return fmt.Sprintf("%.4g", e)
}

func formatSeconds(s float64) string {
	switch {
	case s < 1e-3:
		return fmt.Sprintf("%.0f µs", s*1e6)
	case s < 1:
		return fmt.Sprintf("%.1f ms", s*1e3)
	}
	return fmt.Sprintf("%.2f s", s)
}

// Verdict says whether Skein would help. It assumes that all results were
// within their bounds.
func (r *Report) Verdict() string {
	// A smaller gain is within the noise of a few rounds.
	const gain = 1.05
	var paid int
	var best Path
	for _, c := range r.Cases {
		best = slices.MaxFunc(c.Paths, func(a, b Path) int { return cmp.Compare(a.Speedup, b.Speedup) })
		if best.Speedup >= gain {
			paid++
		}
	}
	right := "Every value is within its bound. "
	if r.Data == "" {
		right = ""
	}
	switch {
	case paid == 0:
		return right + "Skein gains nothing here."
	case len(r.Cases) > 1:
		return right + fmt.Sprintf("Skein gains in %d of these %d cases.", paid, len(r.Cases))
	case best.Name == byHostPath:
		return right + fmt.Sprintf("By host the call is %.1f times as fast.", best.Speedup)
	}
	return right + fmt.Sprintf("At level %s the call is %.1f times as fast.", best.Name, best.Speedup)
}

// WriteChart draws speed-up against link speed, or against size if there is one link.
func (r *Report) WriteChart(path string) error {
	varies := func(differs func(c Case) bool) bool { return slices.ContainsFunc(r.Cases, differs) }
	first := r.Cases[0]
	byLink := varies(func(c Case) bool { return c.Link != first.Link })
	sizes := varies(func(c Case) bool { return c.Bytes != first.Bytes })
	var points []chart.Point
	for _, c := range r.Cases {
		size := report.FormatBytes(int64(c.Bytes))
		for _, p := range c.Paths[1:] {
			point := chart.Point{Series: p.Name + ", " + c.Bound.String(), X: float64(c.Bytes), Tick: size, Speedup: p.Speedup}
			if byLink {
				point.X, point.Tick = float64(c.Link), c.Link.String()
			}
			if byLink && sizes {
				point.Series += ", " + size
			}
			points = append(points, point)
		}
	}
	axis := "input size"
	if byLink {
		axis = "simulated link speed"
	}
	return chart.Write(path, r.Title(), axis, points)
}
