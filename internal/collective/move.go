package collective

import (
	"fmt"
	"math/bits"
	"slices"
)

// Bcast copies the root's buf to every rank's. A lossy call rounds the root's too.
func (e *Engine) Bcast(buf []byte, root int, o Options) error {
	return e.run(o, func(p *pipe) {
		piece, pieces := p.cutEvenly(len(buf), 1, pieceBytes)
		parent := p.joinTree(root, pieces)
		if p.rank != root {
			for i := range pieces {
				p.expect(parent, pieceOf(buf, piece, i), nil, len(buf))
			}
			return
		}
		p.sample(buf)
		for i := 0; i < pieces && p.err == nil; i++ {
			own := pieceOf(buf, piece, i)
			p.survey(own)
			message, rounding := p.pack(p.kept, own, len(buf), moved)
			for _, child := range p.relayTo[:p.relaying] {
				p.forward(child, message, len(own))
			}
			rounding.Apply(own, own, p.Width)
		}
	})
}

// joinTree makes the pipe relay to this rank's children, and gives its parent.
// One rank of each host is in a tree of hosts, and tops a binary tree of its own
// host's ranks. The tree of hosts is a chain, in which each link carries the data
// once, unless filling the chain would take longer than sending it all twice.
func (p *pipe) joinTree(root, pieces int) (parent int) {
	hosts, rootHost := p.hosts(), p.hostOf[root]
	top := func(place int) int {
		if place == 0 {
			return root
		}
		return p.members[(rootHost+place)%hosts][0]
	}
	place, local := (p.host-rootHost+hosts)%hosts, p.members[p.host]
	first := slices.Index(local, top(place))
	inHost := func(place int) int { return local[(first+place)%len(local)] }

	localPlace := (p.index - first + len(local)) % len(local)
	if localPlace == 0 {
		fanout := 1
		if hosts > pieces+2*bits.Len(uint(hosts)) {
			fanout = 2
		}
		parent = top(max(place-1, 0) / fanout)
		p.adopt(place, fanout, hosts, top)
	} else {
		parent = inHost((localPlace - 1) / 2)
	}
	p.adopt(localPlace, 2, len(local), inHost)
	return parent
}

func (p *pipe) adopt(place, fanout, places int, rankAt func(place int) int) {
	for child := place*fanout + 1; child < min((place+1)*fanout+1, places); child++ {
		p.relayTo[p.relaying] = rankAt(child)
		p.relaying++
	}
}

// Allgather copies each rank's own into its place in every rank's parts, with
// the same bits everywhere. A part crosses to each other host once.
func (e *Engine) Allgather(parts [][]byte, own []byte, o Options) error {
	if err := e.checkOwn(parts[e.rank], own); err != nil {
		return err
	}
	return e.run(o, func(p *pipe) {
		p.sample(own)
		s := p.dealParts(parts)
		var message []byte
		for n := range s.rounds*s.stepsInRound() + remoteLag {
			if st, ok := s.step(n); ok {
				if st.shift == 0 && s.owns(st) {
					piece := pieceOf(own, s.piece, st.round)
					s.survey(piece)
					message = s.keep(pieceOf(parts[s.rank], s.piece, st.round), piece, moved)
				}
				s.spread(nil, message, st)
			}
			if st, ok := s.step(n - remoteLag); ok {
				s.distribute(nil, st, s.hostAt(-st.shift))
			}
		}
	})
}

// Alltoall copies src[r] to rank r, and fills dst[r] from rank r.
func (e *Engine) Alltoall(dst, src [][]byte, o Options) error {
	return e.inPairs(o, dst[e.rank], src[e.rank], func(peer int) (in, out []byte) { return dst[peer], src[peer] })
}

// Gather copies each rank's own into its place in the root's parts.
func (e *Engine) Gather(parts [][]byte, own []byte, root int, o Options) error {
	if e.rank != root {
		return e.withRoot(o, root, nil, own)
	}
	return e.inPairs(o, parts[root], own, func(peer int) (in, out []byte) { return parts[peer], nil })
}

// Scatter copies each of the root's parts into that rank's own.
func (e *Engine) Scatter(own []byte, parts [][]byte, root int, o Options) error {
	if e.rank != root {
		return e.withRoot(o, root, own, nil)
	}
	return e.inPairs(o, own, parts[root], func(peer int) (in, out []byte) { return nil, parts[peer] })
}

func (e *Engine) withRoot(o Options, root int, in, out []byte) error {
	return e.run(o, func(p *pipe) {
		p.sample(out)
		for round := 0; p.swapPiece(root, in, out, round); {
			round++
		}
	})
}

// inPairs copies this rank's own part, and swaps buffers with every other rank,
// a piece with each in turn. Two ranks meet in the same step, and a piece is sent
// before the one that replaces it is delivered, so it works in place.
func (e *Engine) inPairs(o Options, ownDst, ownSrc []byte, buffers func(peer int) (in, out []byte)) error {
	if err := e.checkOwn(ownDst, ownSrc); err != nil {
		return err
	}
	return e.run(o, func(p *pipe) {
		for peer := range p.size {
			_, out := buffers(peer)
			p.sample(out)
		}
		for round, more := 0, true; more; round++ {
			more = false
			for n := range p.size {
				if peer := (n - p.rank + p.size) % p.size; peer != p.rank {
					in, out := buffers(peer)
					more = p.swapPiece(peer, in, out, round) || more
				}
			}
		}
		assign(ownDst, ownSrc) // while the last pieces travel
	})
}

// swapPiece reports whether either buffer has more pieces.
func (p *pipe) swapPiece(peer int, in, out []byte, round int) bool {
	inPiece, inRounds := p.cutEvenly(len(in), 1, pieceBytes)
	outPiece, outRounds := p.cutEvenly(len(out), 1, pieceBytes)
	p.expect(peer, pieceOf(in, inPiece, round), nil, len(in))
	piece, s := pieceOf(out, outPiece, round), uncompressed
	if p.remote(peer) && len(out) >= p.MinBytes {
		s = moved
		p.survey(piece)
	}
	p.send(peer, piece, len(out), s)
	return round+1 < max(inRounds, outRounds) && p.err == nil
}

func (e *Engine) checkOwn(dst, src []byte) error {
	if len(dst) != len(src) {
		return fmt.Errorf("lengths disagree: rank %d sends itself %d bytes and expects %d", e.rank, len(src), len(dst))
	}
	return nil
}
