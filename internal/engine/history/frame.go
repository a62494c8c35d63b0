package history

import (
	"errors"
	"fmt"
	"math"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/coding/series"
)

// The body of a frame with history holds, in order:
//
//   - a byte with these flags and the number of parents;
//   - as varints, the writer's rank, the entry's id, its place if it is to be kept, and the parents' ids,
//     each as its difference from the id before;
//   - the envelope;
//   - a body of package series;
//   - notices, and then a byte with their length.
const (
	parentsMask  = 0x0f
	keepFlag     = 0x10
	urgentFlag   = 0x20
	growFlag     = 0x40 // the writer's history gains, so the reader's may take its whole limit
	promisedFlag = 0x80 // the writer has spent credit on it
)

const (
	// ShortestPiece is the fewest bytes that are worth an entry.
	ShortestPiece = 256
	// An ack that waits for a frame to carry it keeps the newest entries from being used. If that costs
	// more than lateAckBits a value, and more than the lateAckBytes that a packet of its own would take, the
	// next urgentGenerations frames of the series ask for an ack at once.
	lateAckBits, lateAckBytes, urgentGenerations = 0.5, 64, 64
	// Every series starts with no acknowledged entry, which does not show that its later acks will be late.
	firstGenerations = 2
)

// Address says where a piece goes. Only that one peer may read the piece.
type Address struct {
	Peer int // in the world
	// Total is the length of the data that the piece was cut from, and Offset is its place there.
	Total, Offset int
	// LeastSaving is the share of the piece that a prediction must save to be worth its time.
	LeastSaving float64
	// Connection is zero, or else a number that stands for one connection to the peer, and never for another. The
	// peer must read the frames of a connection in order.
	Connection uint64
	Envelope   Envelope
}

func (to *Address) place() uint16 {
	return uint16((uint64(to.Total)*0x9e3779b97f4a7c15 + uint64(to.Offset)) * 0xbf58476d1ce4e5b9 >> 50)
}

// Outcome is how a Write went.
type Outcome uint8

// The outcomes.
const (
	// Written means that there is a body, which must be sent.
	Written Outcome = iota
	// TooLong means that there is no body, since the values do not shrink enough.
	TooLong
	// NoRoom means that there is no body, since history is full. The values have not been tried.
	NoRoom
)

// Write appends a body for the array that coder has begun, if it takes no more than most bytes.
// It also estimates the bytes that history saved, or would have saved with more memory.
func (c *Cache) Write(dst []byte, most int, to Address, coder *series.Coder, alone series.Alone) (body []byte, saved int, _ Outcome) {
	c.tick(1, coder.Bytes, true)
	defer c.flush()
	coder.Messages, coder.Salt = true, to.Envelope.checksum()
	e, body := c.draft(dst, &to, coder)
	if e == nil {
		return dst, 0, NoRoom
	}
	body = coder.Append(body, alone)
	length := len(body) - len(dst) + 1

	c.mu.Lock()
	defer c.mu.Unlock()
	saved = c.store.missed(bucket{e.peer, coder.Shape, e.place, true}, coder)
	if e.parents.count > 0 && length <= most {
		gain := max(coder.Alone()-length, 0)
		saved, c.saved = saved+gain, c.saved+int64(gain)
	}
	if c.store.noteWritten(coder.Bytes, saved); length > most {
		e.releaseSent, e.releaseReceived = true, true // The peer never hears of it.
		if e.connection != 0 {
			e.peer.credit.held += e.weight()
		}
		c.acknowledge(e)
		c.retire(e)
		return dst, saved, TooLong
	}
	if len(e.Pages) > 0 {
		e.keep(coder, &to.Envelope)
		c.descend(e, coder)
		c.store.publish(e)
		if older := e.inBucket.older; older != nil && e.parents.count == 0 && e.urgency == 0 {
			e.fruitless = older.fruitless
		}
		c.store.growth.sample(e)
	}
	with := e.peer.appendNotices(body, min(most-length, math.MaxUint8))
	return append(with, byte(len(with)-len(body))), saved, Written
}

// draft makes an entry for a piece, chooses its parents, and appends the head of its frame.
func (c *Cache) draft(dst []byte, to *Address, coder *series.Coder) (*entry, []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.peer(to.Peer)
	if c.closed || p.unacked > c.store.pages.most/2 { // A peer that does not read must leave room for the others.
		return nil, dst
	}
	chosen := c.choose(p, to, coder)
	parents, late, pages := &chosen.parents, chosen.late, series.PagesFor(coder.KeptBytes())
	if chosen.repeats {
		pages = 0
	}
	// The parents are held first, since admit may retire entries.
	c.store.reuse.noteFrame(coder.Bytes, parents.count)
	for _, parent := range parents.all() {
		parent.children++
		c.store.reuse.noteParent(parent)
		c.store.touch(parent)
	}
	p.written += 2
	var e *entry
	if c.store.holds(pages) {
		e = c.admit(p, p.written, pages)
	}
	if e == nil && parents.count > 0 {
		e = c.admit(p, p.written, 0)
	}
	if e == nil {
		c.noteRefused(bucket{p, coder.Shape, to.place(), true}, coder, late)
		c.dropParents(parents)
		return nil, dst
	}
	flags := byte(parents.count)
	if c.store.growth.gains {
		flags |= growFlag
	}
	p.unacked += e.weight()
	if e.parents, e.place = *parents, to.place(); len(e.Pages) > 0 {
		flags |= keepFlag
	} else {
		e.releaseSent = true
		c.store.withdraw(e)
	}
	switch e.urgency = parents.urgency() - 1; {
	case flags&keepFlag != 0 && e.promise(to):
		flags |= promisedFlag
		if e.urgency = 0; late {
			e.urgency = 1 // That asks for more credit.
		}
	case late && parents.count > 0, chosen.stalled:
		e.urgency = urgentGenerations
	case late:
		e.urgency = firstGenerations
	}
	if e.urgency > 0 && flags&keepFlag != 0 {
		flags, c.awaited = flags|urgentFlag, c.awaited+1
	} else {
		e.urgency = 0
	}
	dst = wire.AppendVarint(wire.AppendVarint(append(dst, flags), c.rank), int(e.ID))
	if flags&keepFlag != 0 {
		dst = wire.AppendVarint(dst, int(e.place))
	}
	before := e.ID
	for _, parent := range parents.all() {
		dst, before = wire.AppendVarint(dst, int(kernel.Zigzag(parent.ID-before))), parent.ID
	}
	return e, to.Envelope.append(dst, parents)
}

// head is the start of a frame, as its reader sees it.
type head struct {
	flags   byte
	writer  int
	id      id
	place   uint16
	parents [series.MaxParents]*series.Record
}

// Read fills dst and an envelope from a body that another rank wrote for this one. No body may be read twice.
func (c *Cache) Read(dst []byte, envelope Envelope, body []byte, coder *series.Coder, alone series.Alone, layout segment.Layout) error {
	var h head
	body, err := c.open(&h, &envelope, body)
	if err != nil {
		return err
	}
	coder.Messages, coder.Salt = true, envelope.checksum()
	if err := coder.Read(dst, body, h.parents[:h.flags&parentsMask], alone, layout); err != nil {
		return err
	}
	c.tick(1, len(dst), false)
	defer c.flush()

	c.mu.Lock()
	defer c.mu.Unlock()
	c.store.reuse.noteFrame(len(dst), int(h.flags&parentsMask))
	if h.flags&growFlag != 0 {
		c.store.grow()
	}
	p := c.peer(h.writer)
	if h.flags&keepFlag == 0 {
		p.notify(release(h.id), 0)
		return nil
	}
	pages, more := series.PagesFor(coder.KeptBytes()), 0
	promised := h.flags&promisedFlag != 0
	if promised && !c.store.redeem(p, pages) {
		return errHead
	}
	var e *entry
	if promised || c.store.holds(pages) {
		e = c.admit(p, h.id, pages)
	}
	if h.flags&urgentFlag != 0 && c.credits {
		more = 2 * weightOf(pages)
	}
	c.store.renew(p, more)
	if e == nil {
		p.notify(release(h.id), pages)
		return nil
	}
	e.place, e.acked = h.place, true
	e.keep(coder, &envelope)
	c.store.publish(e)
	c.store.touch(e)
	if p.notify(ack(h.id), len(e.Pages)); h.flags&urgentFlag != 0 {
		p.expedite()
	}
	return nil
}

var errHead = errors.New("a frame's history is unsound")

// open reads the head, the envelope and the notices of a frame, and gives what lies between them.
func (c *Cache) open(h *head, envelope *Envelope, body []byte) ([]byte, error) {
	end := len(body) - 1
	if end < 0 || int(body[end]) > end {
		return nil, errHead
	}
	r, notices := wire.NewReader(body[:end-int(body[end])]), body[end-int(body[end]):end]
	h.flags, h.writer, h.id = r.Byte(), r.Varint(0, c.ranks-1), id(r.Varint(0, math.MaxInt)).flipped()
	if h.flags&keepFlag != 0 {
		h.place = uint16(r.Varint(0, math.MaxUint16))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.peer(h.writer)
	if r.Failed() || h.flags&parentsMask > series.MaxParents || h.id.own() || c.store.entry(p, h.id) != nil {
		return nil, errHead
	}
	named, parents := h.id.flipped(), parentSet{}
	for i := range h.flags & parentsMask {
		named += id(kernel.Unzigzag(uint64(r.Varint(0, math.MaxInt))))
		parent := c.store.entry(p, named.flipped())
		if parent == nil || len(parent.Pages) == 0 {
			return nil, fmt.Errorf("it needs an earlier message that this rank does not hold, so its history disagrees with that of rank %d", h.writer)
		}
		parents.add(parent)
		if h.parents[i] = &parent.Record; parent.acked {
			c.store.reuse.noteParent(parent)
			c.store.touch(parent)
		}
	}
	if envelope.read(&r, &parents); r.Failed() {
		return nil, errHead
	}
	return r.Rest(), c.applyNotices(p, notices)
}
