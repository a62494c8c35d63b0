// Package p2p sends the Go library's messages as parcels where that pays, and opens them
// where they arrive. Its communicators are private, and are made collectively, so every rank
// that a parcel can reach is able to read it.
package p2p

import (
	"errors"
	"math"
	"sync"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/plain"
)

// Office is what all communicators of one rank share.
type Office struct {
	Job  *engine.Job
	Pool *channel.Pool
	Mode config.Mode
	// Guest says that the caller's floating-point mode may not be Go's.
	Guest bool

	courier *engine.Courier // nil if no message of the job can be a parcel
	notices transport.Comm  // about history, if it is kept
	rank    int32           // in the world
}

// Open is collective, and follows [engine.Job.Measure].
func (o *Office) Open(world transport.Comm) (err error) {
	pays := min(o.Job.Threshold(config.Send, codec.Bound{}), o.Job.Threshold(config.Send, codec.Abs(1))) < math.MaxInt
	if o.rank = int32(world.Rank()); !pays || !o.spans(world) {
		return nil
	}
	// A guest has no end at which its ranks may wait for one another, as history needs.
	if o.courier, err = o.Job.NewCourier(world); err != nil || o.Guest || !o.Job.UsesHistory() {
		return err
	}
	if o.notices, err = world.Split(0, world.Rank()); err == nil {
		o.Job.KeepHistory(o.notices, 0, func(bytes int) []byte { return memory.Bytes(make([]uint64, bytes/8)) })
	}
	return err
}

// Close is collective, and waits for the other ranks unless they are goroutines.
func (o *Office) Close() error {
	if _, shared := o.notices.(transport.Sleeper); shared || o.notices == nil {
		return nil
	}
	return errors.Join(o.Job.Close(), o.notices.Close())
}

// spans reports whether the mode allows a parcel between any two of t's ranks.
func (o *Office) spans(t transport.Comm) bool {
	return t.Size() > 1 && (o.Mode == config.Always || t.Hosts().Count() > 1)
}

// Comm is a transport whose receives and probes give a parcel's original. Its plain sends are
// the transport's own. Unless it is [Comm.Active], the transport may be used in its place.
type Comm struct {
	transport.Comm
	office     *Office
	rank       int
	hostOf     []int   // nil unless it is active
	worldRanks []int32 // nil if they are its own

	idleRequests memory.FreeList[request]

	mu      sync.Mutex
	held    []*letter // in the order in which each rank sent them
	waiting []pattern // of the goroutines that are blocked in the transport, or about to be
}

// World takes over the communicator that the office was opened on, or a copy of it.
func (o *Office) World(t transport.Comm) *Comm {
	c := &Comm{Comm: t, office: o, rank: t.Rank()}
	if o.courier != nil && o.spans(t) {
		c.hostOf = t.Hosts().Of
	}
	return c
}

// Copy takes over a communicator that has c's ranks, in their order.
func (c *Comm) Copy(t transport.Comm) *Comm {
	copied := c.office.World(t)
	copied.worldRanks = c.worldRanks
	return copied
}

// Part takes over a communicator of some of c's ranks. It is collective on private, which has the same.
func (c *Comm) Part(t transport.Comm, private *plain.Comm) (*Comm, error) {
	part := c.office.World(t)
	if !part.Active() {
		return part, nil
	}
	part.worldRanks = make([]int32, t.Size())
	own := memory.Bytes([]int32{c.office.rank})
	return part, private.Allgather(memory.Bytes(part.worldRanks), own, func(rank int) int { return rank * len(own) })
}

// Active reports whether any parcels can travel on c. All its ranks get the same answer.
func (c *Comm) Active() bool { return c.hostOf != nil }

// reaches reports whether parcels can travel between this rank and a peer, which may be the wildcard.
func (c *Comm) reaches(peer int) bool {
	if !c.Active() || peer == c.rank {
		return false
	}
	return peer == transport.AnySource || c.office.Mode == config.Always || c.hostOf[peer] != c.hostOf[c.rank]
}

// WorldRank needs an active communicator.
func (c *Comm) WorldRank(rank int) int {
	if c.worldRanks == nil {
		return rank
	}
	return int(c.worldRanks[rank])
}

// Close implements [transport.Comm].
func (c *Comm) Close() error {
	c.mu.Lock()
	for _, l := range c.held {
		l.recycle()
	}
	c.held = nil
	c.mu.Unlock()
	return c.Comm.Close()
}
