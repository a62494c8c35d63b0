//go:build cgo && linux

package main

// #include "protocol.h"
import "C"

import (
	"math"
	"unsafe"

	"github.com/skein-hpc/skein/internal/config"
)

func callOf(args *C.struct_call) config.Call { return config.Call(args.index) }

type cSide = C.struct_side

// argument is one side of a call as the program gave it.
type argument struct {
	*cSide
	wide, wideOffsets bool
	neighbors         []C.int // the peer of each part, in a call among neighbors
	repeated          bool    // all parts are the same memory
}

func argumentOf(args *C.struct_call, s *cSide) argument {
	return argument{cSide: s, wide: args.wide != 0, wideOffsets: args.wide != 0 || args.kind == C.NEIGHBOR_ALLTOALLW}
}

func element(array C.word, wide bool, i int) int {
	if wide {
		return int(*(*int64)(unsafe.Add(pointer(uintptr(array)), 8*i)))
	}
	return int(*(*int32)(unsafe.Add(pointer(uintptr(array)), 4*i)))
}

func (a argument) countFor(rank int) int {
	if a.varying != 0 {
		return element(a.counts, a.wide, rank)
	}
	return int(a.count)
}

func (a argument) offsetFor(rank int) int {
	if a.varying != 0 {
		return element(a.offsets, a.wideOffsets, rank)
	}
	if a.repeated {
		return 0
	}
	return rank * int(a.count)
}

// pointer is for addresses of the program's, which Go's collector does not manage.
func pointer(address uintptr) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&address)) }

// countToMove is the number of elements of a part that the engine moves. That is zero if the part has no peer, or if
// the shim has split the call and left this part to MPI.
func (a argument) countToMove(part int) int {
	if a.neighbors != nil && a.neighbors[part] < 0 || a.rest != 0 && element(a.rest, a.wide, part) != 0 {
		return 0
	}
	return a.countFor(part)
}

// typedPart is one part of an Alltoallw or a Neighbor_alltoallw, as a side of its own.
func (a argument) typedPart(shared *C.struct_shared, part int) cSide {
	s := cSide{buffer: a.buffer + C.word(a.offsetFor(part)), count: C.int64_t(a.countToMove(part))}
	s._type = C.word(element(a.types, shared.handle_mask != math.MaxUint32, part)) & shared.handle_mask
	if s.count > 0 {
		s.derived = C.derived_for(shared, s._type)
	}
	return s
}
