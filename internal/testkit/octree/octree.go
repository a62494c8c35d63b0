// Package octree makes the tree of a classical fast multipole method, for tests
// and benchmarks: cells that touch are near, and the other children of cells
// near the parent are far, so a cell lists up to 27 + 189 others.
package octree

import "github.com/skein-hpc/skein/tree"

// Complete is the number of cells of an octree with side leaves along each axis.
func Complete(side int) int { return (8*side*side*side - 1) / 7 }

// New is the first count cells of an unbounded octree, in Morton order.
func New(count int) tree.Cells {
	c := tree.Cells{
		Children: make([]int, count),
		Near:     tree.Table{Starts: append(make([]int, 0, count+1), 0, 1), Columns: make([]int, 1, 27*count)},
		Far:      tree.Table{Starts: make([]int, 2, count+1), Columns: make([]int, 0, 189*count)},
	}
	places := make([][3]int32, count)
	for cell := 1; cell < count; cell++ {
		parent, octant := (cell-1)/8, int32(cell-1)%8
		c.Children[parent]++
		for axis := range 3 {
			places[cell][axis] = 2*places[parent][axis] + octant>>axis&1
		}
	}
	for cell := 1; cell < count; cell++ {
		for _, uncle := range c.Near.Row((cell - 1) / 8) {
			for other := 8*uncle + 1; other < min(8*uncle+9, count); other++ {
				if touch(&places[cell], &places[other]) {
					c.Near.Columns = append(c.Near.Columns, other)
				} else {
					c.Far.Columns = append(c.Far.Columns, other)
				}
			}
		}
		c.Near.Starts = append(c.Near.Starts, len(c.Near.Columns))
		c.Far.Starts = append(c.Far.Starts, len(c.Far.Columns))
	}
	return c
}

func touch(a, b *[3]int32) bool {
	return max(uint32(a[0]-b[0]+1), uint32(a[1]-b[1]+1), uint32(a[2]-b[2]+1)) <= 2
}
