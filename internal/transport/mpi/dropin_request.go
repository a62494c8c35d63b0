//go:build cgo && linux

package mpi

import (
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

// ProxyRequest is a real request of MPI's that stands for a call which the engine runs, so that the
// program can mix it with any other requests. It is an empty receive from this rank itself.
type ProxyRequest struct {
	dropIn *DropIn
	tag    int
}

// NewProxyRequest stores a new request's handle at an address of the program's. A persistent one is inactive
// until the program starts it. All proxies of a context share one tag, so any number may be pending,
// and they must be completed in the order in which they were started.
func (c *Context) NewProxyRequest(request uintptr, persistent bool) (ProxyRequest, error) {
	p, f := ProxyRequest{dropIn: c.dropIn, tag: int(c.firstTags[c.Rank]) + c.dropIn.tagRanges.length - 1}, libmpi.Irecv
	if persistent {
		f = libmpi.RecvInit
	}
	w := c.dropIn.world
	return p, w.Call(f, 0, 0, w.Handle(abi.Byte), uintptr(w.rank), uintptr(p.tag), w.handle, request)
}

// Complete ends the request's current run.
func (p ProxyRequest) Complete() error {
	w := p.dropIn.world
	r := w.Port.Send(w.handle, nil, w.rank, p.tag, nil)
	return w.Check(libmpi.Send, r.Code())
}

// Test is MPI_Test, of a request that is not persistent.
func (d *DropIn) Test(request uintptr) (done bool, err error) {
	r := d.world.Finish(request, false, false)
	return r.Done(), d.world.Check(libmpi.Test, r.Code())
}
