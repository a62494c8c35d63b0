//go:build cgo && linux

package mpi

import (
	"errors"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

// maxShadows leaves most of MPICH's 2,046 communicators to the program.
const maxShadows = 256

// Guest is the transport inside a program that has initialized MPI by itself, and
// whose communicators come and go.
type Guest struct {
	world   *Shadow
	shadows atomic.Int32 // connected, and not closed
}

// NewGuest is collective over MPI_COMM_WORLD.
func NewGuest(l *libmpi.Library) (*Guest, error) {
	world, err := wrap(l, l.Handle(abi.CommWorld))
	if err != nil {
		return nil, err
	}
	world.borrowed = true
	g := new(Guest)
	g.world = &Shadow{comm: world, guest: g, tried: true, connected: true}
	return g, nil
}

// World is the shadow of MPI_COMM_WORLD. It is connected, and Close leaves it so.
func (g *Guest) World() *Shadow { return g.world }

// Shadow is a private transport for the ranks of one of the program's
// communicators. Until it is connected, it only knows its ranks and their hosts.
type Shadow struct {
	*comm
	guest            *Guest
	of               uintptr
	tried, connected bool
}

// Shadow does not communicate. It is nil, on all ranks, for an intracommunicator that
// reaches outside MPI_COMM_WORLD.
func (g *Guest) Shadow(handle uintptr) (*Shadow, error) {
	w := g.world
	if handle == w.Handle(abi.CommWorld) {
		return w, nil
	}
	members, err := g.members(handle)
	if err != nil || slices.Contains(members, w.Constant(abi.Undefined)) {
		return nil, err
	}
	c := &comm{
		family: w.family, handle: w.Handle(abi.CommNull), borrowed: true,
		rank: slices.Index(members, w.rank), hosts: w.hosts.Select(members),
	}
	return &Shadow{comm: c, guest: g, of: handle}, nil
}

// members is the world's rank for each of a communicator's.
func (g *Guest) members(handle uintptr) (members []int, err error) {
	l := g.world.Library
	var groups [2]uintptr
	for i, of := range []uintptr{handle, g.world.handle} {
		if groups[i], err = l.New(libmpi.CommGroup, of); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, l.Free(libmpi.GroupFree, groups[i])) }()
	}
	size, err := l.Int(libmpi.CommSize, handle)
	if err != nil {
		return nil, err
	}
	ranks, translated := make([]int32, size), make([]int32, size)
	for i := range ranks {
		ranks[i] = int32(i)
	}
	err = l.Call(libmpi.GroupTranslateRanks, groups[0], uintptr(size), uintptr(unsafe.Pointer(&ranks[0])),
		groups[1], uintptr(unsafe.Pointer(&translated[0])))
	for _, rank := range translated {
		members = append(members, int(rank))
	}
	return members, err
}

// Connect is collective the first time. It reports false, on all ranks, if any
// has no communicator to spare.
func (s *Shadow) Connect() (bool, error) {
	if s.tried {
		return s.connected, nil
	}
	s.tried = true
	handle, refusal := clone(s.Library, s.of)
	failed := []int32{0}
	if s.guest.shadows.Add(1) > maxShadows || refusal != nil {
		failed[0] = 1
	}
	err := s.Port.Allreduce(s.of, memory.Bytes(failed), nil, 1, abi.Int32, abi.Max)
	if s.connected = err == nil && failed[0] == 0; s.connected {
		s.handle, s.borrowed = handle, false
		return true, nil
	}
	s.guest.shadows.Add(-1)
	if refusal == nil {
		err = errors.Join(err, s.Free(libmpi.CommFree, handle))
	}
	return false, err
}

// Close frees the private communicator, if there is one.
func (s *Shadow) Close() error {
	if !s.borrowed {
		s.guest.shadows.Add(-1)
	}
	return s.comm.Close()
}

// Raw is the handle of the private communicator, whose errors are returned.
func (s *Shadow) Raw() uintptr { return s.handle }

// Typed is memory of the program's, as MPI's calls describe it.
type Typed struct {
	Address, Type uintptr
	Count, Extent int
}

// Pack copies src, which is not empty, to dst as a message would hold it.
func (s *Shadow) Pack(dst []byte, src Typed) error {
	return s.loopBack(libmpi.Isend, src, dst, func(piece []byte) error {
		_, err := s.Recv(piece, s.rank, transport.MaxTag)
		return err
	})
}

// Unpack is the reverse of Pack.
func (s *Shadow) Unpack(dst Typed, src []byte) error {
	return s.loopBack(libmpi.Irecv, dst, src, func(piece []byte) error { return s.Send(piece, s.rank, transport.MaxTag) })
}

// loopBack goes through messages to this rank, since MPI_Pack stops at 2 GiB.
func (s *Shadow) loopBack(f libmpi.Function, t Typed, packed []byte, otherEnd func(piece []byte) error) error {
	size := len(packed) / t.Count
	for done := 0; done < t.Count; done += countLimit {
		n := min(countLimit, t.Count-done)
		request, err := s.New(f, t.Address+uintptr(done*t.Extent), uintptr(n), t.Type, uintptr(s.rank), transport.MaxTag, s.handle)
		if err != nil {
			return err
		}
		if err := otherEnd(packed[done*size:][:n*size]); err != nil {
			return err
		}
		if r := s.Finish(request, false, true); r.Code() != 0 {
			return s.Check(f, r.Code())
		}
	}
	return nil
}

// Aliasing says where MPI refuses a call that sends from its receive buffer. The
// standard forbids it everywhere, but programs rely on what their MPI lets pass.
type Aliasing struct {
	InSums, InMoves bool
}

// Aliasing finds out by trying, since it depends on how the library was built.
// It spares MPI_Allreduce, whose refusal Open MPI sends to the handler of MPI_COMM_WORLD.
func (g *Guest) Aliasing() (Aliasing, error) {
	w := g.world
	self, err := clone(w.Library, w.Handle(abi.CommSelf))
	if err != nil {
		return Aliasing{}, err
	}
	buf := make([]byte, 8)
	return Aliasing{
		InSums:  w.Port.Reduce(self, buf, buf, 2, abi.Int32, abi.Sum, 0) != nil,
		InMoves: w.Exchange(libmpi.Allgather, self, buf, buf, len(buf)) != nil,
	}, w.Free(libmpi.CommFree, self)
}
