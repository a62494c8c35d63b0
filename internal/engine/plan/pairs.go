package plan

// pairs plans an Alltoall, a Gather or a Scatter. A round swaps one piece with one
// peer. The two meet in the same round, and a piece is sent before the one that
// replaces it is decoded, so it works in place.
func (p *Plan) pairs() { p.Rounds, p.build = p.mostPieces()*p.peers(), builder.pairRound }

func (p *Plan) piecesIn(bytes int) int {
	_, pieces := p.cut(bytes, PieceBytes(bytes))
	return pieces
}

func (p *Plan) mostPieces() (pieces int) {
	for _, parts := range [2][]int{p.In, p.Out} {
		for _, bytes := range parts {
			pieces = max(pieces, p.piecesIn(bytes))
		}
	}
	return pieces
}

// peers is the number of rounds for each piece.
func (p *Plan) peers() int {
	if p.Pattern != Alltoall && p.Rank != p.Root {
		return 1
	}
	return p.Hosts.Ranks()
}

// between gives what this rank sends to a peer and gets from it.
func (p *Plan) between(peer int) (in, out Region) {
	switch {
	case p.Pattern == Alltoall:
		return p.input(peer), p.output(peer)
	case p.Pattern == Gather && peer == p.Root:
		in = p.input(0)
	case p.Pattern == Scatter && peer == p.Root:
		out = p.output(0)
	}
	switch {
	case p.Rank != p.Root:
	case p.Pattern == Gather:
		out = p.output(peer)
	default:
		in = p.input(peer)
	}
	return in, out
}

func (p *Plan) pieceOf(part Region, i int) Region {
	piece, _ := p.cut(part.Length, PieceBytes(part.Length))
	return part.piece(piece, i)
}

func (b builder) pairRound(round int) {
	i, peer, ranks := round, b.Root, b.Hosts.Ranks()
	if b.peers() > 1 {
		i, peer = round/ranks, (round%ranks-b.Rank+ranks)%ranks
	}
	if b.round.Tag = i % Tags; peer == b.Rank {
		return
	}
	in, out := b.between(peer)
	b.sendPiece(in, i, peer)
	if b.peers() > 1 && peer == (b.Rank+1)%ranks { // The rank copies its own part while a piece travels.
		from, into := b.between(b.Rank)
		b.keepOwn(into, from, i)
	}
	b.fetch(b.pieceOf(out, i), peer, out.Length)
}

func (b builder) sendPiece(in Region, i, peer int) {
	if piece := b.pieceOf(in, i); b.Hosts.Of[peer] == b.host() || in.Length < b.MinBytes {
		b.send(b.wrap(piece, in.Length), peer)
	} else {
		b.noteInput(piece)
		b.sendEncoded(piece, in.Length, whole, peer)
	}
}

// keepOwn copies a piece of what this rank sends to itself.
func (b builder) keepOwn(into, from Region, i int) {
	if into.Length > 0 {
		b.keep(b.pieceOf(into, i), b.pieceOf(from, i), 0)
	}
}
