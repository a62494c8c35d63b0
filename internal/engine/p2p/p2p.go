// Package p2p compresses the Go library's point-to-point messages where that pays, and decompresses them where they
// arrive. Its communicators are private and are made collectively, so every rank that a compressed message can reach
// is able to read it.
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

// Endpoint is what all communicators of one rank share.
type Endpoint struct {
	Job  *engine.Job
	Pool *channel.Pool
	Mode config.Mode
	// Wrapped says that the caller is a C or Fortran program, whose floating-point mode may not be Go's.
	Wrapped bool

	codec   *engine.MessageCodec // nil if no message of the job can be compressed
	notices transport.Comm       // carries history's notices, if history is kept
	rank    int32                // in the world
}

// Open prepares to compress messages, if that can pay. It is collective, and follows [engine.Job.Measure].
func (e *Endpoint) Open(world transport.Comm) (err error) {
	pays := min(e.Job.Threshold(config.Send, codec.Bound{}), e.Job.Threshold(config.Send, codec.Abs(1))) < math.MaxInt
	if e.rank = int32(world.Rank()); !pays || !e.spans(world) {
		return nil
	}
	// A wrapped job keeps no history, since it has no end at which its ranks may wait for one another.
	if e.codec, err = e.Job.NewMessageCodec(world); err != nil || e.Wrapped || !e.Job.UsesHistory() {
		return err
	}
	if e.notices, err = world.Split(0, world.Rank()); err == nil {
		e.Job.KeepHistory(e.notices, 0, func(bytes int) []byte { return memory.Bytes(make([]uint64, bytes/8)) })
	}
	return err
}

// Close ends the job's history. It is collective, and waits for the other ranks unless they are goroutines.
func (e *Endpoint) Close() error {
	if _, shared := e.notices.(transport.Sleeper); shared || e.notices == nil {
		return nil
	}
	return errors.Join(e.Job.Close(), e.notices.Close())
}

// spans reports whether the mode allows a compressed message between any two of t's ranks.
func (e *Endpoint) spans(t transport.Comm) bool {
	return t.Size() > 1 && (e.Mode == config.Always || t.Hosts().Count() > 1)
}

// Comm is a transport whose receives and probes give the original of a compressed message. Its plain sends are the
// transport's own. Unless it is [Comm.Active], the transport may be used in its place.
type Comm struct {
	transport.Comm
	endpoint   *Endpoint
	rank       int
	hostOf     []int   // nil unless it is active
	worldRanks []int32 // nil if its ranks are those of the world

	idleRequests memory.FreeList[request]

	mu         sync.Mutex
	unexpected []*unexpected // in the order in which each rank sent them
	waiting    []pattern     // of the goroutines that are blocked in the transport, or about to be
}

// World wraps the communicator that the endpoint was opened on, or a copy of it.
func (e *Endpoint) World(t transport.Comm) *Comm {
	c := &Comm{Comm: t, endpoint: e, rank: t.Rank()}
	if e.codec != nil && e.spans(t) {
		c.hostOf = t.Hosts().Of
	}
	return c
}

// Copy wraps a communicator that has c's ranks, in the same order.
func (c *Comm) Copy(t transport.Comm) *Comm {
	copied := c.endpoint.World(t)
	copied.worldRanks = c.worldRanks
	return copied
}

// Part wraps a communicator of some of c's ranks. It is collective on private, which has the same ranks as t.
func (c *Comm) Part(t transport.Comm, private *plain.Comm) (*Comm, error) {
	part := c.endpoint.World(t)
	if !part.Active() {
		return part, nil
	}
	part.worldRanks = make([]int32, t.Size())
	own := memory.Bytes([]int32{c.endpoint.rank})
	return part, private.Allgather(memory.Bytes(part.worldRanks), own, func(rank int) int { return rank * len(own) })
}

// Active reports whether any compressed messages can travel on c. All its ranks get the same answer.
func (c *Comm) Active() bool { return c.hostOf != nil }

// reaches reports whether compressed messages can travel between this rank and a peer, which may be the wildcard.
func (c *Comm) reaches(peer int) bool {
	if !c.Active() || peer == c.rank {
		return false
	}
	return peer == transport.AnySource || c.endpoint.Mode == config.Always || c.hostOf[peer] != c.hostOf[c.rank]
}

// WorldRank gives a rank's number in the world. The communicator must be active.
func (c *Comm) WorldRank(rank int) int {
	if c.worldRanks == nil {
		return rank
	}
	return int(c.worldRanks[rank])
}

// Close implements [transport.Comm].
func (c *Comm) Close() error {
	c.mu.Lock()
	for _, u := range c.unexpected {
		u.recycle()
	}
	c.unexpected = nil
	c.mu.Unlock()
	return c.Comm.Close()
}
