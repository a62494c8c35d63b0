package history

// Frames on one connection are read in the order in which they were written. A frame there may name an entry that
// has no ack yet, if the reader is sure to keep that entry. So a reader whose acks come too late reserves room for
// its peer, and tells it so with a notice of credit. The writer spends credit on promised frames, and the reader
// renews it as it reads them. Credit is counted as an entry's weight is.

// A peer gets at most one page in peerShare as credit, and all peers together one in reservedShare.
const peerShare, reservedShare = 12, 4

// credit is the state of both directions between this rank and a peer.
type credit struct {
	held     int // what this rank may still spend on frames to the peer
	wanted   int // what the peer has shown that it needs
	reserved int // for the peer's frames
	untold   int // the part of reserved that the peer has had no notice of
}

// heldBy reports whether the reader of a frame to an address is sure to hold the entry by then.
func (e *entry) heldBy(to *Address) bool {
	return e.acked || e.connection != 0 && e.connection == to.Connection
}

// promise spends credit on a new entry, and reports whether there was enough.
func (e *entry) promise(to *Address) bool {
	if to.Connection == 0 || e.peer.credit.held < e.weight() {
		return false
	}
	e.connection = to.Connection
	e.peer.credit.held -= e.weight()
	return true
}

// redeem frees the room that was reserved for a promised entry of some pages. It reports false if there is none.
func (s *store) redeem(p *peer, pages int) bool {
	if p.credit.reserved-p.credit.untold < weightOf(pages) {
		return false
	}
	s.reserve(p, -weightOf(pages))
	return true
}

// renew brings a peer's credit up to what it needs, if there is room. more is added to that need.
func (s *store) renew(p *peer, more int) {
	c := &p.credit
	c.wanted = min(c.wanted+more, s.pages.most/peerShare)
	lacking := min(c.wanted-c.reserved, s.pages.most/reservedShare-s.pages.reserved, s.pages.left(), leastWeight*(s.entries.left()-1))
	if lacking > 0 && s.provide(lacking) {
		s.reserve(p, lacking)
		c.untold += lacking
	}
}

func (s *store) reserve(p *peer, weight int) {
	p.credit.reserved += weight
	s.pages.reserved += weight
	s.entries.reserved = s.pages.reserved / leastWeight
}
