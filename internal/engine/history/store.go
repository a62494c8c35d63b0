package history

import (
	"github.com/skein-hpc/skein/internal/coding/series"
	"github.com/skein-hpc/skein/internal/memory"
)

const (
	// An entry takes less than this, with its list of pages and its places in the maps.
	entryBytes = 3 << 9
	// There may be an entry for every so many bytes of the limit.
	bytesPerEntry = 8 << 10
	// A refusal counts as so many requests, which retires entries about as fast as granting them would.
	refusalWeight = 8
	// Memory is taken in slabs that double, between these numbers of pages.
	leastSlab, mostSlab = 64, 512
)

// store holds entries within a limit, and finds them by name, by content, by likeness and by age.
type store struct {
	allocate       func(bytes int) []byte
	entries, pages stock
	horizon        horizon
	idleEntries    []*entry
	idlePages      []*series.Page
	epoch          int

	named          map[name]*entry
	contents       map[content]*entry
	shelves        map[shelf]*entry // the latest on each
	newest, oldest *entry           // by last use, of those that are confirmed and not retired
}

// stock counts one kind of thing. An epoch lasts until half of a stock has been asked for. What was
// retired before the last one is no longer hoped for, since its peer may never answer.
type stock struct {
	most, made, used int
	asked            int    // in this epoch
	leaving          [2]int // retired in this epoch and the last, by their parity
}

func (s *stock) left() int     { return s.most - s.used }
func (s *stock) crowded() bool { return s.left()+s.leaving[0]+s.leaving[1] < max(s.most/8, 1) }

type name struct {
	peer *peer
	id   id
}

type content struct {
	peer     *peer
	bytes    int
	checksum uint32
}

// A shelf is the entries that may predict one another.
type shelf struct {
	peer  *peer
	shape series.Shape
	place uint16
	own   bool
}

func (e *entry) content() content { return content{e.peer, e.Bytes, e.Checksum} }
func (e *entry) shelf() shelf     { return shelf{e.peer, e.Shape, e.place, e.id().own()} }

type links struct {
	newer, older *entry
	linked       bool
}

func newStore(limit int, allocate func(int) []byte) store {
	entries := limit / bytesPerEntry
	return store{
		allocate: allocate, entries: stock{most: entries}, pages: stock{most: (limit - entries*entryBytes) / series.PageBytes},
		named: map[name]*entry{}, contents: map[content]*entry{}, shelves: map[shelf]*entry{},
	}
}

func (s *store) memory() int { return s.entries.made*entryBytes + s.pages.made*series.PageBytes }

func (s *store) crowded() bool { return s.entries.crowded() || s.pages.crowded() }

// holds reports whether an entry may ever have so many pages.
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

// take gives a new entry that only its name finds, or nil.
func (s *store) take(p *peer, i id, pages int) *entry {
	if s.entries.left() == 0 || pages > s.pages.left() {
		s.ask(refusalWeight, pages)
		return nil
	}
	s.ask(1, pages)
	if len(s.idleEntries) == 0 {
		s.idleEntries, s.entries.made = append(s.idleEntries, new(entry)), s.entries.made+1
	}
	for len(s.idlePages) < pages {
		slab := memory.View[series.Page](s.allocate(min(max(s.pages.made, leastSlab), mostSlab, s.pages.most-s.pages.made) * series.PageBytes))
		if len(slab) == 0 { // The process is out of memory, so what there is must do.
			s.pages.most = s.pages.made
			return nil
		}
		for k := range slab {
			s.idlePages = append(s.idlePages, &slab[k])
		}
		s.pages.made += len(slab)
	}
	e, left := s.idleEntries[len(s.idleEntries)-1], len(s.idlePages)-pages
	s.horizon.now += pages
	e.touched = s.horizon.now
	e.ID, e.peer, e.Pages = uint64(i), p, append(e.Pages, s.idlePages[left:]...)
	s.idleEntries, s.idlePages = s.idleEntries[:len(s.idleEntries)-1], s.idlePages[:left]
	s.entries.used, s.pages.used, s.named[name{p, i}] = s.entries.used+1, s.pages.used+pages, e
	return e
}

// shelve offers an entry that holds its values.
func (s *store) shelve(e *entry) {
	e.onShelf = links{older: s.shelves[e.shelf()], linked: true}
	if e.onShelf.older != nil {
		e.onShelf.older.onShelf.newer = e
	}
	s.shelves[e.shelf()] = e
	s.index(e)
}

// index lets a shelved entry be found by its content. One that is confirmed comes before any that is not.
func (s *store) index(e *entry) {
	if e.onShelf.linked && (e.confirmed || s.contents[e.content()] == nil) {
		s.contents[e.content()] = e
	}
}

// touch makes a confirmed entry the last to be retired.
func (s *store) touch(e *entry) {
	if s.unlinkByAge(e); e.retired {
		return
	}
	e.touched = s.horizon.now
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

// withdraw retires an entry, so that only its name finds it.
func (s *store) withdraw(e *entry) {
	if e.retired {
		return
	}
	e.retired, e.epoch = true, s.epoch
	s.expect(e, 1)
	s.unlinkByAge(e)
	k := e.onShelf
	if e.onShelf = (links{}); !k.linked {
		return
	}
	if s.contents[e.content()] == e {
		delete(s.contents, e.content())
	}
	if k.older != nil {
		k.older.onShelf.newer = k.newer
	}
	switch {
	case k.newer != nil:
		k.newer.onShelf.older = k.older
	case k.older != nil:
		s.shelves[e.shelf()] = k.older
	default:
		delete(s.shelves, e.shelf())
	}
}

// free takes back a retired entry.
func (s *store) free(e *entry) {
	delete(s.named, name{e.peer, e.id()})
	s.expect(e, -1)
	s.entries.used, s.pages.used = s.entries.used-1, s.pages.used-len(e.Pages)
	s.idlePages, s.idleEntries = append(s.idlePages, e.Pages...), append(s.idleEntries, e)
	*e = entry{Record: series.Record{Pages: e.Pages[:0]}}
}
