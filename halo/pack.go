package halo

import (
	"errors"
	"fmt"

	"github.com/skein-hpc/skein/codec"
)

// store is fields whose cells can be copied by the box: bricks, or plain arrays.
type store[T codec.Float] struct {
	fields  int
	copyBox func(other plain[T], field int, box Box, dir direction)
	// wrap gives what fills the ghosts at sides from this rank's own cells.
	wrap func(sides []Point) func()
}

// parcel is a field's values in a box, and their place in a message.
type parcel[T codec.Float] struct {
	buf   plain[T]
	field int
	box   Box
}

// packer is Pack.
type packer[T codec.Float] struct {
	store   store[T]
	batches []batch[T]
	out, in []parcel[T]
	wrap    func()
}

func newPacker[T codec.Float](s *setup, from store[T]) (exchanger, error) {
	p := &packer[T]{store: from}
	perMessage := from.fields
	if s.bound.Kind() == codec.KindRel {
		perMessage = 1 // a batch has one range, and each field needs its own
	}
	p.batches = make([]batch[T], from.fields/perMessage)
	var wrapped []Point
	for _, to := range s.links() {
		if to.rank == s.comm.Rank() {
			wrapped = append(wrapped, to.side)
			continue
		}
		edge, ghosts := s.layout.facing(to.side)
		for i := range p.batches {
			p.batches[i].send(s, to, addParcels(&p.out, edge, i*perMessage, perMessage))
			p.batches[i].recv(s, to, addParcels(&p.in, ghosts, i*perMessage, perMessage))
		}
	}
	p.wrap = from.wrap(wrapped)
	var err error
	for i := range p.batches {
		err = errors.Join(err, p.batches[i].open(s.comm, s.opts))
	}
	if err := s.comm.Agree(err); err != nil {
		return nil, err
	}
	return p, nil
}

// facing gives the owned cells that the neighbor at side needs, and its ghosts here.
func (l *Layout) facing(side Point) (edge, ghosts Box) {
	edge, ghosts = l.Owned(), l.Owned()
	for k, sign := range side {
		switch ax := &l.axes[k]; sign {
		case -1:
			edge.Hi[k], ghosts.Lo[k], ghosts.Hi[k] = ax.lo+ax.depth, ax.lo-ax.depth, ax.lo
		case 1:
			edge.Lo[k], ghosts.Lo[k], ghosts.Hi[k] = ax.hi-ax.depth, ax.hi, ax.hi+ax.depth
		}
	}
	return edge, ghosts
}

// addParcels makes the buffer of a message that holds n fields from first on.
func addParcels[T codec.Float](parcels *[]parcel[T], box Box, first, n int) []T {
	cells := box.extents().product()
	buf := make([]T, n*cells)
	for i := range n {
		*parcels = append(*parcels, parcel[T]{wholePlain(buf[i*cells:], box), first + i, box})
	}
	return buf
}

func (p *packer[T]) copyParcels(parcels []parcel[T], dir direction) {
	for i := range parcels {
		p.store.copyBox(parcels[i].buf, parcels[i].field, parcels[i].box, dir)
	}
}

func (p *packer[T]) start(w *stopwatch) error {
	p.copyParcels(p.out, outOfStore)
	w.lap(&w.Pack)
	for i := range p.batches {
		if err := p.batches[i].start(); err != nil {
			return err
		}
	}
	w.lap(&w.Post)
	p.wrap()
	w.lap(&w.Pack)
	return nil
}

func (p *packer[T]) finish(w *stopwatch) error {
	for i := range p.batches {
		if err := p.batches[i].finish(); err != nil {
			return err
		}
	}
	w.lap(&w.Wait)
	p.copyParcels(p.in, intoStore)
	w.lap(&w.Pack)
	return nil
}

func (*packer[T]) close() error { return nil }

func (a *Array[T]) wrap(sides []Point) func() {
	var moves []move[T]
	for _, side := range sides {
		moves = a.selfMoves(moves, Point{}, side)
	}
	return func() { copyAll(moves) }
}

// plainFields is the arrays of NewPlainPlan.
type plainFields[T codec.Float] struct {
	layout *Layout
	fields []plain[T]
}

func newPlainFields[T codec.Float](l *Layout, fields [][]T) (*plainFields[T], error) {
	if len(fields) == 0 {
		return nil, errors.New("there are no fields")
	}
	f := &plainFields[T]{layout: l}
	for i, data := range fields {
		if cells := l.Count(l.stored); len(data) != cells {
			return nil, fmt.Errorf("field %d has %d elements, and this rank's cells and ghosts, %s, are %d", i, len(data), l.describe(l.stored), cells)
		}
		f.fields = append(f.fields, wholePlain(data, l.stored))
	}
	return f, nil
}

func (f *plainFields[T]) copyBox(other plain[T], field int, box Box, dir direction) {
	if dir == intoStore {
		copyPlain(f.fields[field], other, box)
	} else {
		copyPlain(other, f.fields[field], box)
	}
}

func (f *plainFields[T]) wrap(sides []Point) func() {
	var parcels []parcel[T]
	for _, side := range sides {
		_, ghosts := f.layout.facing(side)
		edge, _ := f.layout.facing(side.negated())
		for i, moved := range f.fields {
			moved.origin = moved.origin.plus(ghosts.Lo).plus(edge.Lo.negated())
			parcels = append(parcels, parcel[T]{moved, i, ghosts})
		}
	}
	return func() {
		for i := range parcels {
			f.copyBox(parcels[i].buf, parcels[i].field, parcels[i].box, intoStore)
		}
	}
}
