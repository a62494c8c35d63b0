// Package ledger keeps the history that a rank shares with each of its peers, and knows what a peer
// is sure to hold, although frames may be read in any order, or never.
//
// Both ends keep a frame's values as an entry. Two notices govern it:
//
//   - Held: the reader has read the frame, and keeps the entry. Only then may its writer name it.
//   - Done: this end will not name the entry again, and all its frames that did have been read.
//
// Either end may say Done first, and the other answers. An end frees an entry when it has both said
// and heard that. Notices ride on frames that go the other way, or travel alone if they cannot wait.
// So a frame that is never read ties up its entry and those that it names, and harms nothing else.
package ledger

import (
	"sync"

	"github.com/skein-hpc/skein/internal/coding/history"
	"github.com/skein-hpc/skein/internal/transport"
)

// Ledger is one rank's. Any number of goroutines may use it.
type Ledger struct {
	rank int
	mail mailbox

	mu      sync.Mutex
	closed  bool
	store   store
	peers   map[int]*peer
	due     []*peer // whose notices cannot wait
	awaited int     // entries that are urgent and not confirmed
	uses    int

	earlier, usable []*history.Record // scratch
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
	written id // the last

	notices []notice
	tiedUp  int // pages that wait on the notices
	due     bool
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
	history.Record // without pages if only its fate matters
	peer           *peer
	place          uint16

	confirmed   bool // the peer has read its frame, or wrote it
	urgency     int  // for so many more generations, its line is to be confirmed at once
	parents     [history.MaxParents]*entry
	children    int // unconfirmed frames that name it
	retired     bool
	said, heard bool // Done

	onShelf, byAge links
}

func (e *entry) id() id { return id(e.ID) }

// confirm lets go of the entries that a frame named, now that it has been read or dropped.
func (l *Ledger) confirm(e *entry) {
	if e.confirmed {
		return
	}
	if e.confirmed = true; e.urgency > 0 {
		l.awaited--
	}
	for i, parent := range e.parents {
		if parent != nil {
			e.parents[i], parent.children = nil, parent.children-1
			l.settle(parent)
		}
	}
	l.store.touch(e)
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
	e := l.store.take(p, i, history.PagesFor(bytes))
	for l.store.crowded() && l.store.oldest != nil {
		l.retire(l.store.oldest)
	}
	if e == nil {
		for _, p := range l.peers {
			l.hurry(p)
		}
	}
	return e
}
