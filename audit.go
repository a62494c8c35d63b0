package skein

import (
	"fmt"
	"hash/fnv"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

// audit is what checking mode knows of one rank's messages and requests. Each message is
// followed by a note of its type, on a communicator of the audit's own, so the message itself
// travels as it always does. A nil audit, and a nil commAudit, do nothing.
type audit struct {
	notes     transport.Comm
	notesSent atomic.Int64
	settle    func(notes transport.Comm, own []account) error

	mu       sync.Mutex
	noted    sync.Cond // a note to this rank itself, which MPICH would not send without waiting
	flows    map[flowKey]*flow
	void     []uint64 // communicators whose messages cannot be counted any more
	started  map[*atomic.Bool]started
	incoming [1]note
}

const (
	noteTag = iota
	accountTag
)

type note struct {
	comm, tag uint64
	element   typeID
}

// flowKey names messages that arrive in the order sent. The ranks are the job's.
type flowKey struct {
	comm          uint64
	from, to, tag int
}

// flow is one end's record of such messages.
type flow struct {
	balance int      // those sent, less those received
	last    typeID   // sent
	noted   []typeID // the notes that have come ahead of their receives

	// Receives that overlap may finish in any order, so their types are compared as a whole.
	surplus map[typeID]int // sent as a type, less received as it
	asBytes int            // received as bytes, which suit any type
}

// started is a call that the program has yet to wait for.
type started struct {
	name      string
	peer, tag int // peer is NoRank if the call has no single one
}

func (s started) String() string {
	if s.peer == NoRank {
		return s.name
	}
	peer, tag := fmt.Sprint("rank ", s.peer), fmt.Sprint("tag ", s.tag)
	if s.peer == AnySource {
		peer = "any rank"
	}
	if s.tag == AnyTag {
		tag = "any tag"
	}
	return fmt.Sprintf("%s (%s, %s)", s.name, peer, tag)
}

// newAudit is nil unless on. At the rank's end, settle is given its accounts.
func newAudit(on bool, settle func(transport.Comm, []account) error) *audit {
	if !on {
		return nil
	}
	a := &audit{settle: settle, flows: map[flowKey]*flow{}, started: map[*atomic.Bool]started{}}
	a.noted.L = &a.mu
	return a
}

// open is collective, and gives the audit of the job's first communicator.
func (a *audit) open(world transport.Comm) (_ *commAudit, err error) {
	if a == nil {
		return nil, nil
	}
	a.notes, err = world.Split(0, world.Rank())
	return &commAudit{audit: a}, err
}

func (a *audit) traffic() Traffic {
	if a == nil {
		return Traffic{}
	}
	n := a.notesSent.Load()
	return Traffic{n, n * int64(memory.SizeOf[note]())}
}

// begin records a call until finish. It is not forgotten while attended is true.
func (a *audit) begin(attended *atomic.Bool, call started) {
	if a != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		attended.Store(false)
		a.started[attended] = call
	}
}

func (a *audit) attend(attended *atomic.Bool, now bool) {
	if a != nil {
		attended.Store(now)
	}
}

func (a *audit) finish(attended *atomic.Bool) {
	if a != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.started, attended)
	}
}

// forgotten fails if a rank that returns has started a call that nobody waits for.
func (a *audit) forgotten() error {
	if a == nil {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	var calls []string
	for attended, call := range a.started {
		if !attended.Load() {
			calls = append(calls, call.String())
		}
	}
	switch len(calls) {
	case 0:
		return nil
	case 1:
		return fmt.Errorf("it returned, and never waited for its %s", calls[0])
	}
	return fmt.Errorf("it returned, and never waited for its %s and %d more", slices.Min(calls), len(calls)-1)
}

// close is collective, and follows the rank's last call.
func (a *audit) close() error {
	if a == nil {
		return nil
	}
	var own []account
	for key, f := range a.flows {
		if err := f.compare(key); err != nil && !slices.Contains(a.void, key.comm) {
			return err
		}
		if f.balance != 0 {
			own = append(own, account{flowKey: key, balance: f.balance, element: f.last})
		}
	}
	for _, comm := range a.void {
		own = append(own, account{flowKey: flowKey{comm: comm}, void: true})
	}
	return a.settle(a.notes, own)
}

// flow needs the lock.
func (a *audit) flow(key flowKey) *flow {
	f := a.flows[key]
	if f == nil {
		f = new(flow)
		a.flows[key] = f
	}
	return f
}

// nextNote gives the type of a flow's next message, which has been sent. It needs the lock.
func (a *audit) nextNote(key flowKey) (typeID, error) {
	f := a.flow(key)
	for len(f.noted) == 0 {
		if key.from == key.to {
			a.noted.Wait()
			continue
		}
		if _, err := a.notes.Recv(memory.Bytes(a.incoming[:]), key.from, noteTag); err != nil {
			return typeID{}, err
		}
		n := a.incoming[0]
		other := a.flow(flowKey{n.comm, key.from, key.to, int(n.tag)})
		other.noted = append(other.noted, n.element)
	}
	next := f.noted[0]
	if len(f.noted) == 1 {
		f.noted = f.noted[:0]
	} else {
		f.noted = f.noted[1:]
	}
	return next, nil
}

func (f *flow) pair(sent, received typeID) {
	if received == bytesID {
		f.asBytes++
	}
	if f.surplus == nil {
		f.surplus = map[typeID]int{}
	}
	f.surplus[sent]++
	f.surplus[received]--
}

// compare fails unless the types that were paired since its last call can be made to agree.
func (f *flow) compare(key flowKey) error {
	var sent, received typeID
	unmet := -f.asBytes
	for id, n := range f.surplus {
		switch {
		case id == bytesID:
		case n > 0:
			sent, unmet = id, unmet+n
		case n < 0:
			received = id
		}
	}
	clear(f.surplus)
	if f.asBytes = 0; unmet <= 0 {
		return nil
	}
	return fmt.Errorf("rank %d sent %v with tag %d, and rank %d received it as %v", key.from, sent, key.tag, key.to, received)
}

// commAudit is one communicator's part of an audit.
type commAudit struct {
	*audit
	id      uint64 // the same on all its ranks
	members []int  // in the job's numbering; nil if that is its own
	splits  uint64

	sending  sync.Mutex // keeps notes in the order of their messages
	outgoing [1]note

	expected []pattern // the receives that are under way; guarded by the audit's lock
}

type pattern struct{ from, tag int }

func (c *commAudit) countSplit() {
	if c != nil {
		c.splits++
	}
}

// part is collective on a communicator that has just been made from c's.
func (c *commAudit) part(comm *Comm, color int, sameRanks bool) (*commAudit, error) {
	if c == nil {
		return nil, nil
	}
	id := fnv.New64a()
	id.Write(memory.Bytes([]uint64{c.id, c.splits, uint64(color)}))
	part := &commAudit{audit: c.audit, id: id.Sum64(), members: c.members}
	if sameRanks {
		return part, nil
	}
	part.members = make([]int, comm.size)
	return part, comm.allgatherCounts(part.members, c.notes.Rank())
}

func (c *commAudit) inJob(rank int) int {
	if c.members == nil {
		return rank
	}
	return c.members[rank]
}

// sent follows the start of a send, under the lock sending.
func (c *commAudit) sent(e *element, to, tag int) error {
	key := flowKey{c.id, c.notes.Rank(), c.inJob(to), tag}
	if key.to != key.from { // The note goes first: whoever has the audit's lock may be waiting for one.
		c.outgoing[0] = note{c.id, uint64(tag), e.id}
		if err := c.notes.Send(memory.Bytes(c.outgoing[:]), key.to, noteTag); err != nil {
			return err
		}
		c.notesSent.Add(1)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.flow(key)
	if key.to == key.from {
		f.noted = append(f.noted, e.id)
		c.noted.Broadcast()
	}
	f.balance++
	f.last = e.id
	return nil
}

// giveUp follows an error after which it is not known what has been received.
func (c *commAudit) giveUp() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Contains(c.void, c.id) {
		c.void = append(c.void, c.id)
	}
}

// expect comes before a receive, and received after it.
func (c *commAudit) expect(p pattern) {
	if c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.expected = append(c.expected, p)
	}
}

// received gives the receive's error, unless its type is wrong. s is nil if it took no message.
func (c *commAudit) received(p pattern, e *element, s *transport.Status, err error) error {
	if c == nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.Index(c.expected, p)
	if c.expected = slices.Delete(c.expected, i, i+1); s == nil || slices.Contains(c.void, c.id) {
		return err
	}
	key := flowKey{c.id, c.inJob(s.Source), c.notes.Rank(), s.Tag}
	sent, lost := c.nextNote(key)
	if lost != nil {
		return lost
	}
	f := c.flow(key)
	f.balance--
	f.pair(sent, e.id)
	if slices.ContainsFunc(c.expected, func(p pattern) bool {
		return (p.from == s.Source || p.from == AnySource) && (p.tag == s.Tag || p.tag == AnyTag)
	}) {
		return err
	}
	if mismatch := f.compare(key); mismatch != nil {
		return mismatch
	}
	return err
}

// finished is received, for the outcome of a transport's receive.
func (c *commAudit) finished(p pattern, e *element, s transport.Status, err error) error {
	if c == nil {
		return err
	}
	if long, ok := err.(*transport.TruncatedError); ok { //nolint:errorlint // One that is wrapped is a job's cause.
		return c.received(p, e, &transport.Status{Source: long.Source, Tag: long.Tag}, err)
	}
	if err != nil {
		return c.received(p, e, nil, err)
	}
	return c.received(p, e, &s, nil)
}
