package halo

import (
	"errors"
	"os"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/halo/internal/shm"
	"github.com/skein-hpc/skein/internal/memory"
)

// read is a run of ghosts, and where it lies in a neighbor's storage.
type read[T skein.Number] struct {
	dst          []T
	rank, offset int
}

// reader is the method OneSided. If every rank can map its neighbors' files, it copies from those. Otherwise it
// reads through a window.
type reader[T skein.Number] struct {
	array *Array[T]
	moves []move[T]
	reads []read[T]

	window *skein.Window[T]

	views  []*shm.View
	mapped []move[T]
	// An empty message to and from each neighbor serves as a fence.
	fence batch[T]
}

func newReader[T skein.Number](s *setup, a *Array[T]) (exchanger, error) {
	r := &reader[T]{array: a}
	ends := map[int]int{} // for each neighbor, the offset at which its own cells end
	for _, from := range s.links() {
		if from.rank == s.comm.Rank() {
			r.moves = a.selfMoves(r.moves, Point{}, from.side)
			continue
		}
		owned, arrivals := s.layout.arrivals(from.side)
		offsets := a.place(owned)
		ends[from.rank] = offsets[len(owned)]
		for _, run := range arrivals {
			r.reads = append(r.reads, read[T]{a.slice(run.here), from.rank, offsets[run.there.lo]})
		}
	}
	if s.comm.Agree(r.mapNeighbors(s.comm, ends)) == nil {
		return r, nil
	}
	err := r.close()
	if err = s.comm.Agree(err); err == nil {
		r.window, err = skein.NewWindow(s.comm, a.data[:a.offsets[s.layout.group(Point{}).hi]])
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// errNotMappable makes all the ranks use a window. Goroutine ranks always do, since their window is a plain copy.
var errNotMappable = errors.New("a neighbor's storage cannot be mapped")

// mapNeighbors maps each neighbor's storage, up to its offset in ends. It is collective.
func (r *reader[T]) mapNeighbors(c *skein.Comm, ends map[int]int) error {
	if r.array.file == nil {
		return errNotMappable
	}
	handles, err := swapHandles(c, r.array.file.Handle(), ends)
	if err != nil {
		return err
	}
	storage := map[int][]T{}
	for rank, end := range ends {
		if c.Host(rank) != c.Host(c.Rank()) || handles[rank][0].Process == os.Getpid() {
			return errNotMappable
		}
		if storage[rank], err = r.mapFile(handles[rank][0], end); err != nil {
			return err
		}
		r.fence.sends = append(r.fence.sends, skein.Transfer[T]{Rank: rank})
	}
	for _, read := range r.reads {
		r.mapped = append(r.mapped, move[T]{read.dst, storage[read.rank][read.offset:]})
	}
	r.fence.recvs = r.fence.sends
	return r.fence.open(c, nil)
}

// swapHandles sends own to the ranks that are keys of neighbors, and returns the one handle that each of them sent.
func swapHandles(c *skein.Comm, own shm.Handle, neighbors map[int]int) (map[int][]shm.Handle, error) {
	x, err := skein.NewExchange[shm.Handle](c)
	if err != nil {
		return nil, err
	}
	handles := map[int][]shm.Handle{}
	var recvs, sends []skein.Transfer[shm.Handle]
	for rank := range neighbors {
		handles[rank] = make([]shm.Handle, 1)
		recvs = append(recvs, skein.Transfer[shm.Handle]{Rank: rank, Buf: handles[rank]})
		sends = append(sends, skein.Transfer[shm.Handle]{Rank: rank, Buf: []shm.Handle{own}})
	}
	if err := x.Start(recvs, sends); err != nil {
		return nil, err
	}
	return handles, x.Finish()
}

func (r *reader[T]) mapFile(h shm.Handle, elements int) ([]T, error) {
	file, err := shm.Open(h)
	if err != nil {
		return nil, err
	}
	view, err := file.Map(shm.Span{Len: elements * memory.SizeOf[T]()})
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	r.views = append(r.views, view)
	return memory.View[T](view.Bytes()), file.Close()
}

func (r *reader[T]) start(w *stopwatch) error {
	var err error
	if r.window != nil {
		err = r.array.recordFailure(r.get(w))
	} else {
		err = r.fence.start()
	}
	w.lap(&w.Post)
	copyAll(r.moves)
	w.lap(&w.Pack)
	return err
}

func (r *reader[T]) get(w *stopwatch) error {
	if err := r.window.Fence(); err != nil {
		return err
	}
	w.lap(&w.Wait)
	for _, read := range r.reads {
		if err := r.window.Get(read.dst, read.rank, read.offset); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader[T]) finish(w *stopwatch) error {
	defer w.lap(&w.Wait)
	if r.window != nil {
		return r.array.recordFailure(r.window.Fence())
	}
	if err := r.fence.finish(); err != nil {
		return err
	}
	copyAll(r.mapped)
	if err := r.fence.start(); err != nil {
		return err
	}
	return r.fence.finish()
}

func (r *reader[T]) close() error {
	var errs []error
	for _, view := range r.views {
		errs = append(errs, view.Close())
	}
	if r.window != nil {
		errs = append(errs, r.array.recordFailure(r.window.Close()))
	}
	return errors.Join(errs...)
}
