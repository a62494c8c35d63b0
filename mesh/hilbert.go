package mesh

import (
	"math"
	"math/bits"
)

const maxDimensions = 3

// hilbertStep takes the curve one level down: into the child of a cube that holds a point.
type hilbertStep struct {
	digit uint8 // the child's place along the curve
	next  uint8 // the child's orientation, as the first index of its row of steps
}

// hilbertSteps has, for each number of dimensions, a step for each orientation and child. The child's bit i is its
// half along axis i.
var hilbertSteps = [...]*[256]hilbertStep{1: newHilbertSteps(1), 2: newHilbertSteps(2), 3: newHilbertSteps(3)}

// newHilbertSteps works out the steps in n dimensions. In the standard orientation, the curve visits the children in
// the order of the Gray code. Any other is that one, with its axes rotated and then reflected to start at a corner.
func newHilbertSteps(n int) *[256]hilbertStep {
	var steps [256]hilbertStep
	gray := func(i int) int { return i ^ i>>1 }
	row := func(corner, axis int) int { return (corner*n + axis) << n }
	for corner := range 1 << n {
		for axis := range n {
			orient := func(child int) int { return (child<<(axis+1)|child>>(n-axis-1))&(1<<n-1) ^ corner }
			for digit := range 1 << n {
				entry, turn := 0, 0 // where the curve enters the child, and the axis along which it crosses it
				if digit > 0 {
					entry, turn = gray((digit-1)&^1), bits.TrailingZeros(^uint((digit-1)|1))
				}
				steps[row(corner, axis)+orient(gray(digit))] = hilbertStep{uint8(digit), uint8(row(orient(entry), (axis+turn+1)%n))}
			}
		}
	}
	return &steps
}

// curve is a Hilbert curve through a cube.
type curve struct {
	low      []float64 // the cube's low corner
	halfSide float64   // half, so that it is finite for any finite corners
	levels   int
}

func newCurve(low, high []float64) curve {
	c := curve{low: low, halfSide: math.SmallestNonzeroFloat64, levels: min(52, 63/len(low))}
	for axis := range low {
		c.halfSide = max(c.halfSide, high[axis]/2-low[axis]/2)
	}
	return c
}

// key is the place of a point along the curve.
func (c curve) key(point []float64) (key uint64) {
	var cell [maxDimensions]uint64
	cells := int64(1) << c.levels
	for axis, x := range point {
		cell[axis] = uint64(min(int64((x/2-c.low[axis]/2)/c.halfSide*float64(cells)), cells-1)) << (64 - c.levels)
	}
	steps, n, row := hilbertSteps[len(point)], uint(len(point))&63, uint8(0)
	x, y, z := cell[0], cell[1], cell[2]
	for range c.levels {
		step := steps[row+uint8(x>>63|y>>63<<1|z>>63<<2)]
		key, row = key<<n|uint64(step.digit), step.next
		x, y, z = x<<1, y<<1, z<<1
	}
	return key
}
