// Package byhost plans the collectives in which a host's ranks meet first, so that few, long messages cross the link.
// It also chooses, by timed trials, between such a plan and the call's usual route. The plans move plain bytes.
//
// A plan moves blocks, and does not depend on their lengths. So a communicator keeps its plans, and a call only runs
// one: a [Runner] does that for the Go library, and preload/shim/coll/steps.c for the drop-in.
//
// A message is a stamp of 8 bytes, then 4 bytes for the length of each block if lengths vary, and then the blocks.
// A rank that cannot take part in a call vetoes it: its messages hold only the stamp [Veto]. A rank that receives
// any stamp but its own does likewise. All ranks then make the call by its usual route.
package byhost

import "github.com/skein-hpc/skein/internal/transport/topology"

// Pattern says where a call's blocks start and end.
type Pattern uint8

// The patterns. Any rank may veto a call, except that only the root may veto a Bcast or a Scatter, and no rank may veto
// a Gather whose lengths are equal.
const (
	Barrier Pattern = iota
	Allreduce
	Alltoall
	Allgather
	Bcast
	Gather
	Scatter

	// Patterns is the number of patterns.
	Patterns Pattern = iota
)

func (p Pattern) String() string {
	return [Patterns]string{"barrier", "allreduce", "alltoall", "allgather", "bcast", "gather", "scatter"}[p]
}

// Rooted reports whether the pattern has a root.
func (p Pattern) Rooted() bool { return p >= Bcast }

// Action is what a step does.
type Action uint8

// The actions. A rank holds each block in a slot. No action waits for a send, but the end of the plan waits for all.
const (
	Receive Action = iota // start to receive, from Peer, the blocks for Count slots from First on
	Send                  // start to send Peer a copy of the slots that Lists[First:First+Count] names
	Resend                // start to send Peer the message of the latest Send
	Wait                  // wait for all receives that have started
	Combine               // set slot Second to slot First combined with it; First holds the lower ranks' terms

	// Actions is the number of actions.
	Actions Action = iota
)

func (a Action) String() string {
	return [Actions]string{"receive", "send", "resend", "wait", "combine"}[a]
}

// Step is one action of a plan. The drop-in's struct step has the same layout.
type Step struct {
	Peer, First, Count, Second int32
	Action                     Action
}

// Veto is the stamp of a rank that wants the call to take its usual route.
const Veto = 1<<64 - 1

// Spec is all that a plan depends on, beside the hosts and the rank.
type Spec struct {
	Pattern Pattern
	Root    int
	Lanes   int  // the most ranks of a host that share the carrying to one other host, in an Alltoall or an Allgather
	Varying bool // the blocks' lengths differ
	Ordered bool // an Allreduce combines in the order of recursive doubling, and not in the cheapest
}

// Plan is one rank's steps.
type Plan struct {
	Steps  []Step
	Lists  []int32
	Inputs int     // the rank's own blocks start in the first slots: one, or one for each rank, or none
	Out    []int32 // the slots in which its results end: likewise
	Slots  int
}

// New makes a rank's plan. Its time and memory are at most linear in the number of ranks.
func New(hosts *topology.Hosts, rank int, s Spec) *Plan {
	b := &builder{Spec: s, hosts: hosts, rank: rank, host: hosts.Of[rank], slots: map[block]int32{}}
	[Patterns]func(){b.allreduce, b.allreduce, b.alltoall, b.allgather, b.bcast, b.gather, b.scatter}[s.Pattern]()
	b.wait()
	plan := b.Plan
	return &plan
}

// A run of a plan takes scratch memory for each copy of a block and for each step. These many bytes beyond the blocks'
// own cover stamps, lengths, alignment, slots and requests.
const roomPerBlock, roomPerStep = 40, 64

// Room is the scratch memory that a run needs, if no block is longer than unit.
func (p *Plan) Room(unit int) int {
	return (p.Slots+len(p.Lists))*(unit+roomPerBlock) + len(p.Steps)*roomPerStep
}

// rootedRoom is at least the [Plan.Room] of a rooted pattern, for any root.
func rootedRoom(p Pattern, ranks, unit int) int {
	blocks := 2*ranks + 2
	if p == Bcast {
		blocks = 2
	}
	return blocks*(unit+roomPerBlock) + (2*min(ranks, 256)+16)*roomPerStep
}
