package history

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/coding/series"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

// A signal is noise in space that drifts slowly in time, so that only history shortens it by much.
type signal struct{ key, count int }

// From this key on, some of a signal's values are away for a few steps, so that its length changes.
const churning = 1 << 20

func (s signal) at(dst []float64, step int) []float64 {
	var source rand.PCG
	source.Seed(uint64(s.key), 1)
	dst = dst[:0]
	for range s.count {
		start, speed := float64(source.Uint64()>>11)*0x1p-53, float64(source.Uint64()>>11)*0x1p-53
		if s.key < churning || (source.Uint64()>>8+uint64(step))%512 >= 16 {
			dst = append(dst, 1+start+speed*1e-11*float64(step))
		}
	}
	return dst
}

// coders is what one goroutine needs to use a cache.
type coders struct {
	history series.Coder
	alone   segment.Coder
}

func (c *coders) write(l *Cache, dst []byte, values []float64, to Address, most int) ([]byte, Outcome) {
	c.alone.Begin(len(values), segment.Fast)
	c.history.Begin(memory.Bytes(values), 8, segment.Precision{})
	defer c.history.End()
	body, _, outcome := l.Write(dst[:0], most, to, &c.history, &c.alone)
	return body, outcome
}

func (c *coders) read(l *Cache, dst []float64, body []byte) error {
	defer c.history.End()
	return l.Read(memory.Bytes(dst), Envelope{}, body, &c.history, &c.alone, segment.LayoutOf(8, segment.Fast))
}

func onHeap(bytes int) []byte { return memory.Bytes(make([]uint64, bytes/8)) }

// world is caches on one goroutine, whose frames and batches arrive only when a test says.
type world struct {
	testing.TB
	coders
	ranks       []*rank
	batches     []posted
	values, got []float64
	connection  uint64 // that frames are sent on
	tally
}

// tally is bytes of values, and of what travelled for them.
type tally struct{ plain, wire int }

func (t tally) ratio() float64 { return float64(t.plain) / float64(t.wire) }

type posted struct {
	from, to int
	bytes    []byte
}

type rank struct {
	transport.Comm
	*world
	cache         *Cache
	number, limit int
	allocated     int
	inbox         []posted
	probed        bool
}

func newWorld(tb testing.TB, limits ...int) *world {
	tb.Helper()
	w := &world{TB: tb, ranks: make([]*rank, len(limits))}
	for number, limit := range limits {
		r := &rank{world: w, number: number, limit: limit}
		r.cache = New(r, 0, limit, func(bytes int) []byte {
			r.allocated += bytes
			return onHeap(bytes)
		})
		w.ranks[number] = r
	}
	return w
}

// connect has frames travel on a connection, as they do beneath MPI.
func (w *world) connect() {
	for _, r := range w.ranks {
		r.cache.credits = true
	}
	w.connection = 1
}

func (r *rank) Rank() int { return r.number }
func (r *rank) Size() int { return len(r.ranks) }

type finished struct{}

func (finished) Wait() (transport.Status, error)       { return transport.Status{}, nil }
func (finished) Test() (transport.Status, bool, error) { return transport.Status{}, true, nil }

func (r *rank) Isend(buf []byte, to, _ int) (transport.Request, error) {
	r.batches, r.wire = append(r.batches, posted{r.number, to, slices.Clone(buf)}), r.wire+len(buf)
	return finished{}, nil
}

func (r *rank) Mprobe(_, _ int, _ bool) (transport.Message, transport.Status, error) {
	if r.probed = true; len(r.inbox) == 0 {
		return nil, transport.Status{}, nil
	}
	next := &r.inbox[0]
	r.inbox = r.inbox[1:]
	return next, transport.Status{Source: next.from, Bytes: len(next.bytes)}, nil
}

func (p *posted) Recv(buf []byte) error {
	copy(buf, p.bytes)
	return nil
}

func (w *world) deliver(i int) {
	to := w.ranks[w.batches[i].to]
	to.inbox, w.batches = append(to.inbox, w.batches[i]), slices.Delete(w.batches, i, i+1)
}

func (w *world) deliverAll() {
	for len(w.batches) > 0 {
		w.deliver(0)
	}
}

// frame has no body if it does without history.
type frame struct {
	signal
	from, to, step int
	connection     uint64
	body           []byte
}

func (w *world) send(from, to int, s signal, step int) frame {
	return w.sendWithin(from, to, s, step, 8*s.count)
}

func (w *world) sendWithin(from, to int, s signal, step, most int) frame {
	w.values = s.at(w.values, step)
	l, f := w.ranks[from].cache, frame{signal: s, from: from, to: to, step: step, connection: w.connection}
	body, outcome := w.write(l, nil, w.values, Address{Peer: to, Total: 8 * len(w.values), Connection: w.connection}, most)
	if w.plain += 8 * s.count; outcome != Written {
		l.Poll()
		w.wire += 8 * s.count
		return f
	}
	if f.body, w.wire = body, w.wire+len(body); len(body) > most {
		w.Fatalf("a body has %d bytes, and may have %d", len(body), most)
	}
	return f
}

func (w *world) tryReceive(f frame) error {
	l := w.ranks[f.to].cache
	if f.body == nil {
		l.Poll()
		return nil
	}
	w.values = f.at(w.values, f.step)
	w.got = slices.Grow(w.got[:0], f.count)[:len(w.values)]
	if err := w.read(l, w.got, f.body); err != nil {
		return err
	}
	if !bytes.Equal(memory.Bytes(w.got), memory.Bytes(w.values)) {
		w.Fatalf("step %d of %v from rank %d to %d has wrong values", f.step, f.signal, f.from, f.to)
	}
	return nil
}

func (w *world) receive(f frame) {
	if err := w.tryReceive(f); err != nil {
		w.Fatalf("step %d of %v from rank %d to %d: %v", f.step, f.signal, f.from, f.to, err)
	}
}

// pass sends a frame and receives it, and delays no batch.
func (w *world) pass(from, to int, s signal, step int) {
	w.receive(w.send(from, to, s, step))
	w.deliverAll()
}

// wantRatio runs some steps, and judges the second half.
func (w *world) wantRatio(least float64, steps int, step func(int)) {
	w.Helper()
	for i := range steps {
		if i == steps/2 {
			w.tally = tally{}
		}
		step(i)
	}
	if w.audit(); !(w.ratio() >= least) {
		w.Errorf("the ratio is %.2f, and should be at least %g", w.ratio(), least)
	}
}

func (w *world) audit() {
	for _, r := range w.ranks {
		if err := r.audit(); err != nil {
			w.Fatalf("rank %d: %v", r.number, err)
		}
	}
}

func (x *index) all() (entries []*entry) {
	for _, e := range x.slots {
		for ; e != nil; e = e.chains[x.which].next {
			entries = append(entries, e)
		}
	}
	return entries
}

// audit counts afresh all that a cache keeps count of.
func (r *rank) audit() error {
	l, s := r.cache, &r.cache.store
	if r.allocated > l.Memory() || l.Memory() > r.limit || l.mail.err != nil {
		return fmt.Errorf("it allocated %d bytes and counts %d, of %d; its mail has the error %w", r.allocated, l.Memory(), r.limit, l.mail.err)
	}
	var pages, awaited, aged, leaving int
	owners, children, unread := map[*series.Page]int{}, map[*entry]int{}, map[*peer]int{}
	for _, e := range s.names.all() {
		for _, page := range e.Pages {
			owners[page]++
		}
		for _, parent := range e.parents.all() {
			children[parent]++
		}
		switch pages += len(e.Pages); {
		case !e.acked:
			unread[e.peer], awaited = unread[e.peer]+e.weight(), awaited+min(e.urgency, 1)
		case !e.retired:
			aged++
		}
		if e.retired && e.epoch >= s.epoch-1 {
			leaving += len(e.Pages)
		}
	}
	reserved := 0
	for _, p := range l.peers {
		if p != nil {
			reserved += p.credit.reserved
		}
	}
	if reserved != s.pages.reserved || reserved > len(s.idlePages) || s.pages.left() < 0 || s.entries.left() < 0 {
		return fmt.Errorf("its peers have %d pages of credit and %d are idle, but its quotas are %+v and %+v", reserved, len(s.idlePages), s.pages, s.entries)
	}
	for _, page := range s.idlePages {
		owners[page]++
	}
	for e := s.oldest; e != nil; e = e.byAge.newer {
		aged--
	}
	got := [...]int{s.names.count, s.names.count + len(s.idleEntries), pages, pages + len(s.idlePages), len(owners), leaving, awaited, aged}
	want := [...]int{s.entries.used, s.entries.made, s.pages.used, s.pages.made, s.pages.made, s.pages.leaving[0] + s.pages.leaving[1], l.awaited, 0}
	if got != want {
		return fmt.Errorf("it has %v, and counts %v", got, want)
	}
	for _, e := range s.names.all() {
		if e.children != children[e] || e.peer.unacked != unread[e.peer] || e.releaseSent && e.children > 0 || e.releaseSent && e.releaseReceived {
			return fmt.Errorf("entry %d has %d children and its peer %d unread, but it is %+v of %+v", e.ID, children[e], unread[e.peer], *e, *e.peer)
		}
		delete(children, e)
	}
	if len(children) > 0 {
		return fmt.Errorf("%d parents have been freed", len(children))
	}
	return nil
}

// wind retires all that can be, lets the notices run their course, and gives the entries that are left.
func (w *world) wind() (left int) {
	for range 4 {
		for _, r := range w.ranks {
			l := r.cache
			for l.receiveAll(); l.store.oldest != nil; {
				l.retire(l.store.oldest)
			}
			l.expediteAll()
			l.flush()
		}
		w.deliverAll()
	}
	w.audit()
	for _, r := range w.ranks {
		s := &r.cache.store
		if left += s.names.count; s.names.count == 0 && s.contents.count+s.buckets.count > 0 {
			w.Errorf("rank %d has no entries, but %d contents and %d buckets", r.number, s.contents.count, s.buckets.count)
		}
	}
	return left
}
