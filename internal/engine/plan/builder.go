package plan

import "slices"

const (
	// A piece, its message and its result fit the L2 cache, and at a ratio of 3
	// the message is one fragment: each costs a trip through the network stack.
	pieceBytes = 186 << 10
	// Below minPieceBytes, the cost of a message outweighs the overlap that it buys.
	minPieceBytes = 64 << 10
	// A part is cut into wantedPieces where it can be, since encoding the first piece and decoding the last overlap
	// with nothing.
	wantedPieces = 8
	// WindowBytes is about what the rounds under way hold, where the pieces can be short enough.
	WindowBytes = 8 << 20
)

// PieceBytes is the length of the pieces that suit a part of some bytes.
func PieceBytes(bytes int) int { return min(max(bytes/wantedPieces, minPieceBytes), pieceBytes) }

// cut shares bytes evenly among the fewest pieces that are at most about longest.
func (p *Plan) cut(bytes, longest int) (piece, pieces int) {
	pieces = max(ceilDiv(bytes, longest), p.MinPieces, 1)
	piece = ceilDiv(max(bytes, 1), pieces*Granule) * Granule
	if p.MinPieces > ceilDiv(bytes, piece) {
		piece = max(bytes/p.MinPieces&^7, 8)
	}
	return piece, ceilDiv(bytes, piece)
}

// cutParts gives each round a piece of every part. held is the number of pieces that a rank holds in one round.
func (p *Plan) cutParts(parts []int, held int) {
	const shortest = 8 << 10
	longest := slices.Max(parts)
	p.piece, p.Rounds = p.cut(longest, min(PieceBytes(longest), max(WindowBytes/held, shortest)))
	p.fitWindow(p.piece * held)
}

func (p *Plan) fitWindow(roundBytes int) { p.Window = min(max(WindowBytes/roundBytes, 2), Tags) }

func (p *Plan) input(part int) Region  { return Region{Input, part, 0, p.In[part]} }
func (p *Plan) output(part int) Region { return Region{Output, part, 0, p.Out[part]} }

func (p *Plan) host() int { return p.Hosts.Of[p.Rank] }

// hostAt is the host that lies shift ahead of this one, or behind, round a ring.
func (p *Plan) hostAt(shift int) int { return (p.host() + shift + p.Hosts.Count()) % p.Hosts.Count() }

// local is the ranks of this host.
func (p *Plan) local() []int { return p.Hosts.Members[p.host()] }

// leader is the rank of a host that sends and receives one lane's data between hosts. A lane is a slice of a round.
func (p *Plan) leader(host, lane int) int {
	ranks := p.Hosts.Members[host]
	return ranks[lane%len(ranks)]
}

// place is a rank's index among those of its host.
func (p *Plan) place(rank int) int {
	i, _ := slices.BinarySearch(p.Hosts.Members[p.Hosts.Of[rank]], rank)
	return i
}

// builder appends steps to a round. An empty region makes no step, and no message.
type builder struct {
	*Plan
	round *Round
}

func (b builder) slot(bytes int) Slot {
	b.round.Slots = append(b.round.Slots, Lifetime{Bytes: bytes})
	return Slot(len(b.round.Slots) - 1)
}

func (b builder) scratch(bytes int) Region {
	if bytes == 0 {
		return Region{}
	}
	return Region{Scratch, int(b.slot(bytes)), 0, bytes}
}

// Uses lists the slots that a step names. Some are zero.
func (s *Step) Uses() [4]Slot { return [4]Slot{s.Message, s.Other, s.From.slot(), s.Into.slot()} }

func (r Region) slot() Slot {
	if r.Space != Scratch {
		return 0
	}
	return Slot(r.Part)
}

func (b builder) step(s Step) Slot {
	for _, slot := range s.Uses() {
		b.round.Slots[slot].Last = len(b.round.Steps)
	}
	b.round.Steps = append(b.round.Steps, s)
	return s.Message
}

// begin adds a step that starts a message of this many bytes, and returns the message's slot.
func (b builder) begin(bytes int, s Step) Slot {
	if bytes == 0 {
		return 0
	}
	s.Message = b.slot(bytes)
	return b.step(s)
}

// use adds a step on a message, unless the message is empty.
func (b builder) use(s Step) {
	if s.Message != 0 {
		b.step(s)
	}
}

func (b builder) noteInput(input Region) {
	if input.Length > 0 {
		b.round.RangeInputs = append(b.round.RangeInputs, input)
	}
}

func (b builder) wrap(from Region, total int) Slot {
	return b.begin(from.Length, Step{Op: Wrap, From: from, Total: total})
}

func (b builder) encode(from Region, total int, s Share) Slot {
	return b.begin(from.Length, Step{Op: Encode, From: from, Total: total, Share: s})
}

// sendEncoded encodes a message that only one peer reads, and sends it.
func (b builder) sendEncoded(from Region, total int, s Share, peer int) Slot {
	m := b.begin(from.Length, Step{Op: Encode, From: from, Total: total, Share: s, Private: true, Peer: peer})
	b.send(m, peer)
	return m
}

// encodeForAll makes a message that every other rank reads.
func (b builder) encodeForAll(from Region, total int) Slot {
	s := Step{Op: Encode, From: from, Total: total, Share: whole}
	if b.Hosts.Ranks() == 2 {
		s.Private, s.Peer = true, 1-b.Rank
	}
	return b.begin(from.Length, s)
}

func (b builder) receive(peer, bytes, total int) Slot {
	return b.begin(bytes, Step{Op: Receive, Peer: peer, Total: total})
}

func (b builder) send(m Slot, peer int) { b.use(Step{Op: Send, Message: m, Peer: peer}) }

// sendLocally sends to every other rank of this host.
func (b builder) sendLocally(m Slot) {
	for _, rank := range b.local() {
		if rank != b.Rank {
			b.send(m, rank)
		}
	}
}

func (b builder) decode(into Region, m Slot) { b.use(Step{Op: Decode, Message: m, Into: into}) }

// fetch receives a message and decodes it.
func (b builder) fetch(into Region, peer, total int) {
	b.decode(into, b.receive(peer, into.Length, total))
}

// addFrom sets into to the sum of a term and what a peer sends, and returns it.
func (b builder) addFrom(into, term Region, peer, total int) Region {
	b.use(Step{Op: Add, Message: b.receive(peer, into.Length, total), From: term, Into: into})
	return into
}

// keep copies from to into, rounded as the receivers of the encoding will get it.
func (b builder) keep(into, from Region, encoding Slot) {
	if from.Length > 0 {
		b.step(Step{Op: Copy, From: from, Into: into, Other: encoding})
	}
}

// combine adds up an input and those that the other ranks of this host send, and returns where the sum is.
func (b builder) combine(input Region, total int) Region {
	local := b.local()
	if len(local) == 1 {
		return input
	}
	sum, place := b.scratch(input.Length), b.place(b.Rank)
	for k := 1; k < len(local); k++ {
		input = b.addFrom(sum, input, local[(place+k)%len(local)], total)
	}
	return sum
}
