//go:build cgo && linux

package main

// #include "protocol.h"
import "C"

import (
	"unsafe"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/transport/mpi"
)

// span is some elements of the program's memory, which may be a device's.
type span struct {
	address uintptr
	count   int
}

// side is what a rank sends or receives: nothing, one span, or one for each rank.
type side struct {
	datatype
	spans []span
	views [][]byte // of the spans, while a compressed call runs
}

func (s *side) spanBytes(i int) int { return s.spans[i].count * s.size }

func (s *side) bytes() (total int) {
	for i := range s.spans {
		total += s.spanBytes(i)
	}
	return total
}

func (s *side) set(t datatype, spans ...span) { s.datatype, s.spans = t, append(s.spans[:0], spans...) }

// operands is a call's buffers, checked and with MPI_IN_PLACE resolved.
type operands struct {
	types       *catalog
	inPlace     uintptr
	rank, ranks int

	send, recv side
	root       int
	shares     []int // of a ReduceScatter, in bytes
	explicit   bool  // the rank named both sides, and not MPI_IN_PLACE
}

// datatype is that of what this rank sends, if it sends.
func (o *operands) datatype() *datatype {
	if len(o.send.spans) > 0 {
		return &o.send.datatype
	}
	return &o.recv.datatype
}

// bytes is the size of a call, as [comm.Request] defines it.
func (o *operands) bytes(call config.Call) int {
	total := max(o.send.bytes(), o.recv.bytes())
	if (call == config.Gather || call == config.Scatter) && o.rank == o.root {
		return total / o.ranks
	}
	return total
}

// parse reports false for arguments that MPI should refuse. It reads only those
// that are significant on this rank.
func (o *operands) parse(call config.Call, args *C.struct_call) bool {
	o.send.set(datatype{})
	o.recv.set(datatype{})
	o.root, o.explicit = int(args.root), false
	if o.root < 0 || o.root >= o.ranks {
		return false
	}
	in, out := argument{&args.send, args.wide != 0}, argument{&args.recv, args.wide != 0}
	isRoot := o.rank == o.root
	switch call {
	case config.Bcast:
		if isRoot {
			return o.one(&o.send, in)
		}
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
	case config.Scatter, config.Scatterv:
		if !isRoot {
			return o.one(&o.recv, out)
		}
		return o.each(&o.send, in) && o.own(&o.recv, out, &o.send) && o.fits(o.send.spanBytes(o.rank), o.recv.bytes(), in)
	default:
		if (call == config.Gather || call == config.Gatherv) && !isRoot {
			return o.one(&o.send, in)
		}
		return o.each(&o.recv, out) && o.own(&o.send, in, &o.recv) && o.fits(o.send.bytes(), o.recv.spanBytes(o.rank), out)
	}
}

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

// input is in, or out if the call is in place.
func (o *operands) input(in, out argument) argument {
	if o.explicit = uintptr(in.buffer) != o.inPlace; o.explicit {
		return in
	}
	return out
}

// fits checks the part that a rank sends to itself. Where counts vary, a part that is
// too short is left to fail with a message: MPI may take it, and wait for ever for
// the ranks that compress.
func (o *operands) fits(sent, room int, parts argument) bool {
	return sent == room || sent < room && parts.varying != 0
}

func (o *operands) whole(s *side, a argument, count int) bool {
	address := uintptr(a.buffer)
	t, ok := o.types.describe(uintptr(a._type), address, count == 0)
	s.set(t, span{address, count})
	return ok && count >= 0 && address != o.inPlace
}

func (o *operands) one(s *side, a argument) bool { return o.whole(s, a, int(a.count)) }

// own is this rank's single part, which in place is its span of parts.
func (o *operands) own(s *side, a argument, parts *side) bool {
	if o.explicit = uintptr(a.buffer) != o.inPlace; o.explicit {
		return o.one(s, a)
	}
	s.set(parts.datatype, parts.spans[o.rank])
	return true
}

// total is the sum of the counts for all ranks, or -1 if they are invalid.
func (o *operands) total(a argument) (sum int) {
	if a.varying != 0 && a.counts == 0 {
		return -1
	}
	for rank := range o.ranks {
		n := a.countFor(rank)
		if n < 0 {
			return -1
		}
		sum += n
	}
	return sum
}

func (o *operands) each(s *side, a argument) bool {
	if !o.whole(s, a, o.total(a)) || a.varying != 0 && a.offsets == 0 {
		return false
	}
	s.spans = s.spans[:0]
	for rank := range o.ranks {
		s.spans = append(s.spans, span{uintptr(a.buffer) + uintptr(a.offsetFor(rank)*s.extent), a.countFor(rank)})
	}
	return true
}

func (o *operands) parseReduceScatter(in, out argument) bool {
	if !o.whole(&o.send, in, o.total(out)) || !o.whole(&o.recv, out, out.countFor(o.rank)) {
		return false
	}
	o.shares = o.shares[:0]
	for rank := range o.ranks {
		o.shares = append(o.shares, out.countFor(rank)*o.send.size)
	}
	return true
}

// aliased reports whether the rank named the same memory twice, and MPI refuses that.
func (o *operands) aliased(call config.Call, refused mpi.Aliasing) bool {
	if call == config.Allreduce || call == config.Reduce {
		refused.InMoves = refused.InSums
	}
	if !o.explicit || !refused.InMoves {
		return false
	}
	in, out := o.send.spans[min(o.rank, len(o.send.spans)-1)], o.recv.spans[min(o.rank, len(o.recv.spans)-1)]
	return in == out && in.count > 0 && in.address != 0 && o.send.handle == o.recv.handle
}
