package halo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/skein-hpc/skein"
)

// Boundary is a rule for the ghosts beyond a bounded side. Each becomes Value plus
// Mirror times its mirror image, the cell that lies as far inside the side.
//
//	Boundary{Value: v}                 // the ghosts hold v
//	Boundary{Mirror: 1}                // nothing flows through the side
//	Boundary{Mirror: -1, Value: 2 * v} // the field is v on the side itself
type Boundary struct {
	// Side is -1 or 1 on one axis. If it is zero, the rule is for every bounded
	// side, axis 0 first.
	Side Point
	// For integer cells both must be whole numbers. For complex cells they have no imaginary part.
	Value, Mirror float64
}

// FillBoundary sets a field's ghosts beyond bounded sides, on the ranks that have
// any. Call it after an exchange, since edges and corners mirror other ghosts.
// Where sides meet, the later rule holds. Calls on one array must not overlap.
func (a *Array[T]) FillBoundary(field int, rules ...Boundary) error {
	l := a.layout
	err := a.checkField(field)
	if err == nil {
		err = a.checkIdle(field)
	}
	if err == nil && len(rules) == 0 {
		err = errors.New("no rule was given")
	}
	for i := 0; i < len(rules) && err == nil; i++ {
		_, badValue := fromFloat[T](rules[i].Value)
		_, badMirror := fromFloat[T](rules[i].Mirror)
		err = cmp.Or(l.checkBoundary(&rules[i]), badValue, badMirror)
	}
	if err != nil || l.stored.empty() {
		return callError("FillBoundary", err)
	}
	for i := range rules {
		value, _ := fromFloat[T](rules[i].Value)
		mirror, _ := fromFloat[T](rules[i].Mirror)
		for k := range l.dims {
			for sign := -1; sign <= 1; sign += 2 {
				if rules[i].covers(k, sign) && !l.axes[k].linked[sign+1] {
					a.fillSide(boundarySide{field, k, sign}, value, mirror)
				}
			}
		}
	}
	return nil
}

func (b *Boundary) covers(axis, sign int) bool { return b.Side == Point{} || b.Side[axis] == sign }

// checkBoundary validates a rule. It gives the same result on every rank.
func (l *Layout) checkBoundary(b *Boundary) error {
	if !b.Side.isSigns() || b.Side.nonZero() > 1 || slices.ContainsFunc(b.Side[l.dims:], func(x int) bool { return x != 0 }) {
		return fmt.Errorf("the side %v must be -1 or 1 on one of the grid's %d axes, or zero for all sides", b.Side, l.dims)
	}
	for k := range l.dims {
		switch {
		case l.periodic[k] && b.Side[k] != 0:
			return fmt.Errorf("axis %d is periodic, so it has no boundary", k)
		case b.Mirror != 0 && l.size[k] < l.depth[k] && (b.covers(k, -1) || b.covers(k, 1)):
			return fmt.Errorf("axis %d has %d cells, too few to mirror into %d ghosts", k, l.size[k], l.depth[k])
		}
	}
	return nil
}

// boundarySide names a field's ghosts beyond one side.
type boundarySide struct{ field, axis, sign int }

// boundaryLayer is the copies that set one layer of those ghosts, by way of a plain array.
type boundaryLayer[T skein.Number] struct {
	values           []T
	fromImage, store copyList[T]
}

// layersOf returns the layers of a side, which it plans at the first call.
func (a *Array[T]) layersOf(side boundarySide) []boundaryLayer[T] {
	if layers, ok := a.boundaries[side]; ok {
		return layers
	}
	l, k, cells := a.layout, side.axis, a.storage(side.field)
	layerAt := func(x int) Box {
		b := l.stored
		b.Lo[k], b.Hi[k] = x, x+1
		return b
	}
	outermost, n := max(side.sign, 0)*(l.size[k]-1), l.Count(layerAt(0))
	if len(a.layer) < n {
		a.layer = make([]T, n)
	}
	layers := make([]boundaryLayer[T], l.depth[k])
	for i := range layers {
		layer, image, ghosts := &layers[i], layerAt(outermost-side.sign*i), layerAt(outermost+side.sign*(i+1))
		layer.values = a.layer[:n]
		layer.fromImage.add(plainStorage(layer.values, image), image, cells, image)
		layer.store.add(cells, ghosts, plainStorage(layer.values, ghosts), ghosts)
	}
	if a.boundaries == nil {
		a.boundaries = map[boundarySide][]boundaryLayer[T]{}
	}
	a.boundaries[side] = layers
	return layers
}

func (a *Array[T]) fillSide(side boundarySide, value, mirror T) {
	for _, layer := range a.layersOf(side) {
		if values := layer.values; mirror != 0 {
			layer.fromImage.run(false)
			for j, x := range values {
				values[j] = value + T(mirror*x) //nolint:unconvert // the conversion forbids a fused multiply-add
			}
		} else {
			for j := range values {
				values[j] = value
			}
		}
		layer.store.run(false)
	}
}
