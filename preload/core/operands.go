//go:build cgo && linux

package main

// #include "protocol.h"
import "C"

import (
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/plan"
	"github.com/skein-hpc/skein/internal/transport/mpi"
	"github.com/skein-hpc/skein/preload/internal/datatype"
)

// span is some elements of the program's memory, which may be a device's.
type span struct {
	address uintptr
	count   int
}

// side is what a rank sends or receives: nothing, one span, or one for each peer.
type side struct {
	datatype.Type // in a call with a type for each part, it has only the width that all the spans have in common
	spans         []span
	types         []datatype.Type // the type of each span, in a call with a type for each part
}

func (s *side) typeOf(i int) *datatype.Type {
	if len(s.types) > 0 {
		return &s.types[i]
	}
	return &s.Type
}

func (s *side) spanBytes(i int) int { return s.spans[i].count * s.typeOf(i).Size }

func (s *side) set(t datatype.Type, spans ...span) {
	s.Type, s.spans, s.types = t, append(s.spans[:0], spans...), s.types[:0]
}

// operands is a call's buffers, checked and with MPI_IN_PLACE resolved.
type operands struct {
	job         *job
	rank, ranks int

	send, recv side
	root       int
	links      []plan.Link
	inPlace    bool // the rank named MPI_IN_PLACE
	split      bool // the shim has left the small pairs to MPI, so they are empty here
}

// datatype is the type of what this rank sends, or if it sends nothing, of what it receives.
func (o *operands) datatype() *datatype.Type {
	if len(o.send.spans) > 0 {
		return &o.send.Type
	}
	return &o.recv.Type
}

// parse reads a call's arguments, and reports false if MPI should refuse them. It reads only those that are
// significant on this rank.
func (o *operands) parse(j *job, args *C.struct_call) bool {
	o.job, o.rank, o.ranks = j, int(args.state.rank), int(args.state.size)
	o.root, o.inPlace, o.split = int(args.root), false, args.split != 0
	o.send.set(datatype.Type{})
	o.recv.set(datatype.Type{})
	call, in, out := callOf(args).Blocking(), argumentOf(args, &args.send), argumentOf(args, &args.recv)
	if call == config.Neighbor {
		return o.parseNeighbors(args, in, out)
	}
	return o.parseSides(call, in, out) && !o.aliased(call, j.aliasing)
}

func (o *operands) parseSides(call config.Call, in, out argument) bool {
	isRoot := o.rank == o.root
	switch call {
	case config.Bcast:
		return o.one(&o.recv, out)
	case config.Allreduce, config.Reduce:
		if call == config.Reduce && !isRoot {
			return o.one(&o.send, in)
		}
		return o.one(&o.recv, out) && o.one(&o.send, o.input(in, out))
	case config.ReduceScatter:
		return o.parseReduceScatter(o.input(in, out), out)
	case config.Alltoall, config.Alltoallv:
		return o.each(&o.recv, out) && o.each(&o.send, o.input(in, out)) && o.fits(o.send.spanBytes(o.rank), o.recv.spanBytes(o.rank), out)
	case config.Alltoallw:
		return o.typed(&o.recv, out, o.ranks) && o.typed(&o.send, o.input(in, out), o.ranks) &&
			o.fits(o.send.spanBytes(o.rank), o.recv.spanBytes(o.rank), out)
	case config.Scatter, config.Scatterv:
		if !isRoot {
			return o.one(&o.recv, out)
		}
		return o.each(&o.send, in) && o.own(&o.recv, out, &o.send) && o.fits(o.send.spanBytes(o.rank), o.recv.spanBytes(0), in)
	default:
		if (call == config.Gather || call == config.Gatherv) && !isRoot {
			return o.one(&o.send, in)
		}
		return o.each(&o.recv, out) && o.own(&o.send, in, &o.recv) && o.fits(o.send.spanBytes(0), o.recv.spanBytes(o.rank), out)
	}
}

// input is in, or out if the call is in place.
func (o *operands) input(in, out argument) argument {
	if o.inPlace = in.buffer == o.job.shared.in_place; o.inPlace {
		return out
	}
	return in
}

// fits checks the length of the part that a rank sends to itself. If counts vary, a part that is too short passes, and
// then fails in the engine with a message. MPI might accept that call, and wait for ever for the ranks that are in the
// engine.
func (o *operands) fits(sent, room int, parts argument) bool {
	return o.split || sent == room || sent < room && parts.varying != 0
}

func (o *operands) whole(s *side, a argument, count int) bool {
	t, ok := o.job.descriptions.of(a.cSide, count == 0)
	s.set(t, span{uintptr(a.buffer), count})
	return ok && count >= 0 && a.buffer != o.job.shared.in_place
}

func (o *operands) one(s *side, a argument) bool { return o.whole(s, a, int(a.count)) }

// own parses this rank's single part. In a call in place, that is its own span of the other side, parts.
func (o *operands) own(s *side, a argument, parts *side) bool {
	if o.inPlace = a.buffer == o.job.shared.in_place; !o.inPlace {
		return o.one(s, a)
	}
	s.set(parts.Type, parts.spans[o.rank])
	return true
}

// total is the sum of the counts to move, or -1 if they are invalid.
func total(a argument, parts int) (sum int) {
	if parts > 0 && a.varying != 0 && a.counts == 0 {
		return -1
	}
	for part := range parts {
		n := a.countToMove(part)
		if n < 0 {
			return -1
		}
		sum += n
	}
	return sum
}

func (o *operands) each(s *side, a argument) bool { return o.several(s, a, o.ranks) }

func (o *operands) several(s *side, a argument, parts int) bool {
	if !o.whole(s, a, total(a, parts)) || parts > 0 && a.varying != 0 && a.offsets == 0 {
		return false
	}
	s.spans = s.spans[:0]
	for part := range parts {
		s.spans = append(s.spans, span{uintptr(a.buffer) + uintptr(a.offsetFor(part)*s.Extent), a.countToMove(part)})
	}
	return true
}

// typed parses a side that has a type for each part, whose counts and types the shim has checked. The side gets a
// width only if all its data are floats of that width, which one bound can then cover.
func (o *operands) typed(s *side, a argument, parts int) bool {
	if parts > 0 && a.offsets == 0 {
		return false
	}
	first := true
	for i := range parts {
		part, t, ok := a.typedPart(o.job.shared, i), datatype.Type{}, true
		if part.count > 0 {
			t, ok = o.job.descriptions.of(&part, false)
		}
		if !ok {
			return false
		}
		s.spans, s.types = append(s.spans, span{uintptr(part.buffer), int(part.count)}), append(s.types, t)
		if t.Size > 0 && first {
			s.Width, first = t.Width, false
		} else if t.Size > 0 && t.Width != s.Width {
			s.Width = 0
		}
	}
	return true
}

func (o *operands) parseReduceScatter(in, out argument) bool {
	if !o.whole(&o.send, in, total(out, o.ranks)) || !o.whole(&o.recv, out, out.countFor(o.rank)) {
		return false
	}
	o.send.spans = o.send.spans[:0]
	for rank, address := 0, uintptr(in.buffer); rank < o.ranks; rank++ {
		o.send.spans = append(o.send.spans, span{address, out.countFor(rank)})
		address += uintptr(o.send.spanBytes(rank))
	}
	return true
}

// aliased reports whether the rank named the same memory twice, and MPI refuses that.
func (o *operands) aliased(call config.Call, refused mpi.Aliasing) bool {
	if call == config.Allreduce || call == config.Reduce {
		refused.InMoves = refused.InSums
	}
	if o.inPlace || o.split || call == config.ReduceScatter || call == config.Alltoallw || !refused.InMoves || len(o.send.spans) == 0 || len(o.recv.spans) == 0 {
		return false
	}
	in, out := o.send.spans[min(o.rank, len(o.send.spans)-1)], o.recv.spans[min(o.rank, len(o.recv.spans)-1)]
	return in == out && in.count > 0 && in.address != 0 && o.send.Handle == o.recv.Handle
}
