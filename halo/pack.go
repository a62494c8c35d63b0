package halo

import (
	"errors"
	"fmt"

	"github.com/skein-hpc/skein/codec"
)

// store is a set of fields whose cells can be copied a box at a time: an Array, or plain arrays.
type store[T codec.Float] struct {
	fields  int
	copyBox func(other plain[T], field int, box Box, dir direction)
	// wrap returns a function that fills the ghosts at sides from this rank's own cells.
	wrap func(sides []Point) func()
}

// packedBox is a field's values in a box, and their place in a message.
type packedBox[T codec.Float] struct {
	buf   plain[T]
	field int
	box   Box
}

// packer exchanges boxes through buffers. It serves the method Pack, the reverse exchange, and a move between
// layouts.
type packer[T codec.Float] struct {
	*setup
	from, to store[T]
	arrival  direction
	batches  []batch[T]
	out, in  []packedBox[T] // the boxes in are unpacked in order
	wrap     func()
}

func newPacker[T codec.Float](s *setup, from, to store[T], arrival direction) *packer[T] {
	batches := 1
	if s.bound.Kind() == codec.KindRel {
		batches = from.fields // a batch has one range, and each field needs its own
	}
	return &packer[T]{setup: s, from: from, to: to, arrival: arrival, batches: make([]batch[T], batches), wrap: func() {}}
}

func (p *packer[T]) send(to link, box Box) {
	n := p.from.fields / len(p.batches)
	for i := range p.batches {
		p.batches[i].send(p.setup, to, addBoxes(&p.out, box, i*n, n))
	}
}

func (p *packer[T]) recv(from link, box Box) {
	n := p.from.fields / len(p.batches)
	for i := range p.batches {
		p.batches[i].recv(p.setup, from, addBoxes(&p.in, box, i*n, n))
	}
}

// keep plans a copy from one box to another on this rank.
func (p *packer[T]) keep(from, to Box) {
	first := len(p.out)
	addBoxes(&p.out, from, 0, p.from.fields)
	for _, out := range p.out[first:] {
		p.in = append(p.in, packedBox[T]{wholePlain(out.buf.data, to), out.field, to})
	}
}

// open makes the packer ready to run, after the last send and recv. It is collective.
func (p *packer[T]) open() (exchanger, error) {
	var err error
	for i := range p.batches {
		err = errors.Join(err, p.batches[i].open(p.comm, p.opts))
	}
	if err := p.comm.Agree(err); err != nil {
		return nil, err
	}
	return p, nil
}

// packGhosts builds the method Pack, forwards or in reverse.
func packGhosts[T codec.Float](s *setup, cells store[T]) (exchanger, error) {
	if s.reverse {
		return packReverse(s, cells)
	}
	p := newPacker(s, cells, cells, intoStore)
	var wrapped []Point
	for _, to := range s.links() {
		if to.rank == s.comm.Rank() {
			wrapped = append(wrapped, to.side)
			continue
		}
		edge, ghosts := s.layout.facing(to.side)
		p.send(to, edge)
		p.recv(to, ghosts)
	}
	p.wrap = cells.wrap(wrapped)
	return p.open()
}

func packReverse[T codec.Float](s *setup, cells store[T]) (exchanger, error) {
	p := newPacker(s, cells, cells, ontoStore)
	for _, to := range s.links() {
		edge, ghosts := s.layout.facing(to.side)
		if to.rank == s.comm.Rank() {
			_, opposite := s.layout.facing(to.side.negated())
			p.keep(opposite, edge)
			continue
		}
		p.send(to, ghosts)
		p.recv(to, edge)
	}
	return p.open()
}

// facing returns the owned cells that the neighbor at side needs, and the ghosts that this rank gets from it.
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

// addBoxes makes a message's buffer for n fields of box, from field first on, and appends its parts to boxes.
func addBoxes[T codec.Float](boxes *[]packedBox[T], box Box, first, n int) []T {
	cells := box.extents().product()
	buf := make([]T, n*cells)
	for i := range n {
		*boxes = append(*boxes, packedBox[T]{wholePlain(buf[i*cells:], box), first + i, box})
	}
	return buf
}

func (s *store[T]) copyBoxes(boxes []packedBox[T], dir direction) {
	for i := range boxes {
		s.copyBox(boxes[i].buf, boxes[i].field, boxes[i].box, dir)
	}
}

func (p *packer[T]) start(w *stopwatch) error {
	p.from.copyBoxes(p.out, outOfStore)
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
	p.to.copyBoxes(p.in, p.arrival)
	w.lap(&w.Pack)
	return nil
}

func (*packer[T]) close() error { return nil }

func (a *Array[T]) store() store[T] { return store[T]{a.fields, a.copyBox, a.wrap} }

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
	if dir == outOfStore {
		copyPlain(other, f.fields[field], box, dir)
	} else {
		copyPlain(f.fields[field], other, box, dir)
	}
}

func (f *plainFields[T]) wrap(sides []Point) func() {
	var boxes []packedBox[T]
	for _, side := range sides {
		_, ghosts := f.layout.facing(side)
		edge, _ := f.layout.facing(side.negated())
		for i, moved := range f.fields {
			moved.origin = moved.origin.plus(ghosts.Lo).plus(edge.Lo.negated())
			boxes = append(boxes, packedBox[T]{moved, i, ghosts})
		}
	}
	return func() {
		for i := range boxes {
			f.copyBox(boxes[i].buf, boxes[i].field, boxes[i].box, intoStore)
		}
	}
}
