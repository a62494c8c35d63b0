package halo

import (
	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
)

// read is a run at its offset in a neighbor's storage.
type read[T codec.Float] struct {
	dst          []T
	rank, offset int
}

// reader is OneSided.
type reader[T codec.Float] struct {
	array  *Array[T]
	window *skein.Window[T]
	reads  []read[T]
	moves  []move[T]
}

func newReader[T codec.Float](s *setup, a *Array[T]) (exchanger, error) {
	r := &reader[T]{array: a}
	for _, from := range s.links() {
		if from.rank == s.comm.Rank() {
			r.moves = a.selfMoves(r.moves, Point{}, from.side)
			continue
		}
		owned, arrivals := s.layout.arrivals(from.side)
		offsets := a.place(owned)
		for _, run := range arrivals {
			r.reads = append(r.reads, read[T]{a.slice(run.here), from.rank, offsets[run.there.lo]})
		}
	}
	var err error
	if r.window, err = skein.NewWindow(s.comm, a.data[:a.offsets[s.layout.group(Point{}).hi]]); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *reader[T]) start(w *stopwatch) error {
	if err := r.window.Fence(); err != nil {
		return r.array.note(err)
	}
	w.lap(&w.Wait)
	for _, read := range r.reads {
		if err := r.window.Get(read.dst, read.rank, read.offset); err != nil {
			return r.array.note(err)
		}
	}
	w.lap(&w.Post)
	copyAll(r.moves)
	w.lap(&w.Pack)
	return nil
}

func (r *reader[T]) finish(w *stopwatch) error {
	err := r.window.Fence()
	w.lap(&w.Wait)
	return r.array.note(err)
}

func (r *reader[T]) close() error { return r.array.note(r.window.Close()) }
