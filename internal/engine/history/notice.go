package history

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/skein-hpc/skein/internal/coding/segment/wire"
)

// A notice is twice an id, plus one if it is a release and not an ack.
type notice uint64

// creditNotice stands for no entry, since ids start at 2. An amount of credit follows it.
const creditNotice = 0

func ack(i id) notice     { return notice(i << 1) }
func release(i id) notice { return notice(i<<1 | 1) }

func (n notice) isRelease() bool { return n&1 != 0 }

// A peer's notices stop waiting for a frame when there are manyNotices of them, or when they tie up
// one page in tiedShare.
const manyNotices, tiedShare = 48, 32

// notify queues a notice, without which the given number of pages cannot be used.
func (p *peer) notify(n notice, pages int) {
	c := p.cache
	p.notices, p.tiedUp = append(p.notices, n), p.tiedUp+pages
	if len(p.notices) >= manyNotices || p.tiedUp > c.store.pages.most/tiedShare {
		p.expedite()
	} else if !p.waiting {
		p.waiting, c.waiting = true, append(c.waiting, p)
	}
}

// expedite has the peer's notices travel alone.
func (p *peer) expedite() {
	if !p.due && len(p.notices) > 0 {
		p.due, p.cache.due = true, append(p.cache.due, p)
	}
}

func (c *Cache) expediteAll() {
	for _, p := range c.waiting {
		p.waiting = false
		p.expedite()
	}
	c.waiting = c.waiting[:0]
}

// nextDue takes a peer off the list of those whose notices cannot wait, or gives nil.
func (c *Cache) nextDue() *peer {
	for len(c.due) > 0 && !c.closed {
		p := c.due[len(c.due)-1]
		if p.due, c.due = false, c.due[:len(c.due)-1]; len(p.notices) > 0 {
			return p
		}
	}
	return nil
}

// NextDue gives the rank of a peer whose notices cannot wait for a frame, or -1. It gives each
// once, and again only when the peer has further notices.
func (c *Cache) NextDue() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.nextDue(); p != nil {
		return p.rank
	}
	return -1
}

// AppendNotices appends at most room bytes of the notices for a peer, which must then reach it.
func (c *Cache) AppendNotices(dst []byte, rank, room int) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.peer(rank).appendBatch(dst, room)
}

// ReadNotices takes what a peer's [Cache.AppendNotices] gave.
func (c *Cache) ReadNotices(rank int, notices []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.peer(rank)
	err := c.applyNotices(p, notices)
	if slices.ContainsFunc(p.notices, notice.isRelease) {
		p.expedite() // The peer could not wait for a frame, so it may not be getting any.
	}
	return err
}

// appendBatch is appendNotices for notices that travel alone. Those that do not fit stay due.
func (p *peer) appendBatch(dst []byte, room int) []byte {
	dst = p.appendNotices(dst, room)
	p.expedite()
	return dst
}

// appendNotices hands over the oldest notices, as many as fit in room bytes.
func (p *peer) appendNotices(dst []byte, room int) []byte {
	end, taken := len(dst)+room-binary.MaxVarintLen64, 0
	if p.credit.untold > 0 && len(dst) < end {
		dst, p.credit.untold = binary.AppendUvarint(append(dst, creditNotice), uint64(p.credit.untold)), 0
	}
	for ; taken < len(p.notices) && len(dst) <= end; taken++ {
		dst = binary.AppendUvarint(dst, uint64(p.notices[taken]))
	}
	if p.notices = p.notices[:copy(p.notices, p.notices[taken:])]; len(p.notices) == 0 {
		p.tiedUp = 0
	}
	return dst
}

var errNotice = errors.New("a notice about history is damaged")

// applyNotices acts on a peer's notices. They may overtake one another, so some are about entries that are gone.
func (s *shared) applyNotices(p *peer, notices []byte) error {
	r := wire.NewReader(notices)
	for len(r.Rest()) > 0 {
		n := notice(r.Varint(0, math.MaxInt))
		if n == creditNotice {
			p.credit.held += r.Varint(0, math.MaxInt32)
		} else if e := s.store.entry(p, id(n>>1).flipped()); e != nil {
			if s.acknowledge(e); n.isRelease() {
				e.releaseReceived = true
				s.retire(e)
			}
		}
	}
	if r.Failed() {
		return errNotice
	}
	return nil
}
