// Package plan says, as data, what one rank does in a compressed call. It knows
// nothing of transports or of time.
//
// A plan is a sequence of rounds, each of which deals with its own stretch of the
// buffers. Rounds do not depend on each other, so several can be under way, and a
// round is built only when it is due. Within a round, a step depends on the step
// before it, and a Receive also on the Send that it pairs with: the n-th from that
// rank under the round's tag. A Send never waits.
package plan

import "github.com/skein-hpc/skein/internal/transport/topology"

// Pattern is a kind of call. It decides how many parts a rank's input and output have.
type Pattern uint8

// The patterns, each with the parts of its input, and those of its output. In a direct plan, [New] treats each rank
// as a host of its own for the patterns up to Allgather, so the order matters.
const (
	Allreduce     Pattern = iota // one and one
	Reduce                       // one, and one on the root
	ReduceScatter                // one for each rank, and one
	Bcast                        // one, which is both
	Allgather                    // one, and one for each rank
	Alltoall                     // one for each rank, both ways
	Gather                       // one, and on the root one for each rank
	Scatter                      // on the root one for each rank, and one
	Neighbors                    // one for each destination, and one for each source
)

// Spec is everything that a plan depends on. All ranks give the same, except for Rank, In, Out and the fields that say
// so.
type Spec struct {
	Pattern    Pattern
	Hosts      *topology.Hosts // two or more
	Rank, Root int
	In, Out    []int // the bytes in each part
	// Width is the length of a float. It matters in sums alone, where the ranks agree in it.
	Width int
	// Radix is the most hosts that add in one stage of an Allreduce or a Reduce.
	Radix int
	// MinPieces is the least number of pieces that the data is cut into.
	MinPieces int
	// MinBytes is the length below which a part that goes to one rank is not encoded.
	MinBytes int
	// Direct asks for a plan in which no Send follows a Receive. Once a rank has started it, the other ranks need
	// nothing more of that rank. Such a plan sends more bytes.
	Direct bool
	// Links are this rank's, in Neighbors. Both ends of an edge may leave its part empty.
	Links []Link
}

// Tags is the number of tags that rounds have. Rounds that
// share a peer and a tag are so far apart that they are never under way together.
const Tags = 8

// Plan is one rank's part in a call.
type Plan struct {
	Spec
	// Rounds is the number of rounds. Some may be empty.
	Rounds int
	// Window is how many rounds may be under way at once, not counting empty ones. It bounds the memory.
	Window int

	piece int // bytes of a part that one round takes
	lanes int // ranks of a host that share a round of a sum
	build func(b builder, round int)
}

// New gives the plan for s.
func New(s Spec) Plan {
	p := Plan{Spec: s, Window: Tags}
	if s.Direct && s.Pattern <= Allgather {
		p.Hosts = s.Hosts.Apart()
	}
	switch s.Pattern {
	case Allreduce, Reduce:
		p.sum()
	case ReduceScatter:
		p.reduceScatter()
	case Bcast:
		p.bcast()
	case Allgather:
		p.allgather()
	case Alltoall, Gather, Scatter:
		p.pairs()
	case Neighbors:
		p.neighbors()
	}
	return p
}

// Build fills r with the i-th round, and reuses its memory.
func (p *Plan) Build(r *Round, i int) {
	*r = Round{Tag: i % Tags, RangeInputs: r.RangeInputs[:0], Steps: r.Steps[:0], Slots: append(r.Slots[:0], Lifetime{})}
	p.build(builder{p, r}, i)
}
