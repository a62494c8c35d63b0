// Package history keeps the history that a rank shares with each of its peers, and knows what a peer
// is sure to hold, although frames may be read in any order, or never.
//
// Both ends keep a frame's values as an entry. Two notices govern it:
//
//   - Held: the reader has read the frame, and keeps the entry. Only then may its writer name it.
//   - Done: this end will not name the entry again, and all its frames that did have been read.
//
// Either end may say Done first, and the other answers. An end frees an entry when it has both said
// and heard that. Notices ride on frames that go the other way, or travel alone if they cannot wait.
// So a frame that is never read ties up its entry and those that it names, and a peer that neither
// sends nor gets frames any more ties up what it shares. That takes room from history, and no more.
package history

import (
	"sync"
	"sync/atomic"

	"github.com/skein-hpc/skein/internal/coding/series"
	"github.com/skein-hpc/skein/internal/transport"
)

// Ledger is one rank's. Any number of goroutines may use it.
type Ledger struct {
	rank     int
	mail     mailbox
	bypassed atomic.Uint32 // frames without history

	mu      sync.Mutex
	closed  bool
	store   store
	peers   map[int]*peer
	waiting []*peer // whose notices may be waiting for a frame
	due     []*peer // whose notices cannot wait
	awaited int     // entries that are urgent and not confirmed
	uses    int     // frames since the waiting notices were last sent
	passed  int     // what they have counted for, in pages, since the mailbox was last looked into

	earlier, usable []*series.Record // scratch
}

// New keeps at most limit bytes, and takes none until it is used. It gets them from allocate, and
// never gives them back. It sends its notices on one tag of the world.
func New(world transport.Comm, tag, limit int, allocate func(bytes int) []byte) *Ledger {
	return &Ledger{rank: world.Rank(), mail: mailbox{world: world, tag: tag}, store: newStore(limit, allocate), peers: map[int]*peer{}}
}

// Memory is the bytes that it has taken.
func (l *Ledger) Memory() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.store.memory()
}

// An id is twice the number of an entry among those that its writer sent to that peer, plus one if
// the writer is the rank that speaks of it.
type id uint64

func (i id) own() bool { return i&1 != 0 }

// heard is the id by which this rank knows what a peer spoke of.
func (i id) heard() id { return i ^ 1 }

type peer struct {
	rank    int
	written id  // the last
	unread  int // the weight of the entries that it has not confirmed

	notices      []notice
	tiedUp       int // pages that wait on the notices
	waiting, due bool
}

func (l *Ledger) peer(rank int) *peer {
	p := l.peers[rank]
	if p == nil {
		p = &peer{rank: rank, written: 1}
		l.peers[rank] = p
	}
	return p
}

type entry struct {
	series.Record // without pages if only its fate matters
	peer          *peer
	place         uint16

	confirmed   bool // the peer has read its frame, or wrote it
	urgency     int  // for so many more generations, its line is to be confirmed at once
	parents     family
	children    int // unconfirmed frames that name it
	touched     int // when it was last made or named, by the horizon
	retired     bool
	epoch       int  // in which it was
	said, heard bool // Done

	onShelf, byAge links
}

func (e *entry) id() id { return id(e.ID) }

// weight is the pages that an entry has, or that there are for each entry if those are more.
func (e *entry) weight() int { return max(len(e.Pages), 2) }

// confirm lets go of the entries that a frame named, now that it has been read or dropped.
func (l *Ledger) confirm(e *entry) {
	if e.confirmed {
		return
	}
	if e.confirmed = true; e.urgency > 0 {
		l.awaited--
	}
	e.peer.unread -= e.weight()
	l.release(&e.parents)
	l.store.touch(e)
	l.store.index(e)
}

func (l *Ledger) release(parents *family) {
	for _, parent := range parents.all() {
		parent.children--
		l.settle(parent)
	}
	*parents = family{}
}

// retire ends the naming of a confirmed entry.
func (l *Ledger) retire(e *entry) {
	l.store.withdraw(e)
	l.settle(e)
}

// settle says Done, and frees the entry, as soon as each is right.
func (l *Ledger) settle(e *entry) {
	if e.retired && e.children == 0 && !e.said {
		e.said = true
		l.tell(e.peer, done(e.id()), len(e.Pages))
	}
	if e.said && e.heard {
		l.store.free(e)
	}
}

// admit gives an entry with room for some bytes, or nil. It retires the oldest well before room runs out,
// since they are free only when the peer has answered.
func (l *Ledger) admit(p *peer, i id, bytes int) *entry {
	pages := series.PagesFor(bytes)
	if !l.store.holds(pages) {
		return nil
	}
	e := l.store.take(p, i, pages)
	for s := &l.store; s.oldest != nil && (s.crowded() || s.horizon.beyond(s.oldest)); {
		l.retire(l.store.oldest)
	}
	if e == nil {
		l.hurryAll()
	}
	return e
}
