package collective

import (
	"slices"

	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/memory"
)

// Allreduce leaves the sum of all ranks' src in every dst, with the same bits.
func (e *Engine) Allreduce(dst, src []byte, o Options) error {
	return e.run(o, func(p *pipe) {
		p.sample(src)
		if p.hosts() == 2 {
			allreduceOnTwoHosts(p.dealVector(len(src), true), dst, src)
			return
		}
		s := summer{schedule: p.dealVector(len(src), false), dst: dst, src: src, share: term, only: nobody}
		var message []byte
		s.run(func(n int) {
			if st, ok := s.step(n); ok {
				if st.shift == 0 && s.owns(st) {
					sum := s.finished(st)
					message = s.keep(sum, sum, finishedSum)
				}
				s.spread(dst, message, st)
			}
			if st, ok := s.step(n - remoteLag); ok {
				s.distribute(dst, st, s.hostAt(-st.shift))
			}
		})
	})
}

// allreduceOnTwoHosts swaps the hosts' contributions, and both add the two as
// decoded. That moves as many values as a reduce-scatter and an allgather, but
// none waits for a round trip, and terms compress better than their sum.
func allreduceOnTwoHosts(s schedule, dst, src []byte) {
	lag := localLag
	if s.most == 1 {
		lag = 0 // a piece is then surveyed and encoded while it is in the cache
	}
	for n := range s.rounds + lag + remoteLag {
		if n < s.rounds {
			st := step{n: n, round: n}
			s.combine(s.cut(dst, st, s.host, s.index), src, st, s.host)
		}
		if m := n - lag; m >= 0 && m < s.rounds {
			s.swapAndAdd(dst, src, step{n: m, round: m})
		}
		if m := n - lag - remoteLag; m >= 0 {
			s.await(s.arrived[m%len(s.arrived)])
			s.distribute(dst, step{n: m, round: m}, s.host)
		}
	}
}

func (s *schedule) swapAndAdd(dst, src []byte, st step) {
	if sum := s.cut(dst, st, s.host, s.index); len(sum) > 0 {
		mine, peer := s.contribution(sum, src, st, s.host), s.members[1-s.host][s.index]
		s.expect(peer, sum, nil, s.total)
		rounding := s.send(peer, mine, s.total, pairTerm)
		s.lastExpected().addend = segment.Term{Values: mine, Rounding: rounding, Last: s.host == 1}
	}
	s.arrived[st.n%len(s.arrived)] = s.posted
}

// Reduce leaves the sum of all ranks' src in the root's dst.
func (e *Engine) Reduce(dst, src []byte, root int, o Options) error {
	return e.run(o, func(p *pipe) {
		p.sample(src)
		two := p.hosts() == 2
		s := summer{schedule: p.dealVector(len(src), two), src: src, share: term, only: nobody}
		if two {
			s.share, s.only = soleTerm, p.hostOf[root]
		}
		if p.rank == root {
			s.dst = dst
		}
		s.run(func(n int) {
			if st, ok := s.step(n); ok {
				s.collect(st, root)
			}
		})
	})
}

// ReduceScatter sums all ranks' src, and leaves counts[r] bytes of the sum in
// rank r's dst. If dst is the front of src, the rest of src is overwritten.
func (e *Engine) ReduceScatter(dst, src []byte, counts []int, o Options) error {
	e.parts = slices.Grow(e.parts[:0], e.size)
	defer clear(e.parts[:e.size])
	at := 0
	for _, count := range counts {
		e.parts = append(e.parts, src[at:at+count])
		at += count
	}
	own := dst[:counts[e.rank]]
	if memory.Overlap(dst, src) {
		own = e.parts[e.rank]
	}
	err := e.run(o, func(p *pipe) {
		p.sample(src[:at])
		s := summer{schedule: p.dealParts(e.parts), dst: own, share: soleTerm, only: nobody}
		s.run(func(int) {})
	})
	assign(dst, own)
	return err
}

// A summer brings the sum of every piece to its owner.
type summer struct {
	schedule
	dst, src []byte // dst is nil on a rank that gets no result
	share    share
	only     int              // the one host that has owners, or nobody
	summed   [stagedSlots]int // for recent rounds, the receives that complete the sum
}

// run calls then with the number of each step, give or take, once the sums of
// that step's round have had time to arrive.
func (s *summer) run(then func(n int)) {
	behind := localLag + s.stepsInRound() + remoteLag
	for n := range s.rounds*s.stepsInRound() + behind + remoteLag {
		if st, ok := s.step(n); ok && s.hasOwners(s.hostAt(st.shift)) {
			s.combine(s.partials[n%stagedSlots], s.src, st, s.hostAt(st.shift))
		}
		if st, ok := s.step(n - localLag); ok {
			s.contribute(st)
		}
		then(n - behind)
	}
}

func (s *summer) hasOwners(host int) bool { return s.only == nobody || s.only == host }

// sum is where an owner adds up its piece of a step's round.
func (s *summer) sum(st step) []byte {
	switch {
	case s.parts != nil:
		return pieceOf(s.dst, s.piece, st.round)
	case s.dst != nil:
		return s.cut(s.dst, st, s.host, s.index)
	}
	return s.sums[st.round%stagedSlots][:len(s.cut(s.src, st, s.host, s.index))]
}

func (s *summer) finished(st step) []byte {
	s.await(s.summed[st.round%stagedSlots])
	return s.sum(st)
}

// contribute takes the lanes' contributions to the owners on one more host.
// An owner starts from its own host's, and adds the others in a fixed order.
func (s *summer) contribute(st step) {
	from, to := s.hostAt(-st.shift), s.hostAt(st.shift)
	var mine []byte
	if s.hasOwners(to) {
		mine = s.contribution(s.partials[st.n%stagedSlots], s.src, st, to)
	}
	if s.owns(st) && s.hasOwners(s.host) {
		switch sum, lane := s.sum(st), s.members[from][s.ownLane()]; {
		case lane == s.rank:
			assign(sum, mine)
			mine = nil
		case st.shift == 0:
			s.expect(lane, sum, nil, s.total)
		default:
			s.expect(lane, sum, sum, s.total)
		}
		s.summed[st.round%stagedSlots] = s.posted
	}
	if len(mine) > 0 {
		s.send(s.members[to][st.group*s.lanes+s.index], mine, s.total, s.share)
	}
}

// collect takes the sums of one more host's owners to the root.
func (s *summer) collect(st step, root int) {
	host := (s.hostOf[root] + st.shift) % s.hosts()
	switch {
	case !s.hasOwners(host):
	case s.rank == root:
		for lane, owner := range s.members[host][:s.lanes] {
			if owner != root {
				s.expect(owner, s.cut(s.dst, st, host, lane), nil, s.total)
			}
		}
	case host == s.host && s.owns(st):
		s.send(root, s.finished(st), s.total, finishedSum)
	}
}
