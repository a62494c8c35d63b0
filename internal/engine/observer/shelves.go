package observer

import "github.com/skein-hpc/skein/internal/coding/series"

const (
	// This share of the memory for history holds values that a sender may name.
	usable = 0.7
	// An entry takes at least this much of it.
	leastEntry = 8 << 10
)

// shelves stands in for both ends' ledgers. It keeps only summaries, of as many pieces as those would hold.
type shelves struct {
	room     int      // in bytes of those pieces
	queue    []*entry // the oldest first
	idle     []*entry
	clock    int // the bytes that have been added
	count    uint64
	contents map[content]*entry
	latest   map[shelf]*entry
}

type entry struct {
	series.Record
	shelf
	older   *entry // on the shelf, while it has this ID
	olderID uint64
	added   int // the clock before it
}

type content struct {
	peer, bytes int
	checksum    uint32
}

// A shelf is the entries that may predict one another.
type shelf struct {
	peer, total, offset int
	shape               series.Shape
	sent                bool
}

func newShelves(memory int) shelves {
	return shelves{room: int(usable * float64(memory)), contents: map[content]*entry{}, latest: map[shelf]*entry{}}
}

// holds reports whether some values have passed between this rank and a peer before, and keeps them from being forgotten.
func (s *shelves) holds(peer int, values *series.Summary, cost int) bool {
	e := s.contents[content{peer, values.Bytes, values.Checksum}]
	if e != nil && s.clock-e.added > s.room/2 {
		s.add(e.shelf, e.Summary, cost)
	}
	return e != nil
}

// add takes a piece for which the ledger would have to find so many bytes.
func (s *shelves) add(on shelf, values series.Summary, cost int) {
	e := s.spare()
	s.count++
	*e = entry{Record: series.Record{ID: s.count, Summary: values}, shelf: on, older: s.latest[on], added: s.clock}
	if e.older != nil {
		e.olderID = e.older.ID
	}
	s.latest[on], s.contents[e.content()] = e, e
	s.queue, s.clock = append(s.queue, e), s.clock+max(cost, leastEntry)
	for len(s.queue) > 0 && s.clock-s.queue[0].added > s.room {
		s.forget(s.queue[0])
		s.queue = s.queue[1:]
	}
}

func (e *entry) content() content { return content{e.peer, e.Bytes, e.Checksum} }

func (s *shelves) spare() (e *entry) {
	if last := len(s.idle) - 1; last >= 0 {
		e, s.idle = s.idle[last], s.idle[:last]
		return e
	}
	return new(entry)
}

func (s *shelves) forget(e *entry) {
	if s.contents[e.content()] == e {
		delete(s.contents, e.content())
	}
	if s.latest[e.shelf] == e {
		delete(s.latest, e.shelf)
	}
	e.ID, s.idle = 0, append(s.idle, e)
}

// earlier appends the records that a sender would choose among, the latest first.
func (s *shelves) earlier(list []*series.Record, on shelf) []*series.Record {
	for e := s.latest[on]; e != nil && len(list) < series.Candidates; e = e.older {
		if list = append(list, &e.Record); e.older != nil && e.older.ID != e.olderID {
			break
		}
	}
	return list
}

// echo is the last record that came the other way, or nil.
func (s *shelves) echo(on shelf) *series.Record {
	if on.sent = false; s.latest[on] != nil {
		return &s.latest[on].Record
	}
	return nil
}
