//go:build cgo && linux

package datatype

// #include <stdlib.h>
// static void *try_malloc(size_t n) { return malloc(n); }
import "C"

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"unsafe"

	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

// wholeCopy is all of a buffer in the form of a message, packed and unpacked by MPI.
type wholeCopy struct {
	self          *loopback
	bytes         []byte  // C's, so that they go back at once, and registration caches hear of it
	handle        uintptr // of a type of our own, which outlasts the program's
	address       uintptr
	count, extent int
	input, output bool
}

func newWholeCopy(self *loopback, t *Type, address uintptr, count int) (wholeCopy, error) {
	// MPI_Type_dup would run the callbacks of the program's attributes.
	handle, err := self.port.New(libmpi.TypeContiguous, 1, t.Handle)
	if err != nil {
		return wholeCopy{}, err
	}
	w := wholeCopy{self: self, handle: handle, address: address, count: count, extent: t.Extent}
	length := count * t.Size
	if memory := C.try_malloc(C.size_t(length)); memory == nil {
		err = fmt.Errorf("no memory for a copy of %d bytes of a derived type", length)
	} else {
		w.bytes = unsafe.Slice((*byte)(memory), length)
		err = self.port.Call(libmpi.TypeCommit, uintptr(unsafe.Pointer(&handle)))
	}
	if err != nil {
		w.free()
	}
	return w, err
}

func (w *wholeCopy) free() {
	C.free(unsafe.Pointer(unsafe.SliceData(w.bytes)))
	_ = w.self.port.Free(libmpi.TypeFree, w.handle) // it is valid, and a failure would only leak it
}

// transfer goes through messages to this rank, since MPI_Pack stops at 2 GiB.
func (w *wholeCopy) transfer(d direction) error {
	port, comm := w.self.port, w.self.comm
	rank, err := port.Int(libmpi.CommRank, comm)
	if err != nil {
		return err
	}
	tag := w.self.takeTag()
	defer w.self.returnTag(tag)
	typedEnd, packedEnd := libmpi.Isend, libmpi.Irecv
	if d == unpack {
		typedEnd, packedEnd = packedEnd, typedEnd
	}
	size := len(w.bytes) / w.count
	for done := 0; done < w.count; done += math.MaxInt32 {
		n := min(math.MaxInt32, w.count-done)
		typed, err := port.New(typedEnd, w.address+uintptr(done*w.extent), uintptr(n), w.handle, uintptr(rank), uintptr(tag), comm)
		if err != nil {
			return err
		}
		packed := port.Start(packedEnd, comm, w.bytes[done*size:][:n*size], rank, tag)
		if err := port.Check(packedEnd, packed.Code()); err != nil {
			return err
		}
		if err := errors.Join(w.self.wait(typedEnd, typed), w.self.wait(packedEnd, packed.Handle())); err != nil {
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
