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
	// spareCopies is the most buffers for eager sends that a mailbox keeps for
	// reuse.
	spareCopies = 64
)

// mailbox matches the messages for one rank of one communicator.
type mailbox struct {
	mu         sync.Mutex
	posted     queue // receives and probes that wait for a message
	unexpected queue // sends that wait for a receive

	idleCopies    memory.FreeList[request] // for eager sends; mu guards it
	idleTransfers memory.FreeList[transfer]
}

func (r *request) accepts(s transport.Status) bool {
	return (r.peer == s.Source || r.peer == transport.AnySource) && (r.tag == s.Tag || r.tag == transport.AnyTag)
}

// deliver matches a send with a posted receive, or queues it. It reports
// whether the send is complete already, in which case the mailbox has kept no
// reference to it.
func (m *mailbox) deliver(send *request, synchronous bool) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	var prev *request
	for r := m.posted.head; r != nil; {
		next := r.next
		if !r.accepts(send.status) {
			prev, r = r, next
			continue
		}
		m.posted.remove(prev, r)
		r.status = send.status
		switch r.kind {
		case receiving:
			m.join(r, send)
			return len(send.buf) <= eagerBytes
		case mprobing:
			r.probed = m.hold(send, synchronous)
			over := r.probed != send
			r.match()
			return over
		default: // A probe leaves the message for later receives.
			r.match()
			r = next
		}
	}
	held := m.hold(send, synchronous)
	m.unexpected.push(held)
	return held != send
}

// hold returns the request to queue until send is received: a copy if the send
// is eager, and otherwise send itself.
func (m *mailbox) hold(send *request, synchronous bool) *request {
	if synchronous || len(send.buf) > eagerBytes {
		return send
	}
	r := m.idleCopies.TakeUnlocked(func() *request { return &request{buffered: true} })
	r.buf = append(r.buf[:0], send.buf...)
	r.status, r.due, r.owner, r.peer = send.status, send.due, send.owner, send.peer
	return r
}

// post matches a receive or probe with a queued message. If there is none, it
// queues r if wait is set, and otherwise returns false.
func (m *mailbox) post(r *request, wait bool) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	var prev *request
	for send := m.unexpected.head; send != nil; prev, send = send, send.next {
		if !r.accepts(send.status) {
			continue
		}
		r.status = send.status
		if r.kind != probing {
			m.unexpected.remove(prev, send)
		}
		if r.kind == receiving {
			m.join(r, send)
		} else {
			r.probed = send
			r.match()
		}
		return true
	}
	if wait {
		m.posted.push(r)
	}
	return wait
}

// withdraw removes a request from q, if it is still there.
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

// join completes the match of a receive and a send. It copies a short message
// itself, and leaves a long one for the two ranks to copy as they wait.
func (m *mailbox) join(recv, send *request) {
	n := min(len(send.buf), len(recv.buf))
	if n < len(send.buf) {
		recv.err = &transport.TruncatedError{Source: send.status.Source, Tag: send.status.Tag, Bytes: len(send.buf), Room: n}
	}
	recv.due = send.due
	if len(send.buf) <= eagerBytes {
		copy(recv.buf, send.buf)
	} else {
		recv.copying = m.startTransfer(recv.buf[:n], send.buf[:n])
		send.copying = recv.copying
	}
	recv.match()
	if send.buffered {
		m.idleCopies.PutUnlocked(send)
	} else {
		send.match()
	}
}

// message is a send that Mprobe has taken.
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
