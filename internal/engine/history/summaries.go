package history

import "github.com/skein-hpc/skein/internal/coding/series"

// usable is the share of a cache's memory that holds values which a sender may predict from.
const usable = 0.7

// Summaries is what the caches of a rank and its peers would hold, for estimating what history would save.
// It is a cache's store whose entries have a summary of their values, and no pages. One goroutine uses it at a time.
type Summaries struct {
	store   store
	peers   map[int]*peer
	last    id
	room    int              // the bytes that further pieces may take, which is negative while some must go
	costs   map[id]int       // the bytes that each entry stands for
	earlier []*series.Record // scratch
}

// NewSummaries stands for caches with the given limit on their memory.
func NewSummaries(limit int) *Summaries {
	s := &Summaries{store: newStore(limit, nil), peers: map[int]*peer{}, room: int(usable * float64(limit)), costs: map[id]int{}}
	s.store.entries.most++ // An entry is added before the oldest is dropped.
	return s
}

// Len is the number of pieces that it has summaries of.
func (s *Summaries) Len() int { return s.store.entries.used }

func (s *Summaries) peer(rank int) *peer {
	if s.peers[rank] == nil {
		s.peers[rank] = &peer{rank: rank}
	}
	return s.peers[rank]
}

// Repeats reports whether the same values have passed between this rank and a peer before. If so, they are
// now the last to be dropped.
func (s *Summaries) Repeats(rank int, values *series.Summary) bool {
	e := s.store.contents.find(contentKey(s.peer(rank), values))
	if e != nil {
		s.store.touch(e)
	}
	return e != nil
}

// Candidates gives what a sender would choose a piece's parents among: the earlier pieces that it sent to the
// same address, the latest first, and the last that came from there, or nil. They last until the next call.
func (s *Summaries) Candidates(to Address, shape series.Shape) (earlier []*series.Record, echo *series.Record) {
	p := s.peer(to.Peer)
	s.earlier = s.earlier[:0]
	for e := s.store.buckets.find(bucket{p, shape, to.place(), true}.key()); e != nil && len(s.earlier) < series.Candidates; e = e.inBucket.older {
		s.earlier = append(s.earlier, &e.Record)
	}
	if e := s.store.buckets.find(bucket{p, shape, to.place(), false}.key()); e != nil {
		echo = &e.Record
	}
	return s.earlier, echo
}

// Add records a piece that was sent to an address or received from it, and that would take cost bytes of a cache.
func (s *Summaries) Add(at Address, sent bool, values *series.Summary, cost int) {
	if s.last = s.last&^1 + 2; sent {
		s.last |= 1
	}
	e := s.store.take(s.peer(at.Peer), s.last, 0) // It succeeds, since each entry costs at least its share of the limit.
	e.Summary, e.place, e.acked = *values, at.place(), true
	s.store.publish(e)
	s.store.touch(e)
	s.costs[s.last] = max(cost, bytesPerEntry)
	for s.room -= s.costs[s.last]; s.room < 0; {
		oldest := s.store.oldest
		s.room += s.costs[oldest.id()]
		delete(s.costs, oldest.id())
		s.store.withdraw(oldest)
		s.store.free(oldest)
	}
}
