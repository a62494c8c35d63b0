package engine

import (
	"time"

	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/engine/executor"
	"github.com/skein-hpc/skein/internal/engine/history"
	"github.com/skein-hpc/skein/internal/engine/plan"
	"github.com/skein-hpc/skein/internal/engine/workers"
)

// Workers would come too late for fewer pieces.
const leastShared = 3

// shop does the chores of one call or message, with an encoder for each thread.
type shop struct {
	encoder // the caller's
	crew    *workers.Pool
	workers []encoder
}

// staff shares so many pieces with a crew, which may be nil. The caller's encoder is set up, and has not been used.
func (s *shop) staff(c *workers.Pool, pieces int) {
	if s.crew, s.workers = nil, s.workers[:0]; pieces >= leastShared {
		s.crew = c
	}
	for range s.crew.Workers() {
		s.workers = append(s.workers, s.encoder)
	}
}

// close adds the workers' figures to the caller's. No chore is under way.
func (s *shop) close() {
	s.executor.Release()
	for i := range s.workers {
		s.absorb(&s.workers[i])
		s.workers[i].executor.Release()
	}
	clear(s.workers)
	s.workers = s.workers[:0]
}

// A chore is an Encode, a Decode or an Add, on memory that nothing else touches meanwhile.
type chore struct {
	workers.Ticket
	order
}

// order is what a chore is to do, and how that went.
type order struct {
	shop       *shop
	op         plan.Op
	from, into view
	frames     []byte // that are read, or appended to

	piece    piece
	term     segment.Term
	rounding segment.Rounding
	err      error
}

// start may do the chore at once. One with history may call MPI, so it always does.
func (s *shop) start(c *chore) {
	c.shop = s
	var remembered bool
	if p := &c.piece; c.op == plan.Encode {
		p.private = p.private && s.recall != nil && len(p.values) >= history.ShortestPiece && s.recall.Wants(len(p.values))
		remembered = p.private
	} else {
		remembered = executor.NeedsHistory(c.frames)
	}
	if remembered {
		c.Do(0)
		return
	}
	if s.crew.Offer(&c.Ticket, c); s.executor.History != nil {
		s.executor.History.Poll()
	}
}

// Do implements [workers.Work].
func (c *chore) Do(worker int) {
	e := &c.shop.encoder
	if worker > 0 {
		e = &c.shop.workers[worker-1]
	}
	if e.reporting {
		defer func(start time.Time) { e.busy += time.Since(start) }(time.Now())
	}
	switch c.op {
	case plan.Encode:
		c.frames, c.rounding = e.encode(c.frames, &c.piece)
	case plan.Decode:
		c.err = e.executor.Decode(c.into.bytes, c.frames)
	default:
		c.err = e.executor.Add(c.into.bytes, c.term, c.frames)
	}
}
