//go:build cgo && linux

package mpi

import (
	"errors"

	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

// StandIn is a real request of MPI's that stands for work of ours, so that the program can
// mix it with any others. It is an empty receive from this rank itself.
type StandIn struct {
	guest *Guest
	tag   int
}

// NewStandIn stores the request's handle at an address of the program's. A persistent
// one is inactive until the program starts it.
func (g *Guest) NewStandIn(request uintptr, persistent bool) (StandIn, error) {
	w, s, f := g.world, StandIn{g, g.numbers.take()}, libmpi.Irecv
	if s.tag == noTag {
		return s, errors.New("more requests are pending than MPI has tags for")
	}
	if persistent {
		f = libmpi.RecvInit
	}
	return s, w.Call(f, 0, 0, w.Handle(abi.Byte), uintptr(w.rank), uintptr(s.tag), w.handle, request)
}

// Complete ends the request's current run.
func (s StandIn) Complete() error {
	w := s.guest.world
	r := w.Port.Send(w.handle, nil, w.rank, s.tag, nil)
	return w.Check(libmpi.Send, r.Code())
}

// Close follows the last Complete. The request is the program's to free.
func (s StandIn) Close() { s.guest.numbers.give(s.tag) }

// Test is MPI_Test, of a request that is not persistent.
func (g *Guest) Test(request uintptr) (done bool, err error) {
	r := g.world.Finish(request, false, false)
	return r.Done(), g.world.Check(libmpi.Test, r.Code())
}
