package engine

import (
	"time"

	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/engine/executor"
	"github.com/skein-hpc/skein/internal/engine/plan"
	"github.com/skein-hpc/skein/internal/engine/workers"
)

// A call with fewer pieces than leastShared would be over before a worker had started.
const leastShared = 3

// coders runs the work items of one call or message. It holds one encoder for each thread.
type coders struct {
	encoder // that of the calling thread
	pool    *workers.Pool
	others  []encoder // those of the workers
}

// useWorkers lets a pool, which may be nil, share the work if there are enough pieces. The workers get copies of the
// caller's encoder, so that must be set up and not yet used.
func (s *coders) useWorkers(c *workers.Pool, pieces int) {
	if s.pool, s.others = nil, s.others[:0]; pieces >= leastShared {
		s.pool = c
	}
	for range s.pool.Workers() {
		s.others = append(s.others, s.encoder)
	}
}

// close adds the workers' statistics to those of the caller's encoder, and releases all the encoders. No item may be
// under way.
func (s *coders) close() {
	s.executor.Release()
	for i := range s.others {
		s.absorb(&s.others[i])
		s.others[i].executor.Release()
	}
	clear(s.others)
	s.others = s.others[:0]
}

// A workItem is one Encode, Decode or Add step, on memory that nothing else touches until it is finished.
type workItem struct {
	workers.Item
	work
}

// work is the operands and the results of a workItem.
type work struct {
	coders     *coders
	op         plan.Op
	from, into view
	frames     []byte // read by a Decode or an Add; appended to by an Encode

	piece    piece
	term     segment.Term
	rounding segment.Rounding
	err      error
}

// start hands an item to the workers, or runs it at once. An item that uses history always runs at once, since history
// may call MPI.
func (s *coders) start(c *workItem) {
	c.coders = s
	var remembered bool
	if p := &c.piece; c.op == plan.Encode {
		p.private = p.private && s.wantsHistory(len(p.values))
		remembered = p.private
	} else {
		remembered = executor.NeedsHistory(c.frames)
	}
	if remembered {
		c.Do(0)
		return
	}
	if s.pool.Offer(&c.Item, c); s.executor.History != nil {
		s.executor.History.Poll()
	}
}

// Do implements [workers.Work].
func (c *workItem) Do(worker int) {
	e := &c.coders.encoder
	if worker > 0 {
		e = &c.coders.others[worker-1]
	}
	if e.reporting || e.effort.Watched() && c.op == plan.Encode {
		defer c.count(e, sinceStart())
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

// count adds the time from start on to an encoder's statistics.
func (c *workItem) count(e *encoder, start time.Duration) {
	elapsed := sinceStart() - start
	if e.busy += elapsed; c.op == plan.Encode {
		e.outcome.Seconds += elapsed.Seconds() / float64(1+c.coders.pool.Workers())
	}
}
