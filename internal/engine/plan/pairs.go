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
	if b.peers() > 1 && peer == (b.Rank+1)%ranks { // while a piece travels
		from, into := b.between(b.Rank)
		b.keepOwn(into, from, i)
	}
	b.fetch(b.pieceOf(out, i), peer, out.Length)
}

func (b builder) sendPiece(in Region, i, peer int) {
	if piece := b.pieceOf(in, i); b.Hosts.Of[peer] == b.host() || in.Length < b.MinBytes {
		b.send(b.wrap(piece, in.Length), peer)
	} else {
		b.survey(piece)
		b.send(b.encode(piece, in.Length, whole), peer)
	}
}

// keepOwn copies a piece of what this rank sends to itself.
func (b builder) keepOwn(into, from Region, i int) {
	if into.Length > 0 {
		b.keep(b.pieceOf(into, i), b.pieceOf(from, i), 0)
	}
}

// TransferPieceBytes is the length of all but the last piece of a transfer. The last
// is shorter, and may be empty, so ends that disagree on the length find out.
const TransferPieceBytes = 120 << 10

func transferPieces(bytes int) int { return bytes/TransferPieceBytes + 1 }

// transfers has a round for each piece, under the caller's own tag. The receives come first.
func (p *Plan) transfers() {
	for _, parts := range [2][]int{p.Out, p.In} {
		for _, bytes := range parts {
			p.Rounds += transferPieces(bytes)
		}
	}
	p.build = builder.transferRound
}

// locate gives the transfer of a round, counted through the receives and then the sends,
// and the piece. It starts from the last one that it found.
func (p *Plan) locate(round int) (transfer, piece int) {
	if round < p.found.round {
		p.found.transfer, p.found.round = 0, 0
	}
	for f := &p.found; ; f.transfer++ {
		parts, part := p.Out, f.transfer
		if part >= len(p.Out) {
			parts, part = p.In, part-len(p.Out)
		}
		pieces := transferPieces(parts[part])
		if round < f.round+pieces {
			return f.transfer, round - f.round
		}
		f.round += pieces
	}
}

func (b builder) transferRound(round int) {
	part, i := b.locate(round)
	if part < len(b.Out) {
		end, out := b.Receives[part], b.output(part).piece(TransferPieceBytes, i)
		b.round.Tag = end.Tag
		b.decode(out, b.step(Step{Op: Receive, Message: b.slot(out.Length), Peer: end.Rank, Into: out, Total: b.Out[part]}))
		return
	}
	part -= len(b.Out)
	s := Step{Op: Encode, From: b.input(part).piece(TransferPieceBytes, i), Total: b.In[part], Share: whole}
	if s.Message = b.slot(s.From.Length); s.Total < b.MinBytes || s.From.Length == 0 {
		s.Op = Wrap
	}
	b.round.Tag = b.Sends[part].Tag
	b.send(b.step(s), b.Sends[part].Rank)
}
