//go:build cgo && linux

package datatype

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"unsafe"

	"github.com/skein-hpc/skein/internal/memory/libc"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

// packedByMPI is a buffer that only MPI can read and write, by packing and unpacking its elements.
// Either it has a whole copy, or it is a [Scattered] that has MPI copy the elements of each piece.
type packedByMPI struct {
	self                *loopback
	handle              uintptr // of a type of our own, which outlasts the program's
	address             uintptr
	count, size, extent int

	whole         []byte // C's, so that it is freed at once, and registration caches hear of it
	input, output bool   // the whole copy is read from the program's buffer, and written to it
}

// A buffer longer than mostCopiedWhole is copied piece by piece, unless an element is longer than
// longestElement, since MPI copies only whole elements.
const mostCopiedWhole, longestElement = 4 << 20, 64 << 10

func newPackedByMPI(self *loopback, t *Type, address uintptr, count int) (*packedByMPI, error) {
	// MPI_Type_dup would run the callbacks of the program's attributes.
	handle, err := self.port.New(libmpi.TypeContiguous, 1, t.Handle)
	if err != nil {
		return nil, err
	}
	p := &packedByMPI{self: self, handle: handle, address: address, count: count, size: t.Size, extent: t.Extent}
	err = self.port.Call(libmpi.TypeCommit, uintptr(unsafe.Pointer(&handle)))
	if length := count * t.Size; err == nil && (length <= mostCopiedWhole || t.Size > longestElement) {
		p.whole, err = allocate(length)
	}
	if err != nil {
		p.free()
	}
	return p, err
}

func allocate(bytes int) ([]byte, error) {
	if b := libc.Alloc(bytes); b != nil {
		return b, nil
	}
	return nil, fmt.Errorf("no memory for a copy of %d bytes of a derived type", bytes)
}

func (p *packedByMPI) part() Part {
	if p.whole == nil {
		return Part{Scattered: p, Length: p.count * p.size}
	}
	return Part{Bytes: p.whole, Length: len(p.whole)}
}

// load fills the whole copy, if there is one and it is an input.
func (p *packedByMPI) load() error {
	if p.whole == nil || !p.input {
		return nil
	}
	return p.transfer(pack, p.whole, 0)
}

// store writes the whole copy back, if there is one and it is an output.
func (p *packedByMPI) store() error {
	if p.whole == nil || !p.output {
		return nil
	}
	return p.transfer(unpack, p.whole, 0)
}

func (p *packedByMPI) free() {
	libc.Free(p.whole)
	_ = p.self.port.Free(libmpi.TypeFree, p.handle) // It is valid, and a failure would only leak it.
}

func (p *packedByMPI) ReadAt(dst []byte, offset int) error { return p.copyPiece(pack, dst, offset) }

func (p *packedByMPI) WriteAt(src []byte, offset int) error { return p.copyPiece(unpack, src, offset) }

// copyPiece goes through a copy of the elements that the piece touches.
func (p *packedByMPI) copyPiece(d direction, piece []byte, offset int) error {
	if err := checkPiece(piece, offset, p.count*p.size); err != nil || len(piece) == 0 {
		return err
	}
	first, skip := offset/p.size, offset%p.size
	elements, err := allocate((skip + len(piece) + p.size - 1) / p.size * p.size)
	if err != nil {
		return err
	}
	defer libc.Free(elements)
	if d == pack || len(elements) > len(piece) { // A write must keep the rest of an element that it covers in part.
		if err := p.transfer(pack, elements, first); err != nil {
			return err
		}
	}
	if d == pack {
		copy(piece, elements[skip:])
		return nil
	}
	copy(elements[skip:], piece)
	return p.transfer(unpack, elements, first)
}

// transfer packs or unpacks the elements from first on. It goes through messages to this rank, since
// MPI_Pack stops at 2 GiB.
func (p *packedByMPI) transfer(d direction, elements []byte, first int) error {
	port, comm := p.self.port, p.self.comm
	rank, err := port.Int(libmpi.CommRank, comm)
	if err != nil {
		return err
	}
	tag := p.self.takeTag()
	defer p.self.returnTag(tag)
	typedEnd, packedEnd := libmpi.Isend, libmpi.Irecv
	if d == unpack {
		typedEnd, packedEnd = packedEnd, typedEnd
	}
	for done, count := 0, len(elements)/p.size; done < count; done += math.MaxInt32 {
		n := min(math.MaxInt32, count-done)
		typed, err := port.New(typedEnd, p.address+uintptr((first+done)*p.extent), uintptr(n), p.handle, uintptr(rank), uintptr(tag), comm)
		if err != nil {
			return err
		}
		packed := port.Start(packedEnd, comm, elements[done*p.size:][:n*p.size], rank, tag)
		if err := port.Check(packedEnd, packed.Code()); err != nil {
			return err
		}
		if err := errors.Join(p.self.wait(typedEnd, typed), p.self.wait(packedEnd, packed.Handle())); err != nil {
			return err
		}
	}
	return nil
}

// loopback carries a rank's messages to itself. Each transfer under way has a tag of
// its own: a lock round MPI's calls would hang if MPI's progress came back in here.
type loopback struct {
	port *libmpi.Port
	comm uintptr

	mu    sync.Mutex
	inUse []int
}

func (l *loopback) takeTag() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	tag := transport.MaxTag
	for slices.Contains(l.inUse, tag) {
		tag--
	}
	l.inUse = append(l.inUse, tag)
	return tag
}

func (l *loopback) returnTag(tag int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.inUse = slices.DeleteFunc(l.inUse, func(t int) bool { return t == tag })
}

func (l *loopback) wait(started libmpi.Function, request uintptr) error {
	r := l.port.Finish(request, false, true)
	return l.port.Check(started, r.Code())
}
