package local

import (
	"sync"

	"github.com/skein-hpc/skein/internal/transport"
)

const (
	// Sends up to this length are copied, and return at once.
	eagerBytes = 4 << 10
	// In checking mode the limit is under the least of those that MPIs have.
	checkedEagerBytes = 900
	// A mailbox keeps at most this many copies for reuse.
	spareCopies = 64
)

// mailbox matches the messages for one rank of one communicator.
type mailbox struct {
	mu        sync.Mutex
	waiting   queue // receives, probes and claims
	arrived   queue // sends
	spare     *request
	spares    int
	transfers transferPool
}

func (r *request) accepts(s transport.Status) bool {
	return (r.peer == s.Source || r.peer == transport.AnySource) && (r.tag == s.Tag || r.tag == transport.AnyTag)
}

// deliver offers a send. It reports whether the send is over already, in which
// case the mailbox has kept no reference to it.
func (m *mailbox) deliver(send *request, synchronous bool) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	var prev *request
	for r := m.waiting.head; r != nil; {
		next := r.next
		if !r.accepts(send.status) {
			prev, r = r, next
			continue
		}
		m.waiting.remove(prev, r)
		r.status = send.status
		switch r.kind {
		case receiving:
			m.join(r, send)
			return len(send.buf) <= eagerBytes
		case claiming:
			r.claimed = m.hold(send, synchronous)
			over := r.claimed != send
			r.match()
			return over
		default: // A probe leaves the message to those behind it.
			r.match()
			r = next
		}
	}
	held := m.hold(send, synchronous)
	m.arrived.push(held)
	return held != send
}

// hold gives what stands for a send until it is received: a copy, if it is small.
func (m *mailbox) hold(send *request, synchronous bool) *request {
	if synchronous || len(send.buf) > eagerBytes {
		return send
	}
	r := m.spare
	if r == nil {
		r = &request{buffered: true}
	} else {
		m.spare = r.next
		m.spares--
	}
	r.buf = append(r.buf[:0], send.buf...)
	r.status, r.due, r.owner, r.peer = send.status, send.due, send.owner, send.peer
	return r
}

// post offers a receive, probe or claim. If no message is there for it, it is
// queued, or without wait left out, which post reports as false.
func (m *mailbox) post(r *request, wait bool) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	var prev *request
	for send := m.arrived.head; send != nil; prev, send = send, send.next {
		if !r.accepts(send.status) {
			continue
		}
		r.status = send.status
		if r.kind != probing {
			m.arrived.remove(prev, send)
		}
		if r.kind == receiving {
			m.join(r, send)
		} else {
			r.claimed = send
			r.match()
		}
		return true
	}
	if wait {
		m.waiting.push(r)
	}
	return wait
}

// withdraw takes a request out of one of the queues, if it still stands there.
func (m *mailbox) withdraw(q *queue, posted *request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var prev *request
	for r := q.head; r != nil; prev, r = r, r.next {
		if r == posted {
			q.remove(prev, r)
			return
		}
	}
}

// join moves a message into a receive, or leaves that to their owners if it is large.
func (m *mailbox) join(recv, send *request) {
	n := min(len(send.buf), len(recv.buf))
	if n < len(send.buf) {
		recv.err = &transport.TruncatedError{Source: send.status.Source, Tag: send.status.Tag, Bytes: len(send.buf), Room: n}
	}
	recv.due = send.due
	if len(send.buf) <= eagerBytes {
		copy(recv.buf, send.buf)
	} else {
		recv.copying = m.transfers.start(recv.buf[:n], send.buf[:n])
		send.copying = recv.copying
	}
	recv.match()
	switch {
	case !send.buffered:
		send.match()
	case m.spares < spareCopies:
		send.next, m.spare = m.spare, send
		m.spares++
	}
}

// message is a send that has been claimed.
type message request

// Recv implements [transport.Message].
func (msg *message) Recv(buf []byte) error {
	send := (*request)(msg)
	c := &send.owner.ends[send.peer]
	r := c.newRequest(receiving, buf, send.status.Source, send.status.Tag)
	c.box.mu.Lock()
	c.box.join(r, send)
	c.box.mu.Unlock()
	_, err := r.Wait()
	return err
}
