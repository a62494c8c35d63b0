package engine

import (
	"cmp"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/observer"
	"github.com/skein-hpc/skein/internal/engine/plan"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// StartObserving comes before any call in mode observe, and does not communicate.
func (j *Job) StartObserving(rank int) {
	machine := j.selector.Machine()
	machine.Exact, machine.Lossy = timeLevel(codec.Fast)
	j.observer = observer.New(j.settings, machine, rank)
}

// Savings is what this rank's observer expects so far.
func (j *Job) Savings() report.Savings {
	if j.observer == nil {
		return report.Savings{}
	}
	return j.observer.Savings()
}

// Observe reads a part of some bytes, which it opens only if it has the time. width is as in [Data].
func (j *Job) Observe(c observer.Course, bytes, width int, open func() (Buffer, error)) (err error) {
	var (
		part Buffer
		v    view
	)
	width = wholeFloats(width, bytes)
	words, at := bytes&^(cmp.Or(width, 8)-1), 0
	pieces := (bytes + plan.PieceBytes(bytes) - 1) / plan.PieceBytes(bytes)
	run := (words/max(pieces, 1) + 63) &^ 63
	j.observer.Look(c, words, func() (observer.Piece, bool) {
		if at == 0 {
			if part, err = open(); err != nil {
				return observer.Piece{}, false
			}
		}
		v.release()
		v = viewOf(j.pool, part, at, min(run, words-at))
		p := observer.Piece{Values: v.bytes, Width: width, Total: bytes, Offset: at}
		at, err = at+run, v.load()
		return p, err == nil
	})
	v.release()
	return err
}

// Sighting is one rank's view of a collective that is observed.
type Sighting struct {
	Call       config.Call
	Hosts      *topology.Hosts // two or more
	Rank, Root int
	Links      []plan.Link
}

// Courses appends where a part of the input would go in a compressed call, or of the output if it has
// been received. They are none if it would not be encoded. Their peers are ranks of the communicator.
func (s *Sighting) Courses(list []observer.Course, part int, received bool) []observer.Course {
	pattern, hosts, ranks := patterns[s.Call.Blocking()], float64(s.Hosts.Count()), float64(s.Hosts.Ranks())
	c := observer.Course{Call: s.Call, Peer: (s.Rank + 1) % s.Hosts.Ranks(), Copies: 1, Private: true, OneWay: true}
	switch pattern {
	case plan.Alltoall, plan.Gather, plan.Scatter, plan.Neighbors:
		if c.Peer, c.OneWay = s.peerOf(pattern, part, received), s.Call.NonBlocking(); received {
			c.Copies = 0
		}
		return s.ifRemote(list, c)
	case plan.ReduceScatter:
		c.Peer, c.Copies = part, 1/float64(len(s.Hosts.Members[s.Hosts.Of[s.Rank]]))
		if !received {
			return s.ifRemote(list, c)
		}
	case plan.Allreduce: // A rank's own input stands in for the sums that it would send.
		c.Copies = 2 * (hosts - 1) / ranks
	case plan.Reduce:
		c.Copies = (hosts - 1) / (ranks - 1)
	case plan.Bcast, plan.Allgather:
		c.Copies, c.Private = hosts-1, ranks == 2
	}
	if isRoot := s.Rank == s.Root; received || pattern == plan.Reduce && isRoot || pattern == plan.Bcast && !isRoot {
		return list
	}
	if pattern == plan.Allreduce && hosts > 2 { // Many read its second half.
		c.Copies /= 2
		list = append(list, observer.Course{Call: s.Call, Copies: c.Copies})
	}
	return append(list, c)
}

func (s *Sighting) ifRemote(list []observer.Course, c observer.Course) []observer.Course {
	if s.Hosts.Of[c.Peer] == s.Hosts.Of[s.Rank] {
		return list
	}
	return append(list, c)
}

// peerOf is the rank itself for a part that goes nowhere.
func (s *Sighting) peerOf(pattern plan.Pattern, part int, received bool) int {
	if pattern == plan.Neighbors {
		for _, l := range s.Links {
			if received && l.Out == part || !received && l.In == part {
				return l.Peer
			}
		}
		return s.Rank
	}
	if pattern == plan.Alltoall || (pattern == plan.Gather) == received {
		return part
	}
	return s.Root
}
