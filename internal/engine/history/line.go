package history

import (
	"slices"

	"github.com/skein-hpc/skein/internal/coding/series"
)

const (
	// A piece that nothing of its shape predicts is compared with up to mostAlike entries of a similar length, among
	// the last alikeWindow that were sent to the peer.
	mostAlike, alikeWindow = 6, 24
)

// guess gives the entry that a piece is likely to be the next step of, or nil. Programs send their series in turn,
// so that is mostly as far back as it was for the piece before.
func (c *Cache) guess(p *peer, b bucket, coder *series.Coder) *entry {
	fits := func(e *entry) bool { return e != nil && !e.continued && coder.Resembles(&e.Record) }
	e := c.candidate(p, p.written+2-p.period, b)
	if e != nil && e.IsTwin() {
		// Its own parent has been continued by now, and the piece is likely to be the twin of that step.
		if twin := c.candidate(p, p.written+2-e.period, b); twin != nil && coder.IsTwinOf(&twin.Record) {
			return twin
		}
	}
	if fits(e) {
		return e
	}
	if e := c.store.buckets.find(b.key()); fits(e) {
		return e
	}
	return nil
}

// listLine lists last and the steps before it, as far as later frames may name them.
func (c *Cache) listLine(last *entry, to *Address) (line parentSet) {
	line.add(last)
	for _, i := range &last.ancestors {
		e := c.store.entry(last.peer, i)
		if e == nil || !e.inBucket.linked || !e.heldBy(to) {
			break
		}
		line.add(e)
	}
	return line
}

// follow predicts a piece from the line that ends in last, which the peer is sure to hold.
func (c *Cache) follow(last *entry, to *Address, coder *series.Coder) (parents parentSet, bits float64) {
	parents, c.earlier = c.listLine(last, to), c.earlier[:0]
	for _, e := range parents.all() {
		c.earlier = append(c.earlier, &e.Record)
	}
	records, bits := coder.Continue(c.earlier, to.LeastSaving)
	parents.count = len(records)
	return parents, bits
}

// descend makes a new entry the step after the one that the coder found most similar.
func (c *Cache) descend(e *entry, coder *series.Coder) {
	if last := c.store.entry(e.peer, id(coder.Previous())); last != nil {
		e.period, e.ancestors[0] = e.id()-last.id(), last.id()
		copy(e.ancestors[1:], last.ancestors[:])
		if e.parents.count > 0 && !e.IsTwin() {
			last.continued, e.peer.period = true, e.period
		}
	}
}

// listAlike lists the entries that may be earlier steps of a piece whose values have moved, and reports whether there
// are any.
func (c *Cache) listAlike(p *peer, coder *series.Coder) bool {
	c.earlier = c.earlier[:0]
	consider := func(i id) {
		e := c.store.entry(p, i)
		if e != nil && e.inBucket.linked && !e.continued && coder.MayAlign(e.Shape) && !slices.Contains(c.earlier, &e.Record) {
			c.earlier = append(c.earlier, &e.Record)
		}
	}
	consider(p.written + 2 - p.period)
	for back := id(0); back < alikeWindow && 2*back < p.written && len(c.earlier) < mostAlike; back++ {
		consider(p.written - 2*back)
	}
	return len(c.earlier) > 0
}

// A backoff spaces out a search that mostly fails. After a failure it leaves out failures²/16 searches, and a success
// makes up for several failures.
type backoff struct{ failures, skips int }

func (b *backoff) due() bool {
	b.skips--
	return b.skips < 0
}

func (b *backoff) note(succeeded bool) {
	const mostFailures, forgiven = 32, 8
	if succeeded {
		*b = backoff{failures: max(b.failures-forgiven, 0) / 2}
		return
	}
	b.failures = min(b.failures+1, mostFailures)
	b.skips = b.failures * b.failures / 16
}
