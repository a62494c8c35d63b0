package halo

import (
	"errors"
	"slices"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/halo/internal/shm"
	"github.com/skein-hpc/skein/internal/memory"
)

// stage is transfers that may all be in progress at once.
type stage[T skein.Number] struct {
	owned batch[T]
	// forwarded holds the ghosts that Shift passes on under a lossy bound. They travel exactly, in messages of
	// their own, since they have been rounded once already.
	forwarded batch[T]
	moves     []move[T]
}

// pipeline sends straight from, and receives straight into, an array's storage. It serves the methods Runs, Views
// and Shift.
type pipeline[T skein.Number] struct {
	*setup
	array  *Array[T]
	stages []*stage[T]
	views  []*shm.View
	// paddings is used under a rel bound. Each slice is the last value of a block, and then the block's padding.
	paddings [][]T
}

func newPipeline[T skein.Number](s *setup, a *Array[T], m Method) (exchanger, error) {
	p := &pipeline[T]{setup: s, array: a}
	var err error
	switch {
	case m == Runs:
		p.planRuns()
	case m == Views || s.star: // a star has nothing to forward
		err = p.planViews()
	default:
		err = p.planShift()
	}
	exact := append(slices.Clone(s.opts), skein.Within(codec.Bound{}))
	for _, st := range p.stages {
		err = errors.Join(err, st.owned.open(s.comm, s.opts), st.forwarded.open(s.comm, exact))
	}
	if err := s.comm.Agree(err); err != nil {
		return nil, errors.Join(err, p.close())
	}
	if s.bound.Kind() == codec.KindRel {
		for i := range s.layout.group(Point{}).hi {
			if n := a.padding(i); n > 0 {
				p.paddings = append(p.paddings, a.data[a.offsets[i+1]-n-1:a.offsets[i+1]])
			}
		}
	}
	return p, nil
}

func (p *pipeline[T]) addStage() *stage[T] {
	st := new(stage[T])
	p.stages = append(p.stages, st)
	return st
}

func (p *pipeline[T]) planRuns() {
	a, st := p.array, p.addStage()
	for _, to := range p.links() {
		if to.rank == p.comm.Rank() {
			st.moves = a.selfMoves(st.moves, Point{}, to.side)
			continue
		}
		for _, r := range p.layout.runsToward(Point{}, to.side) {
			st.owned.send(p.setup, to, a.slice(r))
		}
		_, arrivals := p.layout.arrivals(to.side)
		for _, r := range arrivals {
			st.owned.recv(p.setup, to, a.slice(r.here))
		}
	}
}

func (p *pipeline[T]) planViews() error {
	st := p.addStage()
	for _, to := range p.links() {
		if err := p.relay(st, to, []Point{{}}); err != nil {
			return err
		}
	}
	return nil
}

func (p *pipeline[T]) planShift() error {
	l, links := p.layout, p.links()
	axes := l.shiftAxes()
	for i, k := range axes {
		// Ghosts beyond a bounded side are the caller's, and are not passed on.
		filled := slices.DeleteFunc(sidesOver(axes[:i]), func(side Point) bool {
			return l.Neighbor(side) == skein.NoRank
		})
		st := p.addStage()
		for _, to := range links {
			if to.side.nonZero() == 1 && to.side[k] != 0 {
				if err := p.relay(st, to, filled); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// relay plans to send a neighbor what it needs of the groups of blocks at sides, and to receive the same from it.
// The first of sides is this rank's own group.
func (p *pipeline[T]) relay(st *stage[T], to link, sides []Point) error {
	switch {
	case to.rank == p.comm.Rank():
		for _, from := range sides {
			st.moves = p.array.selfMoves(st.moves, from, to.side)
		}
		return nil
	case p.bound.Kind() == codec.KindExact:
		return p.swap(&st.owned, to, sides)
	}
	return errors.Join(p.swap(&st.owned, to, sides[:1]), p.swap(&st.forwarded, to, sides[1:]))
}

// swap adds one message each way.
func (p *pipeline[T]) swap(b *batch[T], to link, sides []Point) error {
	var out, in []run
	for _, from := range sides {
		for _, r := range p.layout.runsToward(from, to.side) {
			out = appendRun(out, r)
		}
		in = appendRun(in, p.layout.group(from.plus(to.side)))
	}
	if len(out) == 0 {
		return nil
	}
	src, err := p.join(out)
	if err != nil {
		return err
	}
	dst, err := p.join(in)
	if err != nil {
		return err
	}
	b.send(p.setup, to, src)
	b.recv(p.setup, to, dst)
	return nil
}

// join is the runs as one slice, without the padding at its end.
func (p *pipeline[T]) join(runs []run) ([]T, error) {
	a := p.array
	if len(runs) == 1 {
		return a.slice(runs[0]), nil
	}
	width := memory.SizeOf[T]()
	spans := make([]shm.Span, len(runs))
	for i, r := range runs {
		spans[i] = shm.Span{Offset: a.offsets[r.lo] * width, Len: (a.offsets[r.hi] - a.offsets[r.lo]) * width}
	}
	view, err := a.file.Map(spans...)
	if err != nil {
		return nil, err
	}
	p.views = append(p.views, view)
	data := memory.View[T](view.Bytes())
	return data[:len(data)-a.padding(runs[len(runs)-1].hi-1)], nil
}

func (p *pipeline[T]) start(w *stopwatch) error {
	// Fill the padding with a real value, so that it does not widen the range that a rel bound is relative to.
	for _, padding := range p.paddings {
		for done := 1; done < len(padding); done *= 2 {
			copy(padding[done:], padding[:done])
		}
	}
	return p.array.recordFailure(p.stages[0].start(w))
}

func (p *pipeline[T]) finish(w *stopwatch) error {
	err := p.stages[0].finish(w)
	for _, st := range p.stages[1:] {
		if err == nil {
			err = st.start(w)
		}
		if err == nil {
			err = st.finish(w)
		}
	}
	return p.array.recordFailure(err)
}

func (st *stage[T]) finish(w *stopwatch) error {
	if err := st.owned.finish(); err != nil {
		return err
	}
	err := st.forwarded.finish()
	w.lap(&w.Wait)
	return err
}

func (st *stage[T]) start(w *stopwatch) error {
	if err := st.owned.start(); err != nil {
		return err
	}
	if err := st.forwarded.start(); err != nil {
		return err
	}
	w.lap(&w.Post)
	copyAll(st.moves)
	w.lap(&w.Pack)
	return nil
}

func (p *pipeline[T]) close() error {
	var errs []error
	for _, view := range p.views {
		errs = append(errs, p.array.unmap(view))
	}
	return errors.Join(errs...)
}
