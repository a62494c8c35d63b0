package history

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/coding/series"
)

// A frame's body is: a byte of these flags and the number of parents; as varints, the writer's rank,
// the entry's id, its place if it is kept, and the parents' ids; the body of package series; notices;
// and a byte for their length.
const (
	parentsMask = 0x0f
	keepFlag    = 0x10
	urgentFlag  = 0x20
)

const (
	// ShortestPiece is the fewest bytes that are worth an entry.
	ShortestPiece = 1 << 10
	// Waiting for a frame to carry a confirmation may cost so many bits a value. A line that it
	// costs more is confirmed at once for so many generations.
	patience, urgentGenerations = 0.5, 64
)

// Line is where a piece goes, which only that peer reads.
type Line struct {
	Peer int // in the world
	// Total and Offset place the piece in what it was cut from.
	Total, Offset int
	// LeastSaving is the share of the piece that a prediction must save to be worth its time.
	LeastSaving float64
}

func (to Line) place() uint16 {
	return uint16((uint64(to.Total)*0x9e3779b97f4a7c15 + uint64(to.Offset)) * 0xbf58476d1ce4e5b9 >> 50)
}

// Outcome is how a Write went.
type Outcome uint8

// The outcomes.
const (
	// Written is a body that must be sent.
	Written Outcome = iota
	// TooLong is none, since the values do not shrink enough.
	TooLong
	// NoRoom is none, and the values have not been tried.
	NoRoom
)

// Write appends a body of at most some bytes for the array that c has begun. It also gives the
// bytes that history saved, by an estimate.
func (l *Ledger) Write(dst []byte, most int, to Line, c *series.Coder, alone *segment.Coder) (body []byte, saved int, _ Outcome) {
	l.collect(1, c.Bytes, true)
	defer l.post()
	e, body := l.draft(dst, to, c)
	if e == nil {
		return dst, 0, NoRoom
	}
	body = c.Append(body, alone)
	length := len(body) - len(dst) + 1

	l.mu.Lock()
	defer l.mu.Unlock()
	if length > most {
		e.said, e.heard = true, true // The peer never hears of it.
		l.confirm(e)
		l.retire(e)
		return dst, 0, TooLong
	}
	if len(e.Pages) > 0 {
		c.Keep(&e.Record)
		l.store.shelve(e)
	}
	if e.parents.count > 0 {
		saved = max(c.Alone()-length, 0)
	}
	with := e.peer.appendNotices(body, min(most-length, math.MaxUint8))
	return append(with, byte(len(with)-len(body))), saved, Written
}

// draft makes an entry for a piece, chooses its parents, and appends the head of its frame.
func (l *Ledger) draft(dst []byte, to Line, c *series.Coder) (*entry, []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p, bytes := l.peer(to.Peer), c.Bytes
	if l.closed || p.unread > l.store.pages.most/2 { // A peer that does not read must leave room for the others.
		return nil, dst
	}
	parents, repeats, late := l.choose(p, to, c)
	if repeats {
		bytes = 0
	}
	// They must outlast the making of room.
	l.store.horizon.noteFrame(c.Bytes, parents.count)
	for _, parent := range parents.all() {
		parent.children++
		l.store.horizon.noteParent(parent)
		l.store.touch(parent)
	}
	p.written += 2
	e := l.admit(p, p.written, bytes)
	if e == nil && parents.count > 0 {
		e = l.admit(p, p.written, 0)
	}
	if e == nil {
		l.release(&parents)
		return nil, dst
	}
	flags := byte(parents.count)
	p.unread += e.weight()
	if e.parents, e.place = parents, to.place(); len(e.Pages) > 0 {
		flags |= keepFlag
	} else {
		e.said = true
		l.store.withdraw(e)
	}
	if e.urgency = parents.urgency() - 1; late {
		e.urgency = urgentGenerations
	}
	if e.urgency > 0 && flags&keepFlag != 0 {
		flags, l.awaited = flags|urgentFlag, l.awaited+1
	} else {
		e.urgency = 0
	}
	dst = wire.AppendVarint(wire.AppendVarint(append(dst, flags), l.rank), int(e.ID))
	if flags&keepFlag != 0 {
		dst = wire.AppendVarint(dst, int(e.place))
	}
	for _, parent := range parents.all() {
		dst = wire.AppendVarint(dst, int(parent.ID))
	}
	return e, dst
}

type family struct {
	entries [series.MaxParents]*entry
	count   int
}

func (f *family) all() []*entry { return f.entries[:f.count] }

func (f *family) urgency() (most int) {
	for _, e := range f.all() {
		most = max(most, e.urgency)
	}
	return most
}

func (l *Ledger) familyOf(p *peer, records []*series.Record) (f family) {
	for _, r := range records {
		f.entries[f.count], f.count = l.store.named[name{p, id(r.ID)}], f.count+1
	}
	return f
}

// choose gives parents that the peer is sure to hold. late says that better ones are not confirmed yet.
func (l *Ledger) choose(p *peer, to Line, c *series.Coder) (parents family, repeats, late bool) {
	if same := l.store.contents[content{p, c.Bytes, c.Checksum}]; same != nil && !same.confirmed {
		late = true
	} else if same != nil && c.Repeat(&same.Record) {
		parents.entries[0], parents.count = same, 1
		return parents, true, false
	}
	l.earlier, l.usable = l.earlier[:0], l.usable[:0]
	for e := l.store.shelves[shelf{p, c.Shape, to.place(), true}]; e != nil && len(l.earlier) < series.Candidates; e = e.onShelf.older {
		if l.earlier = append(l.earlier, &e.Record); e.confirmed {
			l.usable = append(l.usable, &e.Record)
		}
	}
	// What came from the peer may come back, as in a transform and its inverse.
	var echo *series.Record
	if e := l.store.shelves[shelf{p, c.Shape, to.place(), false}]; e != nil {
		echo = &e.Record
	}
	records, best := c.Choose(l.earlier, echo, to.LeastSaving)
	if parents = l.familyOf(p, records); !slices.ContainsFunc(parents.all(), func(e *entry) bool { return !e.confirmed }) {
		return parents, false, late
	}
	records, bits := c.Choose(l.usable, echo, to.LeastSaving)
	return l.familyOf(p, records), false, late || bits > best+patience
}

// head is the start of a frame, as its reader sees it.
type head struct {
	flags   byte
	writer  int
	id      id
	place   uint16
	parents [series.MaxParents]*series.Record
}

// Read fills dst from a body that another rank wrote for this one. Each is read at most once.
func (l *Ledger) Read(dst, body []byte, c *series.Coder, alone *segment.Coder, layout segment.Layout) error {
	var h head
	body, err := l.open(&h, body)
	if err != nil {
		return err
	}
	if err := c.Read(dst, body, h.parents[:h.flags&parentsMask], alone, layout); err != nil {
		return err
	}
	l.collect(1, len(dst), false)
	defer l.post()

	l.mu.Lock()
	defer l.mu.Unlock()
	l.store.horizon.noteFrame(len(dst), int(h.flags&parentsMask))
	p := l.peer(h.writer)
	if h.flags&keepFlag == 0 {
		l.tell(p, done(h.id), 0)
		return nil
	}
	e := l.admit(p, h.id, len(dst))
	if e == nil {
		l.tell(p, done(h.id), series.PagesFor(len(dst)))
		return nil
	}
	e.place, e.confirmed = h.place, true
	c.Keep(&e.Record)
	l.store.shelve(e)
	l.store.touch(e)
	if l.tell(p, held(h.id), len(e.Pages)); h.flags&urgentFlag != 0 {
		l.hurry(p)
	}
	return nil
}

var errHead = errors.New("a frame's history is unsound")

// open reads the head and the notices of a frame, and gives what lies between them.
func (l *Ledger) open(h *head, body []byte) ([]byte, error) {
	end := len(body) - 1
	if end < 0 || int(body[end]) > end {
		return nil, errHead
	}
	r, notices := wire.NewReader(body[:end-int(body[end])]), body[end-int(body[end]):end]
	h.flags, h.writer, h.id = r.Byte(), r.Varint(0, l.mail.world.Size()-1), id(r.Varint(0, math.MaxInt)).heard()
	if h.flags&keepFlag != 0 {
		h.place = uint16(r.Varint(0, math.MaxUint16))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.peer(h.writer)
	if r.Failed() || h.flags&parentsMask > series.MaxParents || h.id.own() || l.store.named[name{p, h.id}] != nil {
		return nil, errHead
	}
	for i := range h.flags & parentsMask {
		parent := l.store.named[name{p, id(r.Varint(0, math.MaxInt)).heard()}]
		if parent == nil || len(parent.Pages) == 0 {
			return nil, fmt.Errorf("it needs an earlier message that this rank does not hold, so its history disagrees with that of rank %d", h.writer)
		}
		if h.parents[i] = &parent.Record; parent.confirmed {
			l.store.horizon.noteParent(parent)
			l.store.touch(parent)
		}
	}
	return r.Rest(), l.hear(p, notices)
}
