package local

import "github.com/skein-hpc/skein/internal/transport"

// queue is a first-in, first-out list of requests.
type queue struct {
	head, tail *request
}

func (q *queue) push(r *request) {
	r.next = nil
	if q.tail == nil {
		q.head = r
	} else {
		q.tail.next = r
	}
	q.tail = r
}

// remove takes out r, which follows prev.
func (q *queue) remove(prev, r *request) {
	if prev == nil {
		q.head = r.next
	} else {
		prev.next = r.next
	}
	if q.tail == r {
		q.tail = prev
	}
}

// backlog holds sends that wait for a receive. It has several queues, by the senders' low bits, so that a rank which
// receives from all others in turn does not search all their messages each time.
type backlog struct {
	queues   [16]queue
	arrivals uint64
}

func (b *backlog) from(source int) *queue { return &b.queues[uint(source)%uint(len(b.queues))] }

func (b *backlog) push(send *request) {
	b.arrivals++
	send.arrival = b.arrivals
	b.from(send.Source).push(send)
}

// find returns the earliest send that r accepts, or nil, with its queue and the request before it there.
func (b *backlog) find(r *request) (q *queue, prev, send *request) {
	if r.peer != transport.AnySource {
		q = b.from(r.peer)
		prev, send = q.firstFor(r)
		return q, prev, send
	}
	for i := range b.queues {
		if before, first := b.queues[i].firstFor(r); first != nil && (send == nil || first.arrival < send.arrival) {
			q, prev, send = &b.queues[i], before, first
		}
	}
	return q, prev, send
}

// firstFor returns the first send that r accepts, or nil, and the request before it.
func (q *queue) firstFor(r *request) (prev, send *request) {
	for send = q.head; send != nil && !r.accepts(send.Status); {
		prev, send = send, send.next
	}
	return prev, send
}
