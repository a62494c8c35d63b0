// Package chart draws speed-ups as an SVG.
package chart

import (
	"bytes"
	"cmp"
	"fmt"
	"image/color"
	"maps"
	"os"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Point is one speed-up of a series. X is positive, and is drawn on a log scale.
type Point struct {
	Series  string
	X       float64
	Tick    string // the name of X on the axis
	Speedup float64
}

// Okabe and Ito's colours, which colour-blind readers can tell apart.
var palette = []color.RGBA{{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}, {230, 159, 0, 255}, {86, 180, 233, 255}}

// Write draws one line for each series, and a dashed one at a speed-up of 1.
func Write(path, title, xLabel string, points []Point) error {
	p := newPlot(title, xLabel)
	var names []string
	series, ticks := map[string]plotter.XYs{}, map[float64]string{}
	for _, pt := range points {
		if series[pt.Series] == nil {
			names = append(names, pt.Series)
		}
		series[pt.Series], ticks[pt.X] = append(series[pt.Series], plotter.XY{X: pt.X, Y: pt.Speedup}), pt.Tick
	}
	if len(ticks) < 2 {
		return fmt.Errorf("a chart needs two values of %s or more", xLabel)
	}
	for i, name := range names {
		slices.SortFunc(series[name], func(a, b plotter.XY) int { return cmp.Compare(a.X, b.X) })
		line, dots, err := plotter.NewLinePoints(series[name])
		if err != nil {
			return err
		}
		line.Color, line.Width = palette[i%len(palette)], 2
		if lap := i / len(palette); lap > 0 {
			line.Dashes = []vg.Length{vg.Length(3 * lap), 2}
		}
		dots.Color, dots.Shape, dots.Radius = line.Color, draw.CircleGlyph{}, 3
		p.Add(line, dots)
		p.Legend.Add(name+"\u00a0", line, dots) // The space keeps the text off its line.
	}
	var marks plot.ConstantTicks
	for _, x := range slices.Sorted(maps.Keys(ticks)) {
		marks = append(marks, plot.Tick{Value: x, Label: ticks[x]})
	}
	p.X.Tick.Marker = marks
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = p.X.Min/1.15, p.X.Max*1.15, 0, max(p.Y.Max, 1)*1.15
	return save(p, path)
}

func newPlot(title, xLabel string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, xLabel, "times as fast as plain"
	p.Title.Padding, p.Legend.Top, p.Legend.XOffs = 8, true, -8
	p.X.Scale = plot.LogScale{}
	for _, f := range []*font.Font{
		&p.Title.TextStyle.Font, &p.X.Label.TextStyle.Font, &p.Y.Label.TextStyle.Font,
		&p.X.Tick.Label.Font, &p.Y.Tick.Label.Font, &p.Legend.TextStyle.Font,
	} {
		f.Variant = "Sans"
	}
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{230}, color.Gray{230}
	even := plotter.NewFunction(func(float64) float64 { return 1 })
	even.Color, even.Dashes = color.Gray{100}, []vg.Length{4, 4}
	p.Add(grid, even)
	return p
}

func save(p *plot.Plot, path string) error {
	canvas, err := p.WriterTo(18*vg.Centimeter, 10*vg.Centimeter, "svg")
	if err != nil {
		return err
	}
	var svg bytes.Buffer
	if _, err := canvas.WriteTo(&svg); err != nil {
		return err
	}
	return os.WriteFile(path, svg.Bytes(), 0o666)
}
