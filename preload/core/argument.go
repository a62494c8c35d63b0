//go:build cgo && linux

package main

// #include "protocol.h"
import "C"

import (
	"runtime/cgo"
	"sync/atomic"
	"unsafe"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/preload/internal/datatype"
)

func callOf(args *C.struct_call) config.Call { return config.Call(args.index) }

type cSide = C.struct_side

// argument is one side of a call as the program gave it.
type argument struct {
	*cSide
	wide bool
}

func (a argument) element(array C.word, i int) int {
	if a.wide {
		return int(*(*int64)(unsafe.Add(pointer(uintptr(array)), 8*i)))
	}
	return int(*(*int32)(unsafe.Add(pointer(uintptr(array)), 4*i)))
}

func (a argument) countFor(rank int) int {
	if a.varying != 0 {
		return a.element(a.counts, rank)
	}
	return int(a.count)
}

func (a argument) offsetFor(rank int) int {
	if a.varying != 0 {
		return a.element(a.offsets, rank)
	}
	return rank * int(a.count)
}

// pointer is for addresses of the program's, which Go's collector does not manage.
func pointer(address uintptr) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&address)) }

// leftToMPI reports whether MPI's own call moves the part for a rank, in a split call.
func (a argument) leftToMPI(rank int) bool { return a.rest != 0 && a.element(a.rest, rank) != 0 }

// description is kept with a derived type until it is freed, since it may have a great many parts.
type description struct {
	datatype.Type
	atBottom bool // MPI is known to take it with MPI_BOTTOM
}

// describe reports false if MPI would refuse the buffer.
func (a argument) describe(types *datatype.Catalog, empty bool) (datatype.Type, bool) {
	if a.derived == nil || empty {
		return types.Describe(uintptr(a._type), uintptr(a.buffer), empty)
	}
	kept := (*uintptr)(unsafe.Pointer(&a.derived.core))
	if handle := cgo.Handle(atomic.LoadUintptr(kept)); handle != 0 {
		if d := handle.Value().(*description); a.buffer != 0 || d.atBottom {
			return d.Type, true
		}
	}
	t, ok := types.Describe(uintptr(a._type), uintptr(a.buffer), false)
	if ok {
		if handle := cgo.NewHandle(&description{t, a.buffer == 0}); !atomic.CompareAndSwapUintptr(kept, 0, uintptr(handle)) {
			handle.Delete()
		}
	}
	return t, ok
}
