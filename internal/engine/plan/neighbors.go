package plan

import (
	"cmp"
	"slices"
)

// Link is the n-th edge to a peer and the n-th from it, as the parts of the input and
// the output that they carry. Where one direction has fewer edges, its part is NoPart.
type Link struct{ Peer, In, Out int }

// NoPart stands for an edge that a [Link] lacks.
const NoPart = -1

// Matching is the order in which a rank's sources take the edges that one peer repeats.
// The peer's destinations always give them in the order of their list.
type Matching uint8

// The matchings.
const (
	InOrder  Matching = iota
	Opposite          // the sources swap places in twos, as the sides of a grid's axis do
	Reversed
)

func (m Matching) source(turn, sources int) int {
	switch m {
	case Opposite:
		return min(turn^1, sources-1)
	case Reversed:
		return sources - 1 - turn
	default:
		return turn
	}
}

// Links pairs up a rank's edges, and leaves out those with a negative rank. Their order is
// part of one that all ranks share, so that rounds cannot wait in a circle.
func Links(rank, ranks int, destinations, sources []int, m Matching) []Link {
	var links []Link
	unpaired := map[int][]int{} // by peer, the links that have no output yet
	for part, peer := range destinations {
		if peer >= 0 {
			unpaired[peer], links = append(unpaired[peer], len(links)), append(links, Link{peer, part, NoPart})
		}
	}
	for turn := range sources {
		part := m.source(turn, len(sources))
		if peer := sources[part]; len(unpaired[peer]) > 0 {
			links[unpaired[peer][0]].Out, unpaired[peer] = part, unpaired[peer][1:]
		} else if peer >= 0 {
			links = append(links, Link{peer, NoPart, part})
		}
	}
	slices.SortStableFunc(links, func(a, b Link) int { return cmp.Compare((rank+a.Peer)%ranks, (rank+b.Peer)%ranks) })
	return links
}

// neighbors has a round for each piece of each link, which swaps it as in an Alltoall.
func (p *Plan) neighbors() {
	p.Rounds, p.build = p.mostPieces()*len(p.Links), builder.neighborRound
}

func (p *Plan) parts(l Link) (in, out Region) {
	if l.In != NoPart {
		in = p.input(l.In)
	}
	if l.Out != NoPart {
		out = p.output(l.Out)
	}
	return in, out
}

// roundsBefore counts the earlier rounds with a link's peer that are not empty. Both ends get the same count.
func (p *Plan) roundsBefore(link, piece int) (rounds int) {
	peer, first := p.Links[link].Peer, link
	for first > 0 && p.Links[first-1].Peer == peer {
		first--
	}
	for k := first; k < len(p.Links) && p.Links[k].Peer == peer; k++ {
		in, out := p.parts(p.Links[k])
		pieces := max(p.piecesIn(in.Length), p.piecesIn(out.Length))
		if rounds += min(pieces, piece); k < link && piece < pieces {
			rounds++
		}
	}
	return rounds
}

func (b builder) neighborRound(round int) {
	i, link := round/len(b.Links), round%len(b.Links)
	peer := b.Links[link].Peer
	in, out := b.parts(b.Links[link])
	if peer == b.Rank {
		b.keepOwn(out, in, i)
		return
	}
	b.round.Tag = b.roundsBefore(link, i) % Tags
	b.sendPiece(in, i, peer)
	b.fetch(b.pieceOf(out, i), peer, out.Length)
}
