// Package history keeps the earlier pieces that a rank shares with each of its peers, so that later
// ones can be predicted from them. It knows which pieces a peer is sure to hold, although frames may
// be read in any order, or never.
//
// Both ends keep a frame's values as an entry. Two kinds of notice govern an entry:
//
//   - An ack says that the reader has read the frame, and keeps the entry. Only then may the writer
//     name the entry as a parent of a later frame, unless it was promised: see credit.go.
//   - A release says that this end will not name the entry again, and that all its frames that did
//     have been read.
//
// Either end may send its release first, and the other answers with its own. An end frees an entry
// when it has both sent and received one. Notices ride on frames that go the other way, or travel
// alone if they cannot wait. So a frame that is never read ties up its entry and its parents, and a
// peer that has fallen silent ties up what it shares. That takes room from history, and harms nothing else.
package history

import (
	"sync"
	"sync/atomic"

	"github.com/skein-hpc/skein/internal/coding/series"
	"github.com/skein-hpc/skein/internal/transport"
)

// Cache is one rank's history of the frames that travel by one route: as the engine's messages,
// or on sockets. Any number of goroutines may use it.
type Cache struct {
	*shared
	rank, ranks int
	mail        *mailbox      // nil where the caller carries the notices
	credits     bool          // its frames may travel on connections, so it gives its peers credit
	bypassed    atomic.Uint32 // frames without history

	// The shared lock guards these.
	closed  bool
	peers   []*peer // by rank; nil for those that it has shared nothing with
	known   int     // the peers that are not nil
	waiting []*peer // whose notices may be waiting for a frame
	due     []*peer // whose notices cannot wait
	awaited int     // urgent entries that have no ack yet
	uses    int     // frames since the waiting notices were last sent
	passed  int     // pages written and read since the mailbox was last checked
}

// shared is what the caches of one rank have in common: one lock, and one limit on memory.
type shared struct {
	mu     sync.Mutex
	store  store
	caches []*Cache
	saved  int64

	earlier, usable, echoes []*series.Record // scratch
}

// New makes a cache that sends its notices on one tag of the world. It keeps at most limit bytes,
// and takes none until it is used. It gets them from allocate, and never gives them back.
func New(world transport.Comm, tag, limit int, allocate func(bytes int) []byte) *Cache {
	c := (&shared{store: newStore(limit, allocate)}).newCache(world.Rank(), world.Size())
	c.mail = &mailbox{world: world, tag: tag}
	return c
}

// ForStreams makes a second cache within the same memory, for frames that travel beneath MPI. It
// never calls MPI: its user carries the notices, with [Cache.NextDue], [Cache.AppendNotices] and [Cache.ReadNotices].
func (c *Cache) ForStreams() *Cache {
	c.mu.Lock()
	defer c.mu.Unlock()
	streams := c.newCache(c.rank, c.ranks)
	streams.credits = true
	return streams
}

func (s *shared) newCache(rank, ranks int) *Cache {
	c := &Cache{shared: s, rank: rank, ranks: ranks}
	s.caches = append(s.caches, c)
	return c
}

// Memory is the bytes that the rank's history has taken.
func (c *Cache) Memory() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.store.memory()
}

// Saved is about how many bytes the rank's history has saved in what it sent.
func (c *Cache) Saved() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.saved
}

// An id names an entry between two ranks. It is twice the entry's number among those that its writer
// sent to that peer, plus one if the writer is the rank that uses the id.
type id uint64

func (i id) own() bool { return i&1 != 0 }

// flipped is the id by which the other end knows the same entry.
func (i id) flipped() id { return i ^ 1 }

type peer struct {
	cache   *Cache
	rank    int
	written id  // the last entry that was sent to it
	unacked int // the weight of the entries that it has not acknowledged

	// The parents of the last entry that was sent to it: the most similar one of this rank's, and one of the peer's.
	lastSimilar, lastEcho id
	period                id      // the distance from the last predicted entry back to the step before it
	aligning              backoff // of searches for values that have moved

	credit credit

	notices      []notice // not yet sent
	tiedUp       int      // pages that cannot be used until those notices arrive
	waiting, due bool     // it is in the cache's list of that name
}

func (c *Cache) peer(rank int) *peer {
	if rank >= len(c.peers) {
		c.peers = append(c.peers, make([]*peer, rank+1-len(c.peers))...)
	}
	if c.peers[rank] == nil {
		c.peers[rank], c.known = &peer{cache: c, rank: rank, written: 1}, c.known+1
	}
	return c.peers[rank]
}

type entry struct {
	state
	firstPages    [3]*series.Page // room for the list of a short record's pages, which saves a cache miss
	series.Record                 // It has no pages if the entry only tracks whether its frame has been read.
	header        header
}

// state is the part of an entry that starts as zeros. The fields that a parent needs come last, next to its record.
type state struct {
	ancestors [series.MaxOrder - 1]id // the steps before it in its series, the latest first
	parents   parentSet
	urgency   int // how many more generations of its descendants ask for an ack at once
	fruitless int // the searches of its bucket since an entry there last had parents
	epoch     int // in which it was retired
	period    id  // the distance back to the step before it

	byAge, inBucket links
	chains          [indexes]chain
	peer            *peer

	children   int // frames that name it, and have no ack yet
	touched    int // when it was last made or named, on the clock of type reuse
	queued     int // when it was last made the newest by age
	place      uint16
	connection uint64 // on which it was sent, if it was promised

	acked     bool // the peer has read its frame, or wrote it
	continued bool // a later entry is the next step of its series
	retired   bool

	releaseSent, releaseReceived bool
}

func newEntry() *entry {
	e := new(entry)
	e.Pages = e.firstPages[:0]
	return e
}

func (e *entry) id() id { return id(e.ID) }

// weight is the entry's cost in pages. The quota of entries is half that of pages, so it is at least two.
func (e *entry) weight() int { return weightOf(len(e.Pages)) }

const leastWeight = 2

func weightOf(pages int) int { return max(pages, leastWeight) }

// acknowledge lets go of a frame's parents, now that the frame has been read or dropped.
func (s *shared) acknowledge(e *entry) {
	if e.acked {
		return
	}
	if e.acked = true; e.urgency > 0 {
		e.peer.cache.awaited--
	}
	e.peer.unacked -= e.weight()
	s.dropParents(&e.parents)
	s.store.touch(e)
	s.store.index(e)
}

func (s *shared) dropParents(parents *parentSet) {
	for _, parent := range parents.all() {
		parent.children--
		s.settle(parent)
	}
	*parents = parentSet{}
}

// retire keeps later frames from naming an acknowledged entry.
func (s *shared) retire(e *entry) {
	s.store.withdraw(e)
	s.settle(e)
}

// settle sends an entry's release, and frees the entry, as soon as the protocol allows each.
func (s *shared) settle(e *entry) {
	if e.retired && e.children == 0 && !e.releaseSent {
		e.releaseSent = true
		e.peer.notify(release(e.id()), len(e.Pages))
	}
	if e.releaseSent && e.releaseReceived {
		s.store.free(e)
	}
}

// admit gives a new entry with room for some pages, or nil. It retires the oldest entries well before
// room runs out, since they become free only when the peer has answered.
func (s *shared) admit(p *peer, i id, pages int) *entry {
	store := &s.store
	e := store.take(p, i, pages)
	for store.oldest != nil && (store.crowded() || store.reuse.unlikely(store.oldest)) {
		s.retire(store.oldest)
	}
	if e == nil {
		for _, c := range s.caches {
			c.expediteAll()
		}
	}
	return e
}
