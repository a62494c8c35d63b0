//go:build cgo && linux

package main

// #include <stdlib.h>
// static void *try_malloc(size_t n) { return malloc(n); }
import "C"

import (
	"fmt"
	"unsafe"

	"github.com/skein-hpc/skein/internal/cuda"
	"github.com/skein-hpc/skein/internal/transport/mpi"
)

// stage gives the algorithms the program's data as plain bytes in host memory. It
// copies only what is not that already: derived types, and device memory.
type stage struct {
	shadow *mpi.Shadow
	copies [2]struct {
		of     *side
		memory unsafe.Pointer // C's, so that it goes back at once
	}
	used int
}

// direct reports whether a side's spans can be used where they lie.
func direct(s *side) bool {
	for i, sp := range s.spans {
		if s.spanBytes(i) > 0 {
			return s.dense && !cuda.OnDevice(sp.address)
		}
	}
	return true
}

// open sets the views of a side, and fills them if it is an input.
func (st *stage) open(s *side, input bool) error {
	s.views = s.views[:0]
	if direct(s) {
		for i, sp := range s.spans {
			s.views = append(s.views, view(sp.address, s.spanBytes(i)))
		}
		return nil
	}
	memory := C.try_malloc(C.size_t(s.bytes()))
	if memory == nil {
		return fmt.Errorf("no memory for a copy of %d bytes of a derived type or of device memory", s.bytes())
	}
	st.copies[st.used].of, st.copies[st.used].memory = s, memory
	st.used++
	next := uintptr(memory)
	for i := range s.spans {
		s.views = append(s.views, view(next, s.spanBytes(i)))
		next += uintptr(s.spanBytes(i))
	}
	if input {
		return st.transfer(s, true)
	}
	return nil
}

func view(address uintptr, bytes int) []byte {
	if bytes == 0 {
		return nil
	}
	return unsafe.Slice((*byte)(pointer(address)), bytes)
}

// store writes a side's copy, if it has one, back to the program's memory.
func (st *stage) store(s *side) error {
	for _, c := range st.copies[:st.used] {
		if c.of == s {
			return st.transfer(s, false)
		}
	}
	return nil
}

// transfer leaves derived types to MPI, which reaches device memory too if the
// program was right to give it any.
func (st *stage) transfer(s *side, inward bool) (err error) {
	for i, sp := range s.spans {
		typed := mpi.Typed{Address: sp.address, Count: sp.count, Type: s.handle, Extent: s.extent}
		switch bytes := s.views[i]; {
		case len(bytes) == 0:
		case s.dense && inward:
			err = cuda.ToHost(bytes, sp.address)
		case s.dense:
			err = cuda.ToDevice(sp.address, bytes)
		case inward:
			err = st.shadow.Pack(bytes, typed)
		default:
			err = st.shadow.Unpack(typed, bytes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (st *stage) release() {
	for _, c := range st.copies[:st.used] {
		C.free(c.memory)
	}
}
