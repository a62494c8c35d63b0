package local

import (
	"sync"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

const (
	// Sends of up to eagerBytes are copied, and return at once.
	eagerBytes = 4 << 10
	// checkedEagerBytes is the limit in checking mode. It is below the eager limit
	// of every MPI.
	checkedEagerBytes = 900
	// spareBytes is the most memory that a mailbox keeps for the copies of later eager sends.
	spareBytes = 512 << 10
)

// mailbox matches the messages for one rank of one communicator.
type mailbox struct {
	inlet inlet
	owner *Comm

	mu         sync.Mutex
	posted     queue   // receives and probes that wait for a message
	unexpected backlog // sends that wait for a receive

	idleCopies    memory.FreeList[request] // for eager sends; mu guards it
	idleBytes     int                      // the memory of idleCopies
	idleTransfers memory.FreeList[transfer]
}

func (r *request) accepts(s transport.Status) bool {
	return (r.peer == s.Source || r.peer == transport.AnySource) && (r.tag == s.Tag || r.tag == transport.AnyTag)
}

// deliver matches a message with a posted receive, or queues it. send is nil for an eager message, which is copied.
func (m *mailbox) deliver(e *envelope, buf []byte, send *request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.admit()
	m.arrive(e, buf, send)
}

// arrive is deliver for a caller that holds the lock.
func (m *mailbox) arrive(e *envelope, buf []byte, send *request) {
	var prev *request
	for r := m.posted.head; r != nil; {
		next := r.next
		if !r.accepts(e.Status) {
			prev, r = r, next
			continue
		}
		m.posted.remove(prev, r)
		r.Status = e.Status
		switch r.kind {
		case receiving:
			m.join(r, e, buf, send)
			return
		case mprobing:
			r.probed = m.hold(e, buf, send)
			r.match()
			return
		default: // A probe leaves the message for later receives.
			r.match()
			r = next
		}
	}
	m.unexpected.push(m.hold(e, buf, send))
}

// hold returns the request to queue until a message is received: send, or a copy if the message is eager.
func (m *mailbox) hold(e *envelope, buf []byte, send *request) *request {
	if send != nil {
		return send
	}
	r := m.idleCopies.TakeUnlocked(m.newCopy)
	m.idleBytes -= r.footprint()
	r.buf, r.envelope = append(r.buf[:0], buf...), *e
	return r
}

func (m *mailbox) newCopy() *request {
	r := &request{buffered: true, owner: m.owner, peer: m.owner.rank}
	r.buf = memory.Bytes(r.operand[:])
	m.idleBytes += r.footprint()
	return r
}

// footprint is about the memory of an eager message's copy.
func (r *request) footprint() int { return memory.SizeOf[request]() + cap(r.buf) }

// post matches a receive or probe with a queued message. If there is none, it
// queues r if wait is set, and otherwise returns false.
func (m *mailbox) post(r *request, wait bool) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !wait {
		m.admit()
	}
	q, prev, send := m.unexpected.find(r)
	if send == nil {
		if wait {
			m.posted.push(r)
		}
		return wait
	}
	r.Status = send.Status
	if r.kind != probing {
		q.remove(prev, send)
	}
	if r.kind == receiving {
		m.join(r, &send.envelope, send.buf, send)
	} else {
		r.probed = send
		r.match()
	}
	return true
}

// withdraw removes a request from q, if it is still there.
func (m *mailbox) withdraw(q *queue, posted *request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.admit()
	var prev *request
	for r := q.head; r != nil; prev, r = r, r.next {
		if r == posted {
			q.remove(prev, r)
			return
		}
	}
}

// join completes the match of a receive and a send. It copies a short message
// itself, and leaves a long one for the two ranks to copy as they wait.
func (m *mailbox) join(recv *request, e *envelope, buf []byte, send *request) {
	n := min(len(buf), len(recv.buf))
	if n < len(buf) {
		recv.err = &transport.TruncatedError{Source: e.Source, Tag: e.Tag, Bytes: len(buf), Room: n}
	}
	recv.due = e.due
	if len(buf) <= eagerBytes {
		copy(recv.buf, buf)
	} else {
		recv.copying = m.startTransfer(recv.buf[:n], buf[:n])
		send.copying = recv.copying
	}
	recv.match()
	switch {
	case send == nil:
	case !send.buffered:
		send.match()
	case m.idleBytes < spareBytes:
		m.idleBytes += send.footprint()
		m.idleCopies.PutUnlocked(send)
	}
}

// message is a send that Mprobe has taken.
type message request

// Recv implements [transport.Message].
func (msg *message) Recv(buf []byte) error {
	send := (*request)(msg)
	c := &send.owner.ends[send.peer]
	r := c.newRequest(receiving, buf, send.Source, send.Tag)
	c.box.mu.Lock()
	c.box.join(r, &send.envelope, send.buf, send)
	c.box.mu.Unlock()
	_, err := r.Wait()
	return err
}
