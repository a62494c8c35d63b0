//go:build cgo && linux

package mpi

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/memory/libc"
	"github.com/skein-hpc/skein/internal/transport"
)

// proxy stands in for a buffer on Go's heap, for the length of one transfer. Short
// buffers get one too, since settings and providers decide what is registered.
type proxy struct {
	own  []byte // the caller's
	seen []byte // by MPI: from libc, or own itself if that is not Go's
}

// blankProxy is for a buffer that MPI only writes.
func blankProxy(buf []byte) (proxy, error) {
	if !managedByGo(buf) {
		return proxy{buf, buf}, nil
	}
	seen, err := allocate(len(buf))
	return proxy{buf, seen}, err
}

func allocate(n int) ([]byte, error) {
	if b := libc.Alloc(n); b != nil {
		return b, nil
	}
	return nil, fmt.Errorf("there is no memory for a copy of %d bytes off Go's heap", n)
}

// filledProxy is for a buffer that MPI reads.
func filledProxy(buf []byte) (proxy, error) {
	p, err := blankProxy(buf)
	if p.copies() {
		copy(p.seen, buf)
	}
	return p, err
}

func (p proxy) copies() bool { return len(p.seen) > 0 && !memory.Same(p.seen, p.own) }

// deliver gives the caller the first n bytes, unless the transfer failed.
func (p proxy) deliver(n int, failure error) {
	if failure == nil && p.copies() {
		copy(p.own, p.seen[:n])
	}
}

func (p proxy) free() {
	if p.copies() {
		libc.Free(p.seen)
	}
}

// freeSent spares what an interrupted send has left with MPI.
func (p proxy) freeSent(failure error) {
	if !errors.Is(failure, transport.ErrInterrupted) {
		p.free()
	}
}

// throughProxies makes a call that reads src, and says how much it wrote to dst.
// Where the two are one buffer, so are their proxies.
func throughProxies(dst, src []byte, call func(dst, src []byte) (int, error)) (err error) {
	out, err := filledProxy(src)
	if err != nil {
		return err
	}
	defer func() { out.freeSent(err) }()
	in := out
	if !memory.Same(dst, src) || len(dst) != len(src) {
		if in, err = blankProxy(dst); err != nil {
			return err
		}
		defer in.free()
	}
	n, err := call(in.seen, out.seen)
	in.deliver(n, err)
	return err
}

// managedByGo reports whether the runtime may give buf's pages to the kernel.
func managedByGo(buf []byte) bool {
	if len(buf) == 0 {
		return false
	}
	_, span, _ := findObject(uintptr(unsafe.Pointer(&buf[0])), 0, 0)
	return span != nil
}

// findObject gives a span for any address in the heap or a goroutine's stack. No
// exported function tells that, and the runtime keeps this one for outside callers.
//
//go:linkname findObject runtime.findObject
func findObject(p, refBase, refOffset uintptr) (base uintptr, span unsafe.Pointer, index uintptr)
