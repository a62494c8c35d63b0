package tree

import (
	"cmp"
	"fmt"
	"math"
	"slices"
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
// with equal numbers of points, so clustered points give an even load too.
// It does not communicate, and gives the same result on every machine.
func FromPoints(coordinates []float64, how Clustering) (*Geometry, error) {
	how = Clustering{cmp.Or(how.Dimensions, 3), cmp.Or(how.LeafSize, 64), cmp.Or(how.Children, 2), cmp.Or(how.Separation, 0.5)}
	if err := how.check(coordinates); err != nil {
		return nil, failed("FromPoints", err)
	}
	b := builder{Clustering: how, coordinates: coordinates, g: &Geometry{dimensions: how.Dimensions}}
	b.divide()
	b.g.list(how.Separation)
	return b.g, nil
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

type builder struct {
	Clustering
	coordinates []float64
	g           *Geometry
	keys        []key
}

// key orders points along an axis, and equal ones by index, so that the order is unique.
type key struct {
	x     float64
	point int
}

// divide adds whole levels until the fullest cell is small enough.
func (b *builder) divide() {
	g, points := b.g, len(b.coordinates)/b.Dimensions
	g.order, b.keys = make([]int, points), make([]key, points)
	for i := range g.order {
		g.order[i] = i
	}
	b.cut(interval{0, points}, 1)
	for fullest := points; fullest > b.LeafSize; fullest = (fullest-1)/b.Children + 1 {
		for _, span := range g.spans[len(g.Children):] {
			parts := min(b.Children, span.len())
			g.Children = append(g.Children, parts)
			b.cut(span, parts)
		}
	}
	g.Children = append(g.Children, make([]int, len(g.spans)-len(g.Children))...)
}

// cut appends the given number of cells, which share a span's points evenly.
func (b *builder) cut(span interval, parts int) {
	g, used := b.g, len(b.g.boxes)
	points := g.order[span.first:span.end]
	g.boxes = b.appendBox(g.boxes, points)
	if parts == 1 {
		g.spans = append(g.spans, span)
		return
	}
	b.sortAlong(longestSide(g.Box(len(g.spans))), points)
	g.boxes = g.boxes[:used]
	middle := span.first + span.len()*(parts/2)/parts
	b.cut(interval{span.first, middle}, parts/2)
	b.cut(interval{middle, span.end}, parts-parts/2)
}

func (b *builder) point(i int) []float64 { return b.coordinates[i*b.Dimensions:][:b.Dimensions] }

func (b *builder) appendBox(boxes []float64, points []int) []float64 {
	used := len(boxes)
	boxes = append(append(boxes, b.point(points[0])...), b.point(points[0])...)
	low, high := boxes[used:], boxes[used+b.Dimensions:]
	for _, i := range points {
		for axis, x := range b.point(i) {
			low[axis], high[axis] = min(low[axis], x), max(high[axis], x)
		}
	}
	return boxes
}

func longestSide(low, high []float64) int {
	longest := 0
	for axis := range low {
		if high[axis]-low[axis] > high[longest]-low[longest] {
			longest = axis
		}
	}
	return longest
}

func (b *builder) sortAlong(axis int, points []int) {
	keys := b.keys[:len(points)]
	for i, point := range points {
		keys[i] = key{b.point(point)[axis], point}
	}
	slices.SortFunc(keys, func(p, q key) int {
		if p.x == q.x {
			return p.point - q.point
		}
		return cmp.Compare(p.x, q.x)
	})
	for i := range points {
		points[i] = keys[i].point
	}
}
