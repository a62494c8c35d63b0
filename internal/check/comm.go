package check

import (
	"hash/fnv"
	"slices"
	"sync"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

// Comm checks the point-to-point messages of one communicator.
type Comm struct {
	// Sending is held from the start of a send until its [Comm.Sent], which keeps
	// type messages in the order of the messages that they describe.
	Sending sync.Mutex

	rank     *Rank
	id       uint64 // the same on all ranks of the communicator
	members  []int  // each rank's number in the whole job; nil if the numbers are the same
	splits   uint64
	outgoing [1]typeMessage
	posted   []Pattern // the receives in flight; guarded by rank.mu
}

// Pattern is the source and tag that a receive matches. Either may be a wildcard.
type Pattern struct{ From, Tag int }

// CountSplit must be called for every Split and Dup, on ranks that get no communicator too,
// so that all ranks give the next one the same id.
func (c *Comm) CountSplit() {
	if c != nil {
		c.splits++
	}
}

// Dup returns the checker of a copy of c's communicator.
func (c *Comm) Dup() *Comm {
	if c == nil {
		return nil
	}
	return &Comm{rank: c.rank, id: c.childID(0), members: c.members}
}

// Split returns the checker of a communicator of size ranks that was split from c's. It is
// collective on the new one, over which allgather must gather one number from each rank.
func (c *Comm) Split(color, size int, allgather func(all []int, own int) error) (*Comm, error) {
	if c == nil {
		return nil, nil
	}
	part := &Comm{rank: c.rank, id: c.childID(color), members: make([]int, size)}
	return part, allgather(part.members, c.rank.private.Rank())
}

func (c *Comm) childID(color int) uint64 {
	id := fnv.New64a()
	id.Write(memory.Bytes([]uint64{c.id, c.splits, uint64(color)}))
	return id.Sum64()
}

func (c *Comm) jobRank(rank int) int {
	if c.members == nil {
		return rank
	}
	return c.members[rank]
}

// Sent counts a send that has just been started, and sends its type message.
// The caller holds c.Sending, so c is not nil.
func (c *Comm) Sent(id TypeID, to, tag int) error {
	r := c.rank
	key := flowKey{c.id, r.private.Rank(), c.jobRank(to), tag}
	if key.to != key.from { // Send before locking: the holder of r.mu may be waiting for a peer that waits for this.
		c.outgoing[0] = typeMessage{c.id, uint64(tag), id}
		if err := r.private.Send(memory.Bytes(c.outgoing[:]), key.to, typeTag); err != nil {
			return err
		}
		r.typesSent.Add(1)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	f := r.flow(key)
	if key.to == key.from {
		f.early = append(f.early, id)
		r.sentToSelf.Broadcast()
	}
	f.balance++
	f.last = id
	return nil
}

// GiveUp stops checking c's messages, after an error that leaves it unknown which were delivered.
func (c *Comm) GiveUp() {
	if c == nil {
		return
	}
	r := c.rank
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.uncountable, c.id) {
		r.uncountable = append(r.uncountable, c.id)
	}
}

// Expect records a receive that is about to start. [Comm.Received] or [Comm.Finished] must follow.
func (c *Comm) Expect(p Pattern) {
	if c != nil {
		c.rank.mu.Lock()
		defer c.rank.mu.Unlock()
		c.posted = append(c.posted, p)
	}
}

// Received ends a receive of values of type id. s is the message's status, or nil if the receive
// took none. Received returns an error if the message had another type, and otherwise err.
func (c *Comm) Received(p Pattern, id TypeID, s *transport.Status, err error) error {
	if c == nil {
		return err
	}
	r := c.rank
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.Index(c.posted, p)
	if c.posted = slices.Delete(c.posted, i, i+1); s == nil || slices.Contains(r.uncountable, c.id) {
		return err
	}
	key := flowKey{c.id, c.jobRank(s.Source), r.private.Rank(), s.Tag}
	sent, lost := r.nextType(key)
	if lost != nil {
		return lost
	}
	f := r.flow(key)
	f.balance--
	f.record(sent, id)
	if slices.ContainsFunc(c.posted, func(p Pattern) bool { // The last receive of this flow to finish compares.
		return (p.From == s.Source || p.From == transport.AnySource) && (p.Tag == s.Tag || p.Tag == transport.AnyTag)
	}) {
		return err
	}
	if mismatch := f.compare(key); mismatch != nil {
		return mismatch
	}
	return err
}

// Finished is [Comm.Received] for what a transport's receive returned. A truncated message counts as taken.
func (c *Comm) Finished(p Pattern, id TypeID, s transport.Status, err error) error {
	if c == nil {
		return err
	}
	if long, ok := err.(*transport.TruncatedError); ok { //nolint:errorlint // A wrapped one is why the job failed, not this receive.
		return c.Received(p, id, &transport.Status{Source: long.Source, Tag: long.Tag}, err)
	}
	if err != nil {
		return c.Received(p, id, nil, err)
	}
	return c.Received(p, id, &s, nil)
}
