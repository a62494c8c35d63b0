//go:build cgo && linux

package main

// #include "protocol.h"
import "C"

import (
	"unsafe"

	"github.com/skein-hpc/skein/internal/engine/plan"
)

// edges caches the links of a communicator's topology, for each matching that its calls have used.
type edges [C.MATCHINGS][]plan.Link

func neighborsOf(state *C.struct_communicator) (destinations, sources []C.int) {
	n := state.neighbors
	return unsafe.Slice(n.destinations, n.sends), unsafe.Slice(n.sources, n.receives)
}

func (e *edges) links(state *C.struct_communicator, m plan.Matching) []plan.Link {
	ints := func(ranks []C.int) (list []int) {
		for _, rank := range ranks {
			list = append(list, int(rank))
		}
		return list
	}
	if e[m] == nil {
		destinations, sources := neighborsOf(state)
		e[m] = plan.Links(int(state.rank), int(state.size), ints(destinations), ints(sources), m)
	}
	return e[m]
}

func (o *operands) parseNeighbors(args *C.struct_call, in, out argument) bool {
	o.links = communicatorOf(args.state).edges.links(args.state, plan.Matching(args.matching))
	in.neighbors, out.neighbors = neighborsOf(args.state)
	in.repeated = args.kind == C.NEIGHBOR_ALLGATHER || args.kind == C.NEIGHBOR_ALLGATHERV
	if args.kind == C.NEIGHBOR_ALLTOALLW {
		return o.typed(&o.send, in, len(in.neighbors)) && o.typed(&o.recv, out, len(out.neighbors))
	}
	return o.several(&o.send, in, len(in.neighbors)) && o.several(&o.recv, out, len(out.neighbors))
}
