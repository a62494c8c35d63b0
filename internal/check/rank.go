package check

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

// Rank is what checking mode knows of one rank's messages and requests, on all its communicators.
type Rank struct {
	// private carries the type messages, so that the program's own messages travel as they always do.
	private   transport.Comm
	typesSent atomic.Int64
	totals    *Totals // nil if the ranks are processes

	mu          sync.Mutex
	sentToSelf  sync.Cond // A type for this rank itself is not sent, since MPICH would block in the send.
	flows       map[flowKey]*flow
	uncountable []uint64 // the communicators whose counts an error has spoilt
	requests    map[*Request]Call
	incoming    [1]typeMessage
}

// The tags on a Rank's private communicator.
const (
	typeTag = iota
	balanceTag
)

// NewRank returns nil unless on. Goroutine ranks share one totals. Processes pass nil,
// and [Rank.Close] then gathers their counts on rank 0.
func NewRank(on bool, totals *Totals) *Rank {
	if !on {
		return nil
	}
	r := &Rank{totals: totals, flows: map[flowKey]*flow{}, requests: map[*Request]Call{}}
	r.sentToSelf.L = &r.mu
	return r
}

// Open returns the checker of the job's first communicator. It is collective.
func (r *Rank) Open(world transport.Comm) (_ *Comm, err error) {
	if r == nil {
		return nil, nil
	}
	r.private, err = world.Split(0, world.Rank())
	return &Comm{rank: r}, err
}

// Traffic is what the type messages have added to this rank's traffic.
func (r *Rank) Traffic() transport.Traffic {
	if r == nil {
		return transport.Traffic{}
	}
	n := r.typesSent.Load()
	return transport.Traffic{Messages: n, Bytes: n * int64(memory.SizeOf[typeMessage]())}
}

// Request stands for a non-blocking call, by its address, from [Rank.Begin] to [Rank.Finish].
type Request struct{ awaited atomic.Bool }

// Call describes a non-blocking call, for an error message.
type Call struct {
	Name      string
	HasPeer   bool // it is a single send or receive
	Peer, Tag int
}

func (c Call) String() string {
	if !c.HasPeer {
		return c.Name
	}
	peer, tag := fmt.Sprint("rank ", c.Peer), fmt.Sprint("tag ", c.Tag)
	if c.Peer == transport.AnySource {
		peer = "any rank"
	}
	if c.Tag == transport.AnyTag {
		tag = "any tag"
	}
	return fmt.Sprintf("%s (%s, %s)", c.Name, peer, tag)
}

// Begin records a call that the program must wait for.
func (r *Rank) Begin(request *Request, call Call) {
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		request.awaited.Store(false)
		r.requests[request] = call
	}
}

// SetAwaited records whether a goroutine is waiting for request now.
func (r *Rank) SetAwaited(request *Request, awaited bool) {
	if r != nil {
		request.awaited.Store(awaited)
	}
}

// Finish forgets a call that the program has waited for.
func (r *Rank) Finish(request *Request) {
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.requests, request)
	}
}

// Unawaited fails if there is an unfinished call that no goroutine waits for. It is for when the rank returns.
func (r *Rank) Unawaited() error {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	var calls []string
	for request, call := range r.requests {
		if !request.awaited.Load() {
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

// Close compares the types that are still open, and hands in this rank's counts of messages.
// It is collective, and follows the rank's last call.
func (r *Rank) Close() error {
	if r == nil {
		return nil
	}
	var own []balance
	for key, f := range r.flows {
		if err := f.compare(key); err != nil && !slices.Contains(r.uncountable, key.comm) {
			return err
		}
		if f.balance != 0 {
			own = append(own, balance{flowKey: key, messages: f.balance, lastType: f.last})
		}
	}
	for _, comm := range r.uncountable {
		own = append(own, balance{flowKey: flowKey{comm: comm}, uncountable: true})
	}
	if r.totals == nil {
		return gatherTotals(r.private, own)
	}
	r.totals.add(own)
	return nil
}
