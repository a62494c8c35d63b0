package history

import (
	"github.com/skein-hpc/skein/internal/coding/series"
	"github.com/skein-hpc/skein/internal/memory"
)

const (
	// entryBytes is a limit on the size of an entry, with its list of pages and its slots in the indexes.
	entryBytes = 1800
	// The limit on memory allows one entry for each bytesPerEntry.
	bytesPerEntry = 8 << 10
	// A refusal counts as this many requests, which retires entries about as fast as granting them would.
	refusalWeight = 8
	// Memory is taken in slabs of these numbers of pages. The later ones are long enough for a huge page.
	firstSlab, laterSlab = 64, 512
)

// store holds entries within a limit, and finds them by name, by content, by bucket and by age.
type store struct {
	allocate       func(bytes int) []byte
	entries, pages quota
	reuse          reuse
	growth         growth
	idleEntries    []*entry
	idlePages      []*series.Page
	epoch          int

	names          index
	contents       index
	buckets        index  // the latest entry in each
	newest, oldest *entry // by last use, among the entries that have an ack and are not retired
}

// quota counts entries or pages. An epoch lasts until half of a quota has been asked for. Entries that
// were retired before the previous epoch are no longer expected back, since their peer may never answer.
type quota struct {
	most, made, used int
	reserved         int    // for promised frames
	asked            int    // in this epoch
	leaving          [2]int // retired in this epoch and the last, indexed by the epoch's parity
}

func (s *quota) left() int     { return s.most - s.used - s.reserved }
func (s *quota) crowded() bool { return s.left()+s.leaving[0]+s.leaving[1] < max(s.most/8, 1) }

func contentKey(p *peer, s *series.Summary) key {
	return key{p, uint64(s.Bytes)<<32 | uint64(s.Checksum)}
}

// A bucket is the entries that may predict one another.
type bucket struct {
	peer  *peer
	shape series.Shape
	place uint16
	own   bool
}

func (b bucket) key() key {
	number := uint64(b.shape.Bytes)<<32 | uint64(b.shape.Width)<<24 | uint64(b.place)<<1
	if b.own {
		number |= 1
	}
	return key{b.peer, number}
}

func (e *entry) content() key   { return contentKey(e.peer, &e.Summary) }
func (e *entry) bucket() bucket { return bucket{e.peer, e.Shape, e.place, e.id().own()} }

type links struct {
	newer, older *entry
	linked       bool
}

func newStore(limit int, allocate func(int) []byte) store {
	entries := limit / bytesPerEntry
	pages := (limit - entries*entryBytes) / series.PageBytes
	return store{
		allocate: allocate, entries: quota{most: entries}, pages: quota{most: min(pages, firstPages)}, growth: growth{limit: pages},
		names: index{which: byName}, contents: index{which: byContent}, buckets: index{which: byBucket},
	}
}

// entry gives the entry with an id, or nil.
func (s *store) entry(p *peer, i id) *entry { return s.names.find(key{p, uint64(i)}) }

func (s *store) memory() int { return s.entries.made*entryBytes + s.pages.made*series.PageBytes }

func (s *store) crowded() bool { return s.entries.crowded() || s.pages.crowded() }

// holds reports whether an entry of this many pages can ever be kept.
func (s *store) holds(pages int) bool { return pages <= s.pages.most/4 }

func (s *store) ask(times, pages int) {
	s.entries.asked, s.pages.asked = s.entries.asked+times, s.pages.asked+times*pages
	if s.entries.asked > s.entries.most/2 || s.pages.asked > s.pages.most/2 {
		s.epoch, s.entries.asked, s.pages.asked = s.epoch+1, 0, 0
		s.entries.leaving[s.epoch&1], s.pages.leaving[s.epoch&1] = 0, 0
	}
}

// expect counts a retired entry as leaving, or with a sign of -1 as having left.
func (s *store) expect(e *entry, sign int) {
	if e.epoch >= s.epoch-1 {
		s.entries.leaving[e.epoch&1] += sign
		s.pages.leaving[e.epoch&1] += sign * len(e.Pages)
	}
}

// take gives a new entry, or nil. Until it is published, it can be found only by name.
func (s *store) take(p *peer, i id, pages int) *entry {
	if s.entries.left() <= 0 || pages > s.pages.left() {
		s.ask(refusalWeight, pages)
		return nil
	}
	s.ask(1, pages)
	if !s.provide(pages) {
		return nil
	}
	if len(s.idleEntries) == 0 {
		s.idleEntries, s.entries.made = append(s.idleEntries, newEntry()), s.entries.made+1
	}
	e, left := s.idleEntries[len(s.idleEntries)-1], len(s.idlePages)-pages
	s.reuse.now += pages
	e.touched = s.reuse.now
	e.ID, e.peer, e.Pages = uint64(i), p, append(e.Pages, s.idlePages[left:]...)
	s.idleEntries, s.idlePages = s.idleEntries[:len(s.idleEntries)-1], s.idlePages[:left]
	s.entries.used, s.pages.used = s.entries.used+1, s.pages.used+pages
	s.names.put(uint64(i), e)
	return e
}

// provide makes sure that some pages are idle, besides those that are reserved.
func (s *store) provide(pages int) bool {
	for len(s.idlePages) < s.pages.reserved+pages {
		wanted := laterSlab
		if s.pages.made == 0 {
			wanted = firstSlab
		}
		slab := memory.View[series.Page](s.allocate(min(wanted, s.pages.most-s.pages.made) * series.PageBytes))
		if len(slab) == 0 { // The process is out of memory, so what there is must do.
			s.pages.most, s.growth.limit = s.pages.made, s.pages.made
			return false
		}
		for k := range slab {
			s.idlePages = append(s.idlePages, &slab[k])
		}
		s.pages.made += len(slab)
	}
	return true
}

// publish lets later frames choose an entry, which now holds its values, as a parent.
func (s *store) publish(e *entry) {
	k := e.bucket().key()
	e.inBucket = links{older: s.buckets.find(k), linked: true}
	if e.inBucket.older != nil {
		e.inBucket.older.inBucket.newer = e
	}
	s.buckets.put(k.number, e)
	s.index(e)
}

// index lets a published entry be found by its content. One with an ack is preferred.
func (s *store) index(e *entry) {
	if e.inBucket.linked && (e.acked || s.contents.find(e.content()) == nil) {
		s.contents.put(e.content().number, e)
	}
}

// touch makes an entry the last to be retired, if it has its ack. One that is nearly that already is not moved, which would
// touch its neighbours too.
func (s *store) touch(e *entry) {
	const nearlyShare = 8
	if e.touched = s.reuse.now; e.retired || !e.acked || e.byAge.linked && s.reuse.now-e.queued < s.pages.used/nearlyShare {
		return
	}
	s.unlinkByAge(e)
	e.queued = s.reuse.now
	if e.byAge = (links{older: s.newest, linked: true}); s.newest != nil {
		s.newest.byAge.newer = e
	} else {
		s.oldest = e
	}
	s.newest = e
}

func (s *store) unlinkByAge(e *entry) {
	k := e.byAge
	if e.byAge = (links{}); !k.linked {
		return
	}
	if k.newer != nil {
		k.newer.byAge.older = k.older
	} else {
		s.newest = k.older
	}
	if k.older != nil {
		k.older.byAge.newer = k.newer
	} else {
		s.oldest = k.newer
	}
}

// withdraw retires an entry, so that it can be found only by name.
func (s *store) withdraw(e *entry) {
	if e.retired {
		return
	}
	e.retired, e.epoch = true, s.epoch
	s.expect(e, 1)
	s.unlinkByAge(e)
	k := e.inBucket
	if e.inBucket = (links{}); !k.linked {
		return
	}
	s.contents.remove(e)
	if k.older != nil {
		k.older.inBucket.newer = k.newer
	}
	switch {
	case k.newer != nil:
		k.newer.inBucket.older = k.older
	case k.older != nil:
		s.buckets.put(e.bucket().key().number, k.older)
	default:
		s.buckets.remove(e)
	}
}

// free takes back a retired entry.
func (s *store) free(e *entry) {
	s.names.remove(e)
	s.expect(e, -1)
	s.entries.used, s.pages.used = s.entries.used-1, s.pages.used-len(e.Pages)
	s.idlePages, s.idleEntries = append(s.idlePages, e.Pages...), append(s.idleEntries, e)
	e.state, e.Pages = state{}, e.Pages[:0]
}
