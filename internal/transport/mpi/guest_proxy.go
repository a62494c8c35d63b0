//go:build cgo && linux

package mpi

import (
	"errors"

	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

// Proxy is a real request of MPI's that stands for work of ours, so that the program can
// mix it with any others. It is an empty receive from this rank itself.
type Proxy struct {
	guest *Guest
	tag   int
}

// NewProxy stores the request's handle at an address of the program's. A persistent
// one is inactive until the program starts it.
func (g *Guest) NewProxy(request uintptr, persistent bool) (Proxy, error) {
	w, p, f := g.world, Proxy{g, g.numbers.take()}, libmpi.Irecv
	if p.tag == noTag {
		return p, errors.New("more requests are pending than MPI has tags for")
	}
	if persistent {
		f = libmpi.RecvInit
	}
	return p, w.Call(f, 0, 0, w.Handle(abi.Byte), uintptr(w.rank), uintptr(p.tag), w.handle, request)
}

// Complete ends the request's current run.
func (p Proxy) Complete() error {
	w := p.guest.world
	r := w.Port.Send(w.handle, nil, w.rank, p.tag)
	return w.Check(libmpi.Send, r.Code())
}

// Close follows the last Complete. The request is the program's to free.
func (p Proxy) Close() { p.guest.numbers.give(p.tag) }

// Test is MPI_Test, of a request that is not persistent.
func (g *Guest) Test(request uintptr) (done bool, err error) {
	r := g.world.Finish(request, false, false)
	return r.Done(), g.world.Check(libmpi.Test, r.Code())
}
