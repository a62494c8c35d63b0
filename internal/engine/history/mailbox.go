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
	// batchBytes is the longest message of notices.
	batchBytes = 1 << 10
	// While no ack is urgent, the mailbox is checked at every pollGap frames, or sooner if the
	// frames would fill one page in pollShare.
	pollGap, pollShare = 8, 64
	// Frames without history are counted in groups of this size.
	bypassGroup = 32
	// A notice waits for at most this many frames for each peer that the rank has.
	longestWait = 128
)

// mailbox carries, as MPI messages, the notices that travel alone. MPI may call back into the engine
// from any of its functions. So nothing waits for the mailbox's lock, and the cache's is not held in MPI.
type mailbox struct {
	sync.Mutex
	world transport.Comm
	tag   int
	err   error // After an error the mailbox is not used again.

	in         []byte
	sends      []batch
	idle       [][]byte
	unreceived int64 // batches sent, less those received
}

// batch is a message of notices that is being sent.
type batch struct {
	transport.Request
	bytes []byte
}

// Poll is called for every frame that is made or read without history. A peer that has run out of
// room sends only such frames, and gets its room back only when this rank answers its notices.
func (c *Cache) Poll() {
	if c.bypassed.Add(1)%bypassGroup == 0 {
		c.tick(bypassGroup, 0, false)
		c.flush()
	}
}

// tick counts frames, and reads the mailbox if what it holds is likely to matter.
func (c *Cache) tick(frames, bytes int, writing bool) {
	c.mu.Lock()
	if c.uses += frames; c.uses >= longestWait*c.known {
		c.uses = 0
		c.expediteAll()
	}
	pages := c.store.pages.most
	c.passed += max(series.PagesFor(bytes), frames*(pages/pollShare/pollGap+1))
	look := (writing && c.awaited > 0 || c.passed > pages/pollShare) && c.known > 0 && !c.closed
	if look {
		c.passed = 0
	}
	c.mu.Unlock()
	if look && c.mail != nil && c.mail.TryLock() {
		c.receiveAll()
		c.mail.Unlock()
	}
}

// receiveAll probes, because MPICH 5.0 over UCX can lose a message to a receive from any source.
func (c *Cache) receiveAll() {
	m := c.mail
	// A probe that finds nothing goes on to take in what has arrived, so only a second miss shows that the mailbox is empty.
	for misses := 0; misses < 2 && m.err == nil; {
		message, status, err := m.world.Mprobe(transport.AnySource, m.tag, false)
		if m.err = err; message == nil {
			misses++
			continue
		}
		m.in, m.unreceived = slices.Grow(m.in[:0], batchBytes)[:status.Bytes], m.unreceived-1
		if m.err = message.Recv(m.in); m.err == nil {
			m.err = c.ReadNotices(status.Source, m.in)
		}
	}
}

// flush sends the notices that cannot wait.
func (c *Cache) flush() {
	m := c.mail
	if m == nil || !m.TryLock() {
		return
	}
	defer m.Unlock()
	for m.err == nil {
		to, bytes := c.nextBatch()
		if to == nil {
			return
		}
		m.reap(false)
		r, err := m.world.Isend(bytes, to.rank, m.tag)
		if m.err = err; err == nil {
			m.sends, m.unreceived = append(m.sends, batch{r, bytes}), m.unreceived+1
		}
	}
}

func (c *Cache) nextBatch() (to *peer, bytes []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if to = c.nextDue(); to == nil {
		return nil, nil
	}
	if m, last := c.mail, len(c.mail.idle)-1; last >= 0 {
		bytes, m.idle = m.idle[last][:0], m.idle[:last]
	}
	return to, to.appendBatch(bytes, batchBytes)
}

// reap takes back the buffers of the oldest sends that have ended. With wait, it waits for them all.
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

// Close is for a cache from [New]. It is collective, and leaves no notice on its way. Frames can
// still be read afterwards.
func (c *Cache) Close() error {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	m := c.mail
	m.Lock()
	defer m.Unlock()
	world, sum := plain.New(m.world), plain.Reduction{Width: 8, Combiner: plain.Builtin(transport.Int64, transport.Sum)}
	for all := []int64{1}; all[0] != 0 && m.err == nil; {
		if c.receiveAll(); m.err == nil {
			all[0] = m.unreceived
			m.err = world.Allreduce(memory.Bytes(all), memory.Bytes(all), sum)
		}
	}
	m.reap(true)
	return m.err
}
