// Package page draws reports as one HTML page, which needs no network and no script. It is apart from package
// report, so that the drop-in does not hold the template engine.
package page

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"slices"
	"strings"

	"github.com/skein-hpc/skein/internal/report"
)

//go:embed page.html
var source string

// Render gives the page of some reports.
func Render(reports []*report.Document) ([]byte, error) {
	page, err := template.New("page").Funcs(template.FuncMap{
		"bytes":   report.FormatBytes,
		"heatmap": newHeatmap,
		"width":   func(share float64) string { return fmt.Sprintf("%.1f", 100*share) },
		"sent":    func(n report.Network) float64 { return shareOfLarger(n.SentBytes, n.PlainBytes) },
		"plain":   func(n report.Network) float64 { return shareOfLarger(n.PlainBytes, n.SentBytes) },
		"isWide":  isWide,
		// A host's full name may be broken anywhere, so that it does not push the figures out of sight.
		"longHead": func(text string) bool { return longestWord(text) > 10 },
		"longCell": func(text string) bool { return longestWord(text) > 17 },
	}).Parse(source)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = page.Execute(&out, reports)
	return out.Bytes(), err
}

func longestWord(text string) (length int) {
	for word := range strings.FieldsSeq(text) {
		length = max(length, len(word))
	}
	return length
}

// isWide reports whether a table needs smaller type, and on a phone a line of its own for each row's name.
func isWide(s report.Section) bool {
	const phoneLetters = 42
	letters := 0
	for column, head := range s.Head {
		width := longestWord(head)
		for _, row := range s.Rows {
			width = max(width, longestWord(row.Cells[column]))
		}
		letters += width
	}
	return letters > phoneLetters
}

func shareOfLarger(a, b int64) float64 { return float64(a) / float64(max(a, b, 1)) }

// heatmap is a matrix as squares, which are darker for more bytes.
type heatmap struct {
	Size, GroupSize int
	First, Last     string // the names of the rows at its ends
	Most            int64
	Cells           []cell // only those that are not empty
}

type cell struct {
	Column, Row int
	Opacity     string
	Label       string
}

func newHeatmap(m *report.Matrix) heatmap {
	const faintest = 0.08
	size := len(m.Bytes)
	h := heatmap{Size: size, GroupSize: m.GroupSize, First: m.GroupName(0), Last: m.GroupName(size - 1), Most: slices.Max(slices.Concat(m.Bytes...))}
	for from, row := range m.Bytes {
		for to, bytes := range row {
			if bytes > 0 { // The root keeps small flows in sight beside large ones.
				opacity := max(math.Sqrt(float64(bytes)/float64(h.Most)), faintest)
				h.Cells = append(h.Cells, cell{to, from, fmt.Sprintf("%.2f", opacity), fmt.Sprintf("%s → %s: %s", m.GroupName(from), m.GroupName(to), report.FormatBytes(bytes))})
			}
		}
	}
	return h
}
