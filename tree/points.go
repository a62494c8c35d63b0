package tree

import (
	"cmp"
	"fmt"
	"math"
)

// Clustering says how [FromPoints] divides points. A zero field takes its default.
type Clustering struct {
	// Dimensions is the number of coordinates of a point. The default is 3.
	Dimensions int
	// LeafSize is the most points in a leaf. The default is 64.
	LeafSize int
	// Children is the number of children of a cell that has at least as many
	// points. The default is 2.
	Children int
	// Separation makes two cells far when the gap between their boxes is
	// positive and at least this many times the longer diagonal. The default is 0.5.
	Separation float64
}

// Geometry is a tree over points. All its leaves are on the last level, and
// every ordered pair of points lies in exactly one pair of far cells or of near
// leaves. The lists are symmetric and sorted, and a cell is near itself.
type Geometry struct {
	Cells
	order      []int
	spans      []interval // each cell's points, as a range of order
	boxes      []float64  // each cell's low corner, then its high one
	dimensions int
}

// Points lists the indices of a cell's points: its children's lists, joined.
// The caller must not change it.
func (g *Geometry) Points(cell int) []int {
	span := g.spans[cell]
	return g.order[span.first:span.end:span.end]
}

// Box gives the corners of the smallest box round a cell's points. The caller
// must not change them.
func (g *Geometry) Box(cell int) (low, high []float64) {
	d := g.dimensions
	box := g.boxes[2*d*cell:]
	return box[:d:d], box[d : 2*d : 2*d]
}

// maxCoordinate keeps squared distances finite.
const maxCoordinate = 1e150

// FromPoints builds a tree and its lists from the points' coordinates, one
// point after another. It cuts each cell across its longest side into parts
// with equal numbers of points, and weighs each leaf by its points, so that [New] loads any number of ranks evenly.
// It does not communicate, and gives the same result on every machine.
func FromPoints(coordinates []float64, how Clustering) (*Geometry, error) {
	how = Clustering{cmp.Or(how.Dimensions, 3), cmp.Or(how.LeafSize, 64), cmp.Or(how.Children, 2), cmp.Or(how.Separation, 0.5)}
	if err := how.check(coordinates); err != nil {
		return nil, failed("FromPoints", err)
	}
	g := &Geometry{dimensions: how.Dimensions}
	firstChild := g.addCells(len(coordinates)/how.Dimensions, how)
	g.bisect(coordinates, firstChild)
	g.list(how.Separation, firstChild)
	return g, nil
}

func (c Clustering) check(coordinates []float64) error {
	switch {
	case c.Dimensions < 1:
		return fmt.Errorf("the number of dimensions is %d, and must be positive", c.Dimensions)
	case c.LeafSize < 1:
		return fmt.Errorf("the leaf size is %d, and must be positive", c.LeafSize)
	case c.Children < 2:
		return fmt.Errorf("the number of children is %d, and must be at least 2", c.Children)
	case !(c.Separation > 0 && c.Separation <= math.MaxFloat64):
		return fmt.Errorf("the separation is %v, and must be positive and finite", c.Separation)
	case len(coordinates) == 0 || len(coordinates)%c.Dimensions != 0:
		return fmt.Errorf("%d coordinates are not one or more points of %d each", len(coordinates), c.Dimensions)
	}
	for i, x := range coordinates {
		if !(math.Abs(x) <= maxCoordinate) {
			return fmt.Errorf("point %d has the coordinate %v, which is not between %v and %v", i/c.Dimensions, x, -maxCoordinate, maxCoordinate)
		}
	}
	return nil
}

// addCells adds whole levels until the fullest cell is small enough. The cells and their spans depend only on the
// number of points. It returns each cell's first child, and then the number of cells.
func (g *Geometry) addCells(points int, how Clustering) (firstChild []int) {
	g.spans = []interval{{0, points}}
	for fullest := points; fullest > how.LeafSize; fullest = (fullest-1)/how.Children + 1 {
		for _, span := range g.spans[len(g.Children):] {
			parts := min(how.Children, span.len())
			g.Children, firstChild = append(g.Children, parts), append(firstChild, len(g.spans))
			g.addSpans(span, parts)
		}
	}
	g.Weights = make([]float64, len(g.Children), len(g.spans))
	for _, leaf := range g.spans[len(g.Children):] {
		g.Children, firstChild = append(g.Children, 0), append(firstChild, len(g.spans))
		g.Weights = append(g.Weights, float64(leaf.len()))
	}
	return append(firstChild, len(g.spans))
}

// addSpans appends the given number of cells, which share a span's points evenly.
func (g *Geometry) addSpans(span interval, parts int) {
	if parts == 1 {
		g.spans = append(g.spans, span)
		return
	}
	middle := span.first + span.len()*(parts/2)/parts
	g.addSpans(interval{span.first, middle}, parts/2)
	g.addSpans(interval{middle, span.end}, parts-parts/2)
}
