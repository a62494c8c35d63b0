package main

import (
	"errors"
	"slices"

	"github.com/skein-hpc/skein/tree"
)

// layer holds, for each local cell of a level, the points that represent the cell in its interactions. Each level
// has a layer of skeletons, which interact with far cells. Below the last is a layer of the leaves' own points,
// which interact with near cells.
type layer struct {
	level *tree.Level
	pairs tree.Table
	seg   int     // the most points of any cell of the level
	nodes [][]int // each local cell's points; empty unless this rank owns or lists the cell
	links []link  // for each own cell
	bases []basis // for each own cell

	merge, broadcast, reduce, share *tree.Operation[float64]
}

// link places a cell's points among the candidates of a cell in the layer above.
type link struct{ cell, first int }

// matrix is the hierarchical matrix: its layers, from the root down.
type matrix struct {
	*problem
	layers []*layer
}

func newMatrix(t *tree.Tree, p *problem) (*matrix, error) {
	near, err := t.Relations(p.geometry.Near)
	if err != nil {
		return nil, err
	}
	far, err := t.Relations(p.geometry.Far)
	if err != nil {
		return nil, err
	}
	last := t.Levels() - 1
	below := &layer{level: t.Level(last), pairs: near[last]}
	var own [][]int
	for i := range below.level.Own() {
		own = append(own, p.geometry.Points(below.level.Global(below.level.Offset()+i)))
	}
	if err := below.publish(own); err != nil {
		return nil, err
	}
	m := &matrix{problem: p, layers: []*layer{below}}
	for i := last; i >= 0; i-- {
		above := &layer{level: t.Level(i), pairs: far[i]}
		if err := m.skeletonize(above, below); err != nil {
			return nil, err
		}
		m.layers, below = slices.Insert(m.layers, 0, above), above
	}
	return m, nil
}

// Arrays of point indices hold each index plus one, so that zero is an empty slot.
func encode(slots, points []int) {
	for i, index := range points {
		slots[i] = index + 1
	}
}

func decode(slots []int) (points []int) {
	for _, slot := range slots {
		if slot > 0 {
			points = append(points, slot-1)
		}
	}
	return points
}

// parent is the cell of the layer above that a local cell's points go to.
func (y *layer) parent(above *layer, cell int) (parent, position int) {
	if above.level == y.level {
		return cell, 0
	}
	return y.level.Parent(cell)
}

// candidates gives each own cell of a layer the points of its children, which
// other ranks may have chosen, and links the layer below to them.
func (y *layer) candidates(below *layer) ([][]int, error) {
	const children = 2
	seg := children * below.seg
	slots := make([]int, y.level.Total()*seg)
	first, end := below.level.Offset(), below.level.Offset()+below.level.Own()
	for cell := first; cell < end; cell++ {
		parent, position := below.parent(y, cell)
		encode(slots[parent*seg+position*below.seg:], below.nodes[cell])
	}
	merge, mergeErr := tree.NewMerge[int](y.level, seg)
	share, shareErr := tree.NewShare[int](y.level, seg)
	if err := errors.Join(mergeErr, shareErr); err != nil {
		return nil, err
	}
	if err := runAll(slots, merge, share); err != nil {
		return nil, err
	}
	for cell := first; cell < end; cell++ {
		parent, position := below.parent(y, cell)
		below.links = append(below.links, link{parent, len(decode(slots[parent*seg:][:position*below.seg]))})
	}
	own := make([][]int, y.level.Own())
	for i := range own {
		own[i] = decode(slots[(y.level.Offset()+i)*seg:][:seg])
	}
	return own, nil
}

// skeletonize builds a layer's bases. The replicas of a cell each build the same one.
func (m *matrix) skeletonize(y, below *layer) error {
	own, err := y.candidates(below)
	if err != nil {
		return err
	}
	for i, candidates := range own {
		low, high := m.geometry.Box(y.level.Global(y.level.Offset() + i))
		b := newBasis(m.locate(nil, candidates), point(low), point(high))
		y.bases, own[i] = append(y.bases, b), nil
		for _, position := range b.skeleton {
			own[i] = append(own[i], candidates[position])
		}
	}
	return y.publish(own)
}

func (p *problem) locate(dst []point, indices []int) []point {
	for _, i := range indices {
		dst = append(dst, p.points[i])
	}
	return dst
}

// publish picks the layer's seg, sends its own cells' points to the neighbours,
// and plans the exchanges of a product.
func (y *layer) publish(own [][]int) error {
	l := y.level
	sizes := make([]int64, l.Total())
	for i, points := range own {
		sizes[l.Offset()+i] = int64(len(points))
	}
	largest, err := l.ExchangeSizes(sizes)
	if err != nil {
		return err
	}
	y.seg = int(largest)
	slots := make([]int, l.Total()*y.seg)
	for i, points := range own {
		encode(slots[(l.Offset()+i)*y.seg:], points)
	}
	broadcast, err := tree.NewBroadcast[int](l, y.seg, tree.ListedCells)
	if err != nil {
		return err
	}
	if err := broadcast.Run(slots); err != nil {
		return err
	}
	for cell, size := range sizes {
		y.nodes = append(y.nodes, decode(slots[cell*y.seg:][:size]))
	}
	var errs [4]error
	y.merge, errs[0] = tree.NewMerge[float64](l, y.seg)
	y.broadcast, errs[1] = tree.NewBroadcast[float64](l, y.seg, tree.ListedCells)
	y.reduce, errs[2] = tree.NewReduce[float64](l, y.seg, tree.ListedCells)
	y.share, errs[3] = tree.NewShare[float64](l, y.seg)
	return errors.Join(errs[:]...)
}

func runAll[T int | float64](data []T, operations ...*tree.Operation[T]) error {
	for _, o := range operations {
		if err := o.Run(data); err != nil {
			return err
		}
	}
	return nil
}
