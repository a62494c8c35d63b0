package halo

import (
	"fmt"
	"math"
)

// In checking mode, an array remembers that its last exchange had Star set, and refuses reads of the edge and
// corner ghosts that it left out. The caller may fill those itself, so any call that could write one turns the
// refusal off.

// hasCorner reports whether box holds a ghost that only a full exchange fills.
func (l *Layout) hasCorner(box Box) bool {
	box = box.within(l.Grown(math.MaxInt))
	outside := 0
	for k := range l.dims {
		if box.Lo[k] < l.axes[k].lo || box.Hi[k] > l.axes[k].hi {
			outside++
		}
	}
	return outside > 1 && !box.empty()
}

func (a *Array[T]) checkRead(box Box) error {
	if l := a.layout; a.staleCorners.Load() && l.hasCorner(box) {
		return fmt.Errorf("reading %s takes in edge or corner ghosts, which the last exchange left out because its plan has Star set", l.describe(box))
	}
	return nil
}

func (a *Array[T]) mayWrite(box Box) {
	if a.staleCorners.Load() && a.layout.hasCorner(box) {
		a.staleCorners.Store(false)
	}
}
