//go:build cgo && linux

package mpi

import (
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

// ProxyRequest is a real request of MPI's that stands for a call which the engine runs, so that the
// program can mix it with any other requests. It is an empty receive from this rank itself.
type ProxyRequest struct {
	guest   *Guest
	tag     int
	ownsTag bool
}

// NewProxyRequest stores a new request's handle at an address of the program's. A persistent one is inactive
// until the program starts it. All proxies of a context share one tag, so any number may be pending,
// and they must be completed in the order in which they were started.
func (c *Context) NewProxyRequest(request uintptr, persistent bool) (ProxyRequest, error) {
	p, f := ProxyRequest{guest: c.guest, tag: int(c.firstTags[c.Rank]) + c.guest.tagRanges.length - 1}, libmpi.Irecv
	if persistent {
		f = libmpi.RecvInit
	}
	return p, p.post(f, request)
}

// NewProxyRequest is [Context.NewProxyRequest] for a request that is not persistent, and has a tag of its
// own. If no tag is left, it reports false and stores nothing.
func (g *Guest) NewProxyRequest(request uintptr) (_ ProxyRequest, made bool, _ error) {
	p := ProxyRequest{guest: g, tag: g.tagRanges.take(), ownsTag: true}
	if p.tag == noTag {
		return p, false, nil
	}
	return p, true, p.post(libmpi.Irecv, request)
}

func (p ProxyRequest) post(receive libmpi.Function, request uintptr) error {
	w := p.guest.world
	return w.Call(receive, 0, 0, w.Handle(abi.Byte), uintptr(w.rank), uintptr(p.tag), w.handle, request)
}

// Complete ends the request's current run.
func (p ProxyRequest) Complete() error {
	w := p.guest.world
	r := w.Port.Send(w.handle, nil, w.rank, p.tag, nil)
	return w.Check(libmpi.Send, r.Code())
}

// Close follows the last Complete. The program frees the request itself.
func (p ProxyRequest) Close() {
	if p.ownsTag {
		p.guest.tagRanges.give(p.tag)
	}
}

// Test is MPI_Test, of a request that is not persistent.
func (g *Guest) Test(request uintptr) (done bool, err error) {
	r := g.world.Finish(request, false, false)
	return r.Done(), g.world.Check(libmpi.Test, r.Code())
}
