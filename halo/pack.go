package halo

import (
	"errors"
	"slices"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
)

// packer exchanges boxes through buffers. It serves the method Pack, the reverse exchange, and a move between
// layouts.
type packer[T skein.Number] struct {
	*setup
	from, to []storage[T]
	batches  []batch[T]
	out      copyList[T] // into the messages
	wrap     copyList[T] // into the ghosts that the rank gives itself
	// kept copies into buffers the cells that stay on this rank, since the caller may change them before Finish.
	kept copyList[T]
	// in copies from the messages and those buffers, in order. direct does the same but takes the kept cells from
	// where they lie, which serves when Finish follows Start at once.
	in, direct copyList[T]
}

func newPacker[T skein.Number](s *setup, from, to []storage[T]) *packer[T] {
	batches := 1
	if s.bound.Kind() == codec.KindRel {
		batches = len(from) // a batch has one range, and each field needs its own
	}
	return &packer[T]{setup: s, from: from, to: to, batches: make([]batch[T], batches)}
}

// buffer makes a buffer for box in each batch. It gives them to post, and returns the part that holds each field.
func (p *packer[T]) buffer(box Box, post func(*batch[T], []T)) []storage[T] {
	cells, parts := box.extents().product(), make([]storage[T], 0, len(p.from))
	fields := len(p.from) / len(p.batches)
	for i := range p.batches {
		buf := make([]T, fields*cells)
		post(&p.batches[i], buf)
		for field := range fields {
			parts = append(parts, plainStorage(buf[field*cells:], box))
		}
	}
	return parts
}

func (p *packer[T]) send(to link, box Box) {
	for field, buf := range p.buffer(box, func(b *batch[T], buf []T) { b.send(p.setup, to, buf) }) {
		p.out.add(buf, box, p.from[field], box)
	}
}

func (p *packer[T]) recv(from link, box Box) {
	first := len(p.in)
	for field, buf := range p.buffer(box, func(b *batch[T], buf []T) { b.recv(p.setup, from, buf) }) {
		p.in.add(p.to[field], box, buf, box)
	}
	if p.direct != nil {
		p.direct = append(p.direct, p.in[first:]...)
	}
}

// keep plans a copy from one box to another on this rank.
func (p *packer[T]) keep(from, to Box) {
	if p.direct == nil {
		p.direct = slices.Clone(p.in)
	}
	for field, buf := range p.buffer(from, func(*batch[T], []T) {}) {
		p.kept.add(buf, from, p.from[field], from)
		p.in.add(p.to[field], to, buf, from)
		p.direct.add(p.to[field], to, p.from[field], from)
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
func packGhosts[T skein.Number](s *setup, fields []storage[T]) (exchanger, error) {
	p := newPacker(s, fields, fields)
	for _, to := range s.links() {
		edge, ghosts := s.layout.facing(to.side)
		farEdge, farGhosts := s.layout.facing(to.side.negated())
		switch own := to.rank == s.comm.Rank(); {
		case own && s.reverse:
			p.keep(farGhosts, edge)
		case own:
			for _, field := range fields {
				p.wrap.add(field, ghosts, field, farEdge)
			}
		case s.reverse:
			p.send(to, ghosts)
			p.recv(to, edge)
		default:
			p.send(to, edge)
			p.recv(to, ghosts)
		}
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

func (p *packer[T]) start(w *stopwatch) error {
	p.kept.run(false)
	return p.post(w)
}

func (p *packer[T]) finish(w *stopwatch) error { return p.collect(w, p.in) }

// exchange is start and finish in one, which saves copying the kept cells twice.
func (p *packer[T]) exchange(w *stopwatch) error {
	if err := p.post(w); err != nil {
		return err
	}
	if p.direct != nil {
		return p.collect(w, p.direct)
	}
	return p.collect(w, p.in)
}

func (p *packer[T]) post(w *stopwatch) error {
	p.out.run(false)
	w.lap(&w.Pack)
	for i := range p.batches {
		if err := p.batches[i].start(); err != nil {
			return err
		}
	}
	w.lap(&w.Post)
	p.wrap.run(false)
	w.lap(&w.Pack)
	return nil
}

func (p *packer[T]) collect(w *stopwatch, unpack copyList[T]) error {
	for i := range p.batches {
		if err := p.batches[i].finish(); err != nil {
			return err
		}
	}
	w.lap(&w.Wait)
	unpack.run(p.reverse)
	w.lap(&w.Pack)
	return nil
}

func (*packer[T]) close() error { return nil }
