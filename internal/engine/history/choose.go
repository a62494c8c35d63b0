package history

import (
	"slices"

	"github.com/skein-hpc/skein/internal/coding/series"
)

type parentSet struct {
	entries [series.MaxParents]*entry
	count   int
}

func (f *parentSet) all() []*entry { return f.entries[:f.count] }

func (f *parentSet) urgency() (most int) {
	for _, e := range f.all() {
		most = max(most, e.urgency)
	}
	return most
}

func (c *Cache) parentsOf(p *peer, records []*series.Record) (f parentSet) {
	for _, r := range records {
		f.entries[f.count], f.count = c.store.named[name{p, id(r.ID)}], f.count+1
	}
	return f
}

// choose gives parents that the peer is sure to hold. late says that better ones have no ack yet.
func (c *Cache) choose(p *peer, to Address, coder *series.Coder) (parents parentSet, repeats, late bool) {
	if same := c.store.contents[content{p, coder.Bytes, coder.Checksum}]; same != nil && !same.acked {
		late = coder.Bytes > 2*lateAckBytes
	} else if same != nil && coder.Repeat(&same.Record) {
		parents.entries[0], parents.count = same, 1
		p.noteParents(&parents, same.id())
		return parents, true, false
	}
	coder.FitsShort = true
	c.listEarlier(p, bucket{p, coder.Shape, to.place(), true})
	c.listEchoes(p, bucket{p, coder.Shape, to.place(), false})
	records, best := coder.Choose(c.earlier, c.echoes, to.LeastSaving)
	parents = c.parentsOf(p, records)
	if p.noteParents(&parents, id(coder.Previous())); !slices.ContainsFunc(parents.all(), func(e *entry) bool { return !e.acked }) {
		return parents, false, late
	}
	records, bits := coder.Choose(c.usable, c.echoes, to.LeastSaving)
	return c.parentsOf(p, records), false, late || bits > best+max(lateAckBits, lateAckBytes*8*float64(coder.Width)/float64(coder.Bytes))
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
	if e := c.store.named[name{p, i}]; e != nil && e.inBucket.linked && e.bucket() == b {
		return e
	}
	return nil
}

// listEarlier lists the pieces that were sent to the peer and may be earlier steps of the same series,
// newest first. Those that the peer has acknowledged are also listed as usable.
func (c *Cache) listEarlier(p *peer, b bucket) {
	c.earlier, c.usable = c.earlier[:0], c.usable[:0]
	oldest := p.written + 1
	add := func(e *entry) {
		if c.earlier, oldest = append(c.earlier, &e.Record), e.id(); e.acked {
			c.usable = append(c.usable, &e.Record)
		}
	}
	e := c.store.buckets[b]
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
	for e := c.store.buckets[b]; e != nil && len(c.echoes) < series.MaxOthers; e = e.inBucket.older {
		if e != next {
			c.echoes = append(c.echoes, &e.Record)
		}
	}
}
