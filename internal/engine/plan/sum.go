package plan

const (
	// Under a bound, float64s shrink twice as far as float32s. So once a lane has longSumBytes, their pieces are twice
	// as long.
	longSumBytes = 8 << 20
	// No lane is shorter than minLaneBytes, and no host has more than maxLanes.
	minLaneBytes, maxLanes = 32 << 10, 32
)

// Lanes is the number of ranks that share a host's work in an Allreduce or a Reduce.
func Lanes(bytes, ranksOnHost int) int { return min(max(bytes/minLaneBytes, 1), ranksOnHost, maxLanes) }

// sum plans an Allreduce or a Reduce. A round is split into lanes. A host's ranks send each lane to its leader, which
// adds them up, sums the result with the leaders of the other hosts, and hands that back.
func (p *Plan) sum() {
	total := p.In[0]
	p.lanes = Lanes(total, p.Hosts.Most)
	piece := PieceBytes(total)
	if p.Width == 8 && total >= longSumBytes*p.lanes {
		piece *= 2
	}
	if p.Hosts.Count() > 2 && !p.Direct {
		piece *= columns(p.Hosts.Count(), p.Radix)
	}
	p.piece, p.Rounds = p.cut(total, min(piece*p.lanes, WindowBytes))
	p.fitWindow(p.piece)
	p.build = builder.sumRound
}

func (b builder) sumRound(i int) {
	total, host := b.In[0], b.host()
	input := b.input(0).piece(b.piece, i)
	output := Region{Output, 0, input.Offset, input.Length}
	for lane := range b.lanes {
		in := input.split(lane, b.lanes)
		b.noteInput(in)
		if leader := b.leader(host, lane); leader != b.Rank {
			b.send(b.wrap(in, total), leader)
		}
	}
	for lane := range b.lanes {
		if in := input.split(lane, b.lanes); b.leader(host, lane) == b.Rank && in.Length > 0 {
			b.sumBetweenHosts(lane, output.split(lane, b.lanes), b.combine(in, total))
		}
	}
	for lane := range b.lanes {
		if leader := b.leader(host, lane); leader != b.Rank && (b.Pattern == Allreduce || b.Rank == b.Root) {
			b.fetch(output.split(lane, b.lanes), leader, total)
		}
	}
}

// sumBetweenHosts adds this host's term to those of the other hosts, and passes the result to the ranks of this host
// that get one.
func (b builder) sumBetweenHosts(lane int, result, term Region) {
	s := laneSum{builder: b, lane: lane, total: b.In[0]}
	if b.Pattern == Reduce {
		s.firstHost = b.Hosts.Of[b.Root]
		if b.host() != s.firstHost {
			result.Space = Nowhere
		} else if b.Rank != b.Root {
			result = b.scratch(result.Length)
		}
	}
	switch hosts := b.Hosts.Count(); {
	case hosts > 2 && !b.Direct:
		s.inStages(result, term)
	case b.Pattern == Reduce:
		s.toFirst(result, term)
	case hosts == 2:
		s.swap(result, term)
	default:
		s.toAll(result, term)
	}
	if b.Pattern == Allreduce && len(b.local()) > 1 {
		b.sendLocally(b.wrap(result, s.total))
	} else if result.Space == Scratch {
		b.send(b.wrap(result, s.total), b.Root)
	}
}

// laneSum is a sum between the leaders of one lane. Their positions count from the root's host.
type laneSum struct {
	builder
	lane, firstHost, total int
}

func (s laneSum) position() int { return (s.host() - s.firstHost + s.Hosts.Count()) % s.Hosts.Count() }

func (s laneSum) rankAt(position int) int {
	return s.leader((s.firstHost+position)%s.Hosts.Count(), s.lane)
}

// swap has two hosts exchange their terms, and each add both as decoded. That moves as many values as a reduce-scatter
// and an allgather, but neither host waits for a round trip, and terms compress better than their sum.
func (s laneSum) swap(result, term Region) {
	peer := s.rankAt(1 - s.position())
	own := s.sendEncoded(term, s.total, Share{0.5, 1}, peer)
	s.step(Step{Op: Add, Message: s.receive(peer, term.Length, s.total), From: term, Other: own, Into: result, Last: s.position() == 1})
}

// toAll is swap for any number of hosts, which all add in the same order.
func (s laneSum) toAll(result, term Region) {
	hosts := s.Hosts.Count()
	own := s.encode(term, s.total, Share{1 / float64(hosts), 1})
	for shift := 1; shift < hosts; shift++ {
		s.send(own, s.rankAt((s.position()+shift)%hosts))
	}
	for position := range hosts {
		m := own
		if position != s.position() {
			m = s.receive(s.rankAt(position), term.Length, s.total)
		}
		if position == 0 {
			s.decode(result, m)
		} else {
			s.step(Step{Op: Add, Message: m, From: result, Into: result})
		}
	}
}

// toFirst has the root's host add all the terms.
func (s laneSum) toFirst(result, term Region) {
	hosts := s.Hosts.Count()
	if s.position() != 0 {
		s.sendEncoded(term, s.total, Share{1 / float64(hosts-1), 1}, s.rankAt(0))
		return
	}
	for position := 1; position < hosts; position++ {
		term = s.addFrom(result, term, s.rankAt(position), s.total)
	}
}
