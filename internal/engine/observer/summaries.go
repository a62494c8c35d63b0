package observer

import (
	"github.com/skein-hpc/skein/internal/coding/series"
	"github.com/skein-hpc/skein/internal/memory"
)

const (
	// usable is the share of history's memory that holds values which a sender may predict from.
	usable = 0.7
	// An entry takes at least leastEntry bytes of that memory.
	leastEntry = 8 << 10
)

// summaries models the history caches of both ends. It keeps only a summary of each piece that those would hold.
type summaries struct {
	room     int      // in bytes of those pieces
	queue    []*entry // the oldest first
	idle     memory.FreeList[entry]
	clock    int // the bytes that have been added
	count    uint64
	contents map[content]*entry
	latest   map[bucket]*entry
}

type entry struct {
	series.Record
	bucket
	older   *entry // in the same bucket, as long as that entry has olderID
	olderID uint64
	added   int // the clock just before it was added
}

type content struct {
	peer, bytes int
	checksum    uint32
}

// A bucket is the entries that may predict one another.
type bucket struct {
	peer, total, offset int
	shape               series.Shape
	sent                bool
}

func newSummaries(limit int) *summaries {
	return &summaries{room: int(usable * float64(limit)), contents: map[content]*entry{}, latest: map[bucket]*entry{}}
}

// holds reports whether some values have passed between this rank and a peer before, and keeps them from being forgotten.
func (s *summaries) holds(peer int, values *series.Summary, cost int) bool {
	e := s.contents[content{peer, values.Bytes, values.Checksum}]
	if e != nil && s.clock-e.added > s.room/2 {
		s.add(e.bucket, e.Summary, cost)
	}
	return e != nil
}

// add records a piece, which would take cost bytes of a history cache.
func (s *summaries) add(on bucket, values series.Summary, cost int) {
	e := s.idle.Take(func() *entry { return new(entry) })
	s.count++
	*e = entry{Record: series.Record{ID: s.count, Summary: values}, bucket: on, older: s.latest[on], added: s.clock}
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

func (s *summaries) forget(e *entry) {
	if s.contents[e.content()] == e {
		delete(s.contents, e.content())
	}
	if s.latest[e.bucket] == e {
		delete(s.latest, e.bucket)
	}
	e.ID = 0
	s.idle.Put(e)
}

// earlier appends the records that a sender would choose among, the latest first.
func (s *summaries) earlier(list []*series.Record, on bucket) []*series.Record {
	for e := s.latest[on]; e != nil && len(list) < series.Candidates; e = e.older {
		if list = append(list, &e.Record); e.older != nil && e.older.ID != e.olderID {
			break
		}
	}
	return list
}

// echo is the last record that came the other way, or nil.
func (s *summaries) echo(on bucket) *series.Record {
	if on.sent = false; s.latest[on] != nil {
		return &s.latest[on].Record
	}
	return nil
}
