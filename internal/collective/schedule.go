package collective

// A schedule deals the pieces of a call out to owners, and walks them in steps.
//
// In a round, every owner has one piece. In each step of the round a host works
// on the pieces of the host that lies shift ahead, so every link is busy. The
// first ranks of a host are its lanes: they alone gather the host's data for
// other hosts and take in what comes back, each for one owner on every host.
// Where a host has more owners than there are lanes, they go in groups.
//
// An algorithm is a few stages, each of which runs through all the steps, some
// steps behind the stage that feeds it.
type schedule struct {
	*pipe
	lanes, groups int
	piece, rounds int

	// The pieces come either from each rank's own part, or from one vector of
	// total bytes. That is dealt evenly to the lanes of all hosts, or, if
	// undivided, to those of one host, each in turn.
	parts     [][]byte
	total     int
	undivided bool

	// For recent steps, the receives that must be done before the next stage.
	combined, arrived [8]int
}

type step struct{ n, round, shift, group int }

const (
	localLag  = 2 // steps allowed for a transfer within a host
	remoteLag = 4 // and for one between hosts
)

func (p *pipe) dealVector(total int, undivided bool) schedule {
	s := schedule{pipe: p, groups: 1, total: total, undivided: undivided}
	owningHosts := p.hosts()
	if undivided {
		owningHosts = 1
	}
	s.lanes = min(max(total/(owningHosts*minPieceBytes), 1), p.fewest)
	longest := pieceBytes
	if p.Width == 8 && total >= longSumBytes*s.lanes {
		longest = maxPieceBytes
		p.reserve(longest)
	}
	s.piece, s.rounds = p.cutEvenly(total, owningHosts*s.lanes, longest)
	return s
}

func (p *pipe) dealParts(parts [][]byte) schedule {
	s := schedule{pipe: p, lanes: p.fewest, groups: ceilDiv(p.most, p.fewest), parts: parts}
	longest := 0
	for _, part := range parts {
		s.total += len(part)
		longest = max(longest, len(part))
	}
	s.piece, s.rounds = p.cutEvenly(longest, 1, pieceBytes)
	return s
}

func (s *schedule) stepsInRound() int { return s.hosts() * s.groups }

// step is the n-th step, if there is one.
func (s *schedule) step(n int) (step, bool) {
	steps := s.stepsInRound()
	return step{n, n / steps, n % steps / s.groups, n % s.groups}, n >= 0 && n < s.rounds*steps
}

// cut is the piece, of vector or of the parts, that a lane handles for a host.
func (s *schedule) cut(vector []byte, st step, host, lane int) []byte {
	owner := st.group*s.lanes + lane
	switch {
	case lane >= s.lanes || owner >= len(s.members[host]):
		return nil
	case s.parts != nil:
		return pieceOf(s.parts[s.members[host][owner]], s.piece, st.round)
	case s.undivided:
		return pieceOf(vector, s.piece, st.round*s.lanes+lane)
	}
	return pieceOf(vector, s.piece, (st.round*s.hosts()+host)*s.lanes+lane)
}

// owns reports whether this rank is one of a step's owners.
func (s *schedule) owns(st step) bool { return s.index/s.lanes == st.group }

// ownLane is the lane that handles this rank's pieces on every host.
func (s *schedule) ownLane() int { return s.index % s.lanes }

// neighbor is the rank of this host that lies k ahead, or behind, and its index.
func (s *schedule) neighbor(k int) (rank, index int) {
	local := s.members[s.host]
	index = (s.index + k + len(local)) % len(local)
	return local[index], index
}

func (s *schedule) alone() bool { return len(s.members[s.host]) == 1 }

// combine adds up this host's inputs for a host's pieces in the lanes. If the
// rank has company, the sum of its own lane will be in partial.
func (s *schedule) combine(partial, src []byte, st step, host int) {
	addend := s.cut(src, st, host, s.index)
	s.survey(addend)
	partial = partial[:len(addend)]
	for k := 1; k < len(s.members[s.host]); k++ {
		from, _ := s.neighbor(-k)
		s.expect(from, partial, addend, s.total)
		addend = partial
		to, lane := s.neighbor(k)
		s.send(to, s.cut(src, st, host, lane), s.total, uncompressed)
	}
	s.combined[st.n%len(s.combined)] = s.posted
}

// contribution is the result of combine in this rank's lane.
func (s *schedule) contribution(partial, src []byte, st step, host int) []byte {
	input := s.cut(src, st, host, s.index)
	if s.alone() {
		return input
	}
	s.await(s.combined[st.n%len(s.combined)])
	return partial[:len(input)]
}

// keep encodes an owner's piece for spread, and leaves in dst what the other
// ranks will decode.
func (s *schedule) keep(dst, piece []byte, sh share) []byte {
	if len(piece) == 0 {
		return nil
	}
	message, rounding := s.pack(s.kept, piece, s.total, sh)
	assign(dst, rounding.Apply(dst, piece, s.Width))
	return message
}

// spread sends each owner's message to its lane on one more host.
func (s *schedule) spread(dst, message []byte, st step) {
	from, to := s.hostAt(-st.shift), s.hostAt(st.shift)
	if piece := s.cut(dst, st, from, s.index); len(piece) > 0 {
		if owner := s.members[from][st.group*s.lanes+s.index]; owner != s.rank {
			s.expect(owner, piece, nil, s.total)
		}
	}
	if lane := s.members[to][s.ownLane()]; s.owns(st) && lane != s.rank {
		s.forward(lane, message, len(s.cut(dst, st, s.host, s.ownLane())))
	}
	s.arrived[st.n%len(s.arrived)] = s.posted
}

// distribute passes a host's pieces of the result from the lanes to the other
// ranks of this host.
func (s *schedule) distribute(dst []byte, st step, host int) {
	if s.alone() {
		return
	}
	s.await(s.arrived[st.n%len(s.arrived)])
	for k := 1; k < len(s.members[s.host]); k++ {
		from, lane := s.neighbor(-k)
		s.expect(from, s.cut(dst, st, host, lane), nil, s.total)
		to, _ := s.neighbor(k)
		s.send(to, s.cut(dst, st, host, s.index), s.total, uncompressed)
	}
}
