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

// bounce is a copy, off Go's heap, that MPI is given in the place of a buffer on it for one transfer. Short buffers
// get one too, since MPI's settings and providers decide which are registered.
type bounce struct {
	own  []byte // the caller's
	seen []byte // what MPI sees: memory from libc, or own itself if that is not on Go's heap
}

// blankBounce makes the bounce buffer for a buffer that MPI only writes.
func blankBounce(buf []byte) (bounce, error) {
	if !managedByGo(buf) {
		return bounce{buf, buf}, nil
	}
	seen, err := allocate(len(buf))
	return bounce{buf, seen}, err
}

func allocate(n int) ([]byte, error) {
	if b := libc.Alloc(n); b != nil {
		return b, nil
	}
	return nil, fmt.Errorf("there is no memory for a copy of %d bytes off Go's heap", n)
}

// filledBounce makes the bounce buffer for a buffer that MPI reads.
func filledBounce(buf []byte) (bounce, error) {
	p, err := blankBounce(buf)
	if p.copies() {
		copy(p.seen, buf)
	}
	return p, err
}

func (p bounce) copies() bool { return len(p.seen) > 0 && !memory.Same(p.seen, p.own) }

// deliver gives the caller the first n bytes, unless the transfer failed.
func (p bounce) deliver(n int, failure error) {
	if failure == nil && p.copies() {
		copy(p.own, p.seen[:n])
	}
}

func (p bounce) free() {
	if p.copies() {
		libc.Free(p.seen)
	}
}

// freeSent frees the bounce buffer of a send, unless the send was interrupted and MPI still has it.
func (p bounce) freeSent(failure error) {
	if !errors.Is(failure, transport.ErrInterrupted) {
		p.free()
	}
}

// throughBounces makes a call through bounce buffers. The call reads src, and returns how many bytes it wrote to dst.
// If dst and src are one buffer, they share one bounce buffer.
func throughBounces(dst, src []byte, call func(dst, src []byte) (int, error)) (err error) {
	out, err := filledBounce(src)
	if err != nil {
		return err
	}
	defer func() { out.freeSent(err) }()
	in := out
	if !memory.Same(dst, src) || len(dst) != len(src) {
		if in, err = blankBounce(dst); err != nil {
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
