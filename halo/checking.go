package halo

import (
	"fmt"
	"math"
	"sync/atomic"
)

// hazards is what checking mode knows of one field: which of its cells must not be used now.
type hazards struct {
	// exchanging is set from a plan's Start to its Finish. The ghosts must then be left alone, and the surface must
	// not be written.
	exchanging atomic.Bool
	// staleCorners is set if the last exchange had Star set, and so left out the edge and corner ghosts. The caller
	// may fill those itself, so any call that could write one clears it.
	staleCorners atomic.Bool
}

// access is what a call does with cells.
type access uint8

const (
	reading access = iota
	writing
	lending // The caller gets pointers or a slice, and may do either.
)

// hazardous reports whether checking mode may refuse some use of a field, which must exist.
func (a *Array[T]) hazardous(field int) bool {
	return a.hazards != nil && (a.hazards[field].exchanging.Load() || a.hazards[field].staleCorners.Load())
}

// use fails in checking mode if a field's cells in box must not be accessed in that way now.
func (a *Array[T]) use(field int, box Box, how access) error {
	if !a.hazardous(field) {
		return nil
	}
	l, h := a.layout, &a.hazards[field]
	outside, exchanging := l.axesOutside(box), h.exchanging.Load()
	switch {
	case exchanging && outside > 0:
		return fmt.Errorf("the box %s takes in ghosts of field %d, whose exchange is in progress: call Finish first", l.describe(box), field)
	case exchanging && how == writing && l.touchesSurface(box):
		return fmt.Errorf("the box %s takes in surface cells of field %d, which must not change while its exchange is in progress: call Finish first",
			l.describe(box), field)
	case outside > 1 && how == reading:
		return fmt.Errorf("reading %s takes in edge or corner ghosts, which the last exchange left out because its plan has Star set", l.describe(box))
	case outside > 1:
		h.staleCorners.Store(false)
	}
	return nil
}

// checkIdle fails in checking mode if a field's exchange is in progress.
func (a *Array[T]) checkIdle(field int) error {
	if a.hazards != nil && a.hazards[field].exchanging.Load() {
		return fmt.Errorf("an exchange of field %d is in progress: call Finish first", field)
	}
	return nil
}

// axesOutside counts the axes on which box reaches into the ghosts that an exchange fills. So it is 0 if box holds
// none of them, and more than 1 if it holds an edge or corner.
func (l *Layout) axesOutside(box Box) (axes int) {
	if box = box.within(l.Grown(math.MaxInt)); box.empty() {
		return 0
	}
	for k := range l.dims {
		if box.Lo[k] < l.axes[k].lo || box.Hi[k] > l.axes[k].hi {
			axes++
		}
	}
	return axes
}

func (l *Layout) touchesSurface(box Box) bool {
	box = box.within(l.Owned())
	return !box.empty() && !l.Interior().covers(box)
}
