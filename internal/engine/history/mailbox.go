package history

import (
	"slices"
	"sync"

	"github.com/skein-hpc/skein/internal/coding/series"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/plain"
)

const (
	letterBytes = 1 << 10
	// Where nothing is awaited, the mailbox is looked into at every so many frames, or
	// when they would fill this share of the pages.
	pollGap, pollShare = 8, 64
	// Frames without history are counted so many at a time.
	attendGap = 32
	// No notice waits for longer than so many frames for each peer.
	longestWait = 128
)

// mailbox carries the notices that travel alone. MPI may call back into the engine from any of
// its functions, so nothing waits for this lock, and the ledger's is not held across those.
type mailbox struct {
	sync.Mutex
	world transport.Comm
	tag   int
	err   error // after which it is left alone

	receive    transport.Request
	in         []byte
	sends      []letter
	idle       [][]byte
	unreceived int64 // letters sent, less those received
}

type letter struct {
	transport.Request
	bytes []byte
}

// Attend is for every frame that is made or read without history. A peer that has run out of room
// sends only those, and gets its room back only when this rank answers.
func (l *Ledger) Attend() {
	if l.bypassed.Add(1)%attendGap == 0 {
		l.collect(attendGap, 0, false)
		l.post()
	}
}

// collect counts some frames, and hears the notices that have come if any are likely to matter.
func (l *Ledger) collect(frames, bytes int, writing bool) {
	l.mu.Lock()
	if l.uses += frames; l.uses >= longestWait*len(l.peers) {
		l.uses = 0
		l.hurryAll()
	}
	pages := l.store.pages.most
	l.passed += max(series.PagesFor(bytes), frames*(pages/pollShare/pollGap+1))
	look := (writing && l.awaited > 0 || l.passed > pages/pollShare) && len(l.peers) > 0 && !l.closed
	if look {
		l.passed = 0
	}
	l.mu.Unlock()
	if look && l.mail.TryLock() {
		l.receiveAll()
		l.mail.Unlock()
	}
}

func (l *Ledger) receiveAll() {
	m := &l.mail
	for m.err == nil {
		if m.receive == nil {
			m.in = slices.Grow(m.in[:0], letterBytes)[:letterBytes]
			m.receive, m.err = m.world.Irecv(m.in, transport.AnySource, m.tag)
			continue
		}
		status, arrived, err := m.receive.Test()
		if m.err = err; !arrived || err != nil {
			return
		}
		m.receive, m.unreceived = nil, m.unreceived-1
		l.mu.Lock()
		p := l.peer(status.Source)
		if m.err = l.hear(p, m.in[:status.Bytes]); slices.ContainsFunc(p.notices, notice.isDone) {
			l.hurry(p) // It could not wait for a frame, so it may not be getting any.
		}
		l.mu.Unlock()
	}
}

// post sends the notices that cannot wait.
func (l *Ledger) post() {
	m := &l.mail
	if !m.TryLock() {
		return
	}
	defer m.Unlock()
	for m.err == nil {
		to, bytes := l.nextLetter()
		if to == nil {
			return
		}
		m.reap(false)
		r, err := m.world.Isend(bytes, to.rank, m.tag)
		if m.err = err; err == nil {
			m.sends, m.unreceived = append(m.sends, letter{r, bytes}), m.unreceived+1
		}
	}
}

func (l *Ledger) nextLetter() (to *peer, bytes []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for m := &l.mail; len(l.due) > 0 && !l.closed; l.due = l.due[:len(l.due)-1] {
		if to = l.due[len(l.due)-1]; len(to.notices) > 0 {
			if last := len(m.idle) - 1; last >= 0 {
				bytes, m.idle = m.idle[last][:0], m.idle[:last]
			}
			return to, to.appendNotices(bytes, letterBytes)
		}
		to.due = false
	}
	return nil, nil
}

// reap lets go of the oldest sends, as far as they are done, or waits for all.
func (m *mailbox) reap(wait bool) {
	for len(m.sends) > 0 && m.err == nil {
		sent := wait
		if wait {
			_, m.err = m.sends[0].Wait()
		} else {
			_, sent, m.err = m.sends[0].Test()
		}
		if !sent {
			return
		}
		m.idle, m.sends = append(m.idle, m.sends[0].bytes), slices.Delete(m.sends, 0, 1)
	}
}

// Close is collective, and leaves no notice on its way. Frames can still be read afterwards.
func (l *Ledger) Close() error {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	m := &l.mail
	m.Lock()
	defer m.Unlock()
	world, sum := plain.New(m.world), plain.Reduction{Width: 8, Combiner: plain.Builtin(transport.Int64, transport.Sum)}
	for all := []int64{1}; all[0] != 0 && m.err == nil; {
		if l.receiveAll(); m.err == nil {
			all[0] = m.unreceived
			m.err = world.Allreduce(memory.Bytes(all), memory.Bytes(all), sum)
		}
	}
	if m.reap(true); m.err == nil { // One more letter ends the receive.
		m.err = m.world.Send(nil, l.rank, m.tag)
	}
	if m.err == nil {
		_, m.err = m.receive.Wait()
	}
	return m.err
}
