package history

import (
	"math"
	"slices"

	"github.com/skein-hpc/skein/internal/coding/series"
)

type parentSet struct {
	entries [series.MaxParents]*entry
	count   int
}

func (f *parentSet) all() []*entry { return f.entries[:f.count] }

func (f *parentSet) add(e *entry) { f.entries[f.count], f.count = e, f.count+1 }

func (f *parentSet) urgency() (most int) {
	for _, e := range f.all() {
		most = max(most, e.urgency)
	}
	return most
}

func (c *Cache) parentsOf(p *peer, records []*series.Record) (f parentSet) {
	for _, r := range records {
		f.add(c.store.entry(p, id(r.ID)))
	}
	return f
}

// A choice is the parents of a piece, which the peer is sure to hold.
type choice struct {
	parents parentSet
	bits    float64 // about what a value then takes
	repeats bool
	late    bool // better parents have no ack yet
	stalled bool // it is late, and the values have moved, so older parents cannot stand in
}

// Another choice replaces that of a piece's line only if it saves switchBits a value and switchBytes. The next
// step of a line then needs no search.
const switchBits, switchBytes = 0.5, 48

// Once a bucket has been searched in vain for as many pieces as a search compares, it is searched for one piece in
// fruitlessGap. That is a prime, so that every series of a cycle has its turn.
const fruitlessGap = 7

// worth is the bits a value that amount to both some bits a value and some bytes of the piece.
func worth(coder *series.Coder, bits, bytes float64) float64 {
	return max(bits, bytes*8*float64(coder.Width)/float64(coder.Bytes))
}

// choose tries a repeat, then the line that the piece is likely to continue, then a search among the entries of its
// shape, and then entries in which its values were at other places.
func (c *Cache) choose(p *peer, to *Address, coder *series.Coder) (best choice) {
	late := false
	if same := c.store.contents.find(contentKey(p, &coder.Summary)); same != nil && !same.heldBy(to) {
		late = coder.Bytes > 2*lateAckBytes
	} else if same != nil && coder.Repeat(&same.Record) {
		best.parents.add(same)
		p.noteParents(&best.parents, same.id())
		best.repeats = true
		return best
	}
	own := bucket{p, coder.Shape, to.place(), true}
	if last := c.guess(p, own, coder); last == nil || !last.heldBy(to) {
		best = c.search(own, to, coder, math.Inf(1))
	} else if best.parents, best.bits = c.follow(last, to, coder); coder.WantsSearch(&last.Record) {
		c.improve(&best, coder, func(toBeat float64) choice { return c.search(own, to, coder, toBeat) })
	} else {
		p.noteParents(&best.parents, last.id())
	}
	if (best.parents.count == 0 && !best.late || coder.Strays()) && c.listAlike(p, coder) && p.aligning.due() {
		c.improve(&best, coder, func(float64) choice { return c.realign(p, to, coder) })
		p.aligning.note(coder.Moved() || best.late)
	}
	best.late = best.late || late
	return best
}

// improve replaces a choice by the one that other makes, if that is clearly better.
func (c *Cache) improve(best *choice, coder *series.Coder, other func(toBeat float64) choice) {
	var first series.Choice
	coder.Exchange(&first)
	toBeat := math.Inf(1)
	if best.parents.count > 0 {
		toBeat = best.bits - worth(coder, switchBits, switchBytes)
	}
	second := other(toBeat)
	if second.parents.count > 0 && second.bits < toBeat {
		*best = second
		return
	}
	coder.Exchange(&first)
	best.late, best.stalled = best.late || second.late, second.stalled
}

// search chooses among the entries of a bucket and the peer's of the same shape. An ack counts as late only if
// the parents that lack it cost less than toBeat.
func (c *Cache) search(own bucket, to *Address, coder *series.Coder, toBeat float64) choice {
	p := own.peer
	if latest := c.store.buckets.find(own.key()); latest != nil {
		if latest.fruitless++; latest.fruitless > series.Candidates && latest.fruitless%fruitlessGap != 0 {
			return choice{}
		}
	}
	c.listEarlier(own, to)
	c.listEchoes(p, bucket{p, own.shape, own.place, false})
	records, best := coder.Choose(c.earlier, c.echoes, to.LeastSaving)
	parents := c.parentsOf(p, records)
	if p.noteParents(&parents, id(coder.Previous())); !slices.ContainsFunc(parents.all(), func(e *entry) bool { return !e.heldBy(to) }) {
		return choice{parents: parents, bits: best}
	}
	records, bits := coder.Choose(c.usable, c.echoes, to.LeastSaving)
	return choice{parents: c.parentsOf(p, records), bits: bits, late: min(bits, toBeat) > best+worth(coder, lateAckBits, lateAckBytes)}
}

// realign chooses the line of a listed entry in which the piece's values were at other places.
func (c *Cache) realign(p *peer, to *Address, coder *series.Coder) (found choice) {
	r := coder.Align(c.earlier)
	if r == nil {
		return found
	}
	last := c.store.entry(p, id(r.ID))
	if !last.heldBy(to) {
		return choice{late: true, stalled: true}
	}
	found.parents, found.bits = c.follow(last, to, coder)
	return found
}

// noteParents remembers where the peer's latest piece was predicted from. A transport cuts a long
// message into many pieces of one length, too many to search. But the best parent of each piece is
// the entry that followed the best parent of the piece before.
func (p *peer) noteParents(parents *parentSet, similar id) {
	p.lastSimilar, p.lastEcho = similar, 0
	for _, e := range parents.all() {
		if !e.id().own() {
			p.lastEcho = e.id()
			break
		}
	}
}

// candidate gives the entry with an id, if later frames may name it and it is in a bucket.
func (c *Cache) candidate(p *peer, i id, b bucket) *entry {
	if e := c.store.entry(p, i); e != nil && e.inBucket.linked && e.bucket() == b {
		return e
	}
	return nil
}

// listEarlier lists the pieces that were sent to the peer and may be earlier steps of the same series,
// newest first. Those that the peer is sure to hold are also listed as usable.
func (c *Cache) listEarlier(b bucket, to *Address) {
	p := b.peer
	c.earlier, c.usable = c.earlier[:0], c.usable[:0]
	oldest := p.written + 1
	add := func(e *entry) {
		if c.earlier, oldest = append(c.earlier, &e.Record), e.id(); e.heldBy(to) {
			c.usable = append(c.usable, &e.Record)
		}
	}
	e := c.store.buckets.find(b.key())
	for ; e != nil && len(c.earlier) < series.Candidates; e = e.inBucket.older {
		add(e)
	}
	if e == nil {
		return
	}
	for next, step := p.lastSimilar+2, 0; step < series.MaxOrder; step++ {
		if e = c.candidate(p, next, b); e == nil {
			return
		}
		if next = id(e.Previous()); e.id() < oldest {
			add(e)
		}
	}
}

// listEchoes lists pieces from the peer that may be coming back, as in a transform and its inverse.
// The peer may be one message ahead, so the latest is not the only one.
func (c *Cache) listEchoes(p *peer, b bucket) {
	c.echoes = c.echoes[:0]
	next := c.candidate(p, p.lastEcho+2, b)
	if next != nil {
		c.echoes = append(c.echoes, &next.Record)
	}
	for e := c.store.buckets.find(b.key()); e != nil && len(c.echoes) < series.MaxOthers; e = e.inBucket.older {
		if e != next {
			c.echoes = append(c.echoes, &e.Record)
		}
	}
}
