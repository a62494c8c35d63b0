package report

import (
	"fmt"
	"html"
	"strings"
)

// The drawing's measures, in pixels. Each report has a title, two bars, and a line of times.
const (
	pageWidth, margin, barsWidth = 760, 16, 520
	lineHeight, barHeight        = 20, 14
	reportHeight                 = 5 * lineHeight
)

// drawn gives the bytes for a report's bars, and the line below them.
func (d *Document) drawn() (Network, string) {
	switch f := d.Forecast; {
	case f != nil && len(f.Outlooks) > 0:
		return Network{PlainBytes: f.PlainBytes, SentBytes: f.Outlooks[0].SentBytes}, f.headline()
	case d.Hosts == 0:
		return Network{}, d.networkSection().Lines[0]
	case d.Hosts == 1:
		return Network{}, onOneHost
	}
	return d.Network, d.Time.line()
}

// SVG draws the bytes between hosts of each report, without Skein and with it, on one scale.
func SVG(reports []*Document) []byte {
	most := int64(1)
	for _, d := range reports {
		n, _ := d.drawn()
		most = max(most, n.PlainBytes, n.SentBytes)
	}
	var out strings.Builder
	y := margin
	text := func(x int, weight, words string) {
		fmt.Fprintf(&out, `<text x="%d" y="%d" font-weight="%s">%s</text>`+"\n", x, y+barHeight-2, weight, html.EscapeString(words))
		y += lineHeight
	}
	bar := func(bytes int64, color, label string) {
		width := int(barsWidth * float64(bytes) / float64(most))
		fmt.Fprintf(&out, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`+"\n", margin, y, width, barHeight, color)
		text(margin+width+6, "normal", FormatBytes(bytes)+label)
	}
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">`+"\n",
		pageWidth, 2*margin+lineHeight+len(reports)*reportHeight)
	fmt.Fprintln(&out, `<rect width="100%" height="100%" fill="white"/>`)
	text(margin, "bold", "Bytes between hosts")
	for _, d := range reports {
		next := y + reportHeight
		y += lineHeight
		text(margin, "bold", d.Title())
		n, words := d.drawn()
		if n.PlainBytes > 0 || n.SentBytes > 0 {
			bar(n.PlainBytes, "#999999", " without Skein")
			bar(n.SentBytes, "#0072b2", " with it")
		}
		text(margin, "normal", words)
		y = next
	}
	fmt.Fprintln(&out, "</svg>")
	return []byte(out.String())
}
