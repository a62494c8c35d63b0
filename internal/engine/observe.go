package engine

import (
	"cmp"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/observer"
	"github.com/skein-hpc/skein/internal/engine/plan"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// StartObserving makes the observer, in mode observe. It comes before any call, and does not communicate.
func (j *Job) StartObserving(rank int) { j.observer = observer.New(j.settings, rank) }

// Savings is what this rank's observer expects so far.
func (j *Job) Savings() report.Savings {
	if j.observer == nil {
		return report.Savings{}
	}
	return j.observer.Savings()
}

// Observe shows the observer a part of a call, of this many bytes. It opens the part only if the observer has time for
// it. width is as in [Data].
func (j *Job) Observe(c observer.Destination, bytes, width int, open func() (Buffer, error)) error {
	if !j.observer.Admit(c, bytes) {
		return nil
	}
	part, err := open()
	if err != nil {
		return err
	}
	return j.readPieces(part, width, func(p observer.Piece) bool {
		j.observer.Observe(c, p)
		bytes -= len(p.Values)
		return bytes > 0 && j.observer.Admit(c, bytes)
	})
}

// readPieces cuts the whole words of a part into pieces as a compressed call would, and gives them
// to read until it reports false. A piece lasts until read returns.
func (j *Job) readPieces(part Buffer, width int, read func(observer.Piece) bool) error {
	bytes := part.Length
	width = wholeFloats(width, bytes)
	words := bytes &^ (cmp.Or(width, 8) - 1)
	pieces := (bytes + plan.PieceBytes(bytes) - 1) / plan.PieceBytes(bytes)
	run := (words/max(pieces, 1) + 63) &^ 63
	for at := 0; at < words; at += run {
		v := viewOf(j.pool, part, at, min(run, words-at))
		err := v.load()
		more := err == nil && read(observer.Piece{Values: v.bytes, Width: width, Total: bytes, Offset: at})
		if v.release(); !more {
			return err
		}
	}
	return nil
}

// ObservedCall is one rank's view of a collective in mode observe.
type ObservedCall struct {
	Call       config.Call
	Hosts      *topology.Hosts // two or more
	Rank, Root int
	Links      []plan.Link
}

// ObserveDetour counts, for a call of some bytes, what the engine would spare the links by its plan alone.
func (j *Job) ObserveDetour(c *ObservedCall, bytes int) {
	if bytes >= j.settings.MinBytes {
		j.counters.AddTraffic(c.Call, report.Traffic{Plain: j.detourBytes(c.Call, c.Hosts, c.Rank, bytes)}, 0)
	}
}

// Destination gives where one part would go if the call were compressed. The part is of the input, or of the output
// if received is set. It reports false if the part would not be encoded. Its peer is a rank of the communicator.
func (s *ObservedCall) Destination(part int, received bool) (observer.Destination, bool) {
	pattern, hosts, ranks := patterns[s.Call.Blocking()], float64(s.Hosts.Count()), float64(s.Hosts.Ranks())
	c := observer.Destination{Call: s.Call, Peer: (s.Rank + 1) % s.Hosts.Ranks(), Copies: 1, Private: true, OneWay: true}
	switch pattern {
	case plan.Alltoall, plan.Gather, plan.Scatter, plan.Neighbors:
		if c.Peer, c.OneWay = s.peerOf(pattern, part, received), s.Call.NonBlocking(); received {
			c.Copies = 0
		}
		return c, s.isRemote(c.Peer)
	case plan.ReduceScatter:
		c.Peer, c.Copies = part, 1/float64(len(s.Hosts.Members[s.Hosts.Of[s.Rank]]))
		if !received {
			return c, s.isRemote(c.Peer)
		}
	case plan.Allreduce:
		// MPI sends partial sums, for which the rank's input stands, and then as many bytes of the result. That of a
		// non-blocking call is not read, so the input stands for it too.
		if c.Copies = (hosts - 1) / ranks; s.Call.NonBlocking() {
			c.Copies *= 2
		}
		return c, true
	case plan.Reduce:
		c.Copies = (hosts - 1) / (ranks - 1)
	case plan.Bcast, plan.Allgather:
		c.Copies, c.Private = hosts-1, ranks == 2
	}
	isRoot := s.Rank == s.Root
	sendsNothing := pattern == plan.Reduce && isRoot || pattern == plan.Bcast && !isRoot
	return c, !received && !sendsNothing
}

func (s *ObservedCall) isRemote(peer int) bool { return s.Hosts.Of[peer] != s.Hosts.Of[s.Rank] }

// peerOf is the other end of a part, or the rank itself if the part goes nowhere.
func (s *ObservedCall) peerOf(pattern plan.Pattern, part int, received bool) int {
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
