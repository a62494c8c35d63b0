package halo

import "iter"

// MaxDims is the most axes that a grid may have.
const MaxDims = 5

// Point is a cell's global coordinates, or an offset between cells. Axis 0
// varies fastest in memory. Entries past the grid's last axis are zero.
//
// Ghosts continue the numbering without wrapping round: the cell before 0 is -1.
type Point [MaxDims]int

// Box is the cells from Lo up to, but not including, Hi on every axis.
// Axes that the grid does not have are ignored.
type Box struct {
	Lo, Hi Point
}

func (p Point) plus(q Point) Point {
	return Point{p[0] + q[0], p[1] + q[1], p[2] + q[2], p[3] + q[3], p[4] + q[4]}
}

func (p Point) negated() Point { return Point{-p[0], -p[1], -p[2], -p[3], -p[4]} }

func (p Point) product() int {
	return p[0] * p[1] * p[2] * p[3] * p[4]
}

func (p Point) dot(q Point) int {
	return p[0]*q[0] + p[1]*q[1] + p[2]*q[2] + p[3]*q[3] + p[4]*q[4]
}

func (p Point) nonZero() int {
	n := 0
	for _, x := range p {
		if x != 0 {
			n++
		}
	}
	return n
}

// strides are those of a plain array with extents p.
func (p Point) strides() Point {
	return Point{1, p[0], p[0] * p[1], p[0] * p[1] * p[2], p[0] * p[1] * p[2] * p[3]}
}

// The methods below take boxes whose unused axes run from 0 to 1.

func (b Box) extents() Point {
	var n Point
	for k := range n {
		n[k] = max(b.Hi[k]-b.Lo[k], 0)
	}
	return n
}

func (b Box) empty() bool {
	for k := range b.Lo {
		if b.Hi[k] <= b.Lo[k] {
			return true
		}
	}
	return false
}

func (b *Box) contains(p *Point) bool {
	for k, x := range p {
		if x < b.Lo[k] || x >= b.Hi[k] {
			return false
		}
	}
	return true
}

func (b Box) covers(inner Box) bool {
	for k := range b.Lo {
		if inner.Lo[k] < b.Lo[k] || inner.Hi[k] > b.Hi[k] {
			return false
		}
	}
	return true
}

// within is the part of b that lies in outer.
func (b Box) within(outer Box) Box {
	for k := range b.Lo {
		b.Lo[k], b.Hi[k] = max(b.Lo[k], outer.Lo[k]), min(b.Hi[k], outer.Hi[k])
	}
	return b
}

// advance moves p by step within b, axis 0 first, and reports false once p has passed the end.
func (b *Box) advance(p, step *Point) bool {
	for k := range p {
		if p[k] += step[k]; p[k] < b.Hi[k] {
			return true
		}
		p[k] = b.Lo[k]
	}
	return false
}

var everyCell = Point{1, 1, 1, 1, 1}

// points yields every step-th point of b, axis 0 first.
func (b Box) points(step Point) iter.Seq[Point] {
	return func(yield func(Point) bool) {
		for p, more := b.Lo, !b.empty(); more && yield(p); {
			more = b.advance(&p, &step)
		}
	}
}
