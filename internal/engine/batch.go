package engine

import (
	"slices"
	"time"

	"github.com/skein-hpc/skein/internal/engine/selector"
)

// Batch is some messages that a rank sends and then waits for together, with the same ranks' messages to it. That
// wait is what their bytes cost the rank on the link, which is nothing if it has computed meanwhile. The zero Batch is empty.
type Batch struct {
	shares []batchShare
	wire   int
}

type batchShare struct {
	row  *selector.Row
	wire int
}

// add counts a message. A nil *Batch counts none.
func (b *Batch) add(row *selector.Row, wire int) {
	if b == nil {
		return
	}
	i := slices.IndexFunc(b.shares, func(s batchShare) bool { return s.row == row })
	if i < 0 {
		i, b.shares = len(b.shares), append(b.shares, batchShare{row: row})
	}
	b.shares[i].wire, b.wire = b.shares[i].wire+wire, b.wire+wire
}

// Await calls wait, which waits for a batch, tells the selector how long that took, and empties the batch. c may be
// nil if the batch is empty.
func (c *MessageCodec) Await(b *Batch, wait func()) {
	if b.wire == 0 {
		wait()
		return
	}
	start := sinceStart() - time.Duration(c.decoding.Load())
	wait()
	c.waited(b, sinceStart()-time.Duration(c.decoding.Load())-start)
}

func (c *MessageCodec) waited(b *Batch, idle time.Duration) {
	// The rank may have waited for a peer that was late. So a byte costs at most twice what it would on a link that all
	// ranks of the host use at once.
	s := c.job.selector
	perByte := min(max(idle.Seconds(), 0)/float64(b.wire), 2*s.Guess().Link*float64(s.RanksOnHost()))
	for _, share := range b.shares {
		share.row.Waited(selector.Waiting{Idle: perByte * float64(share.wire)})
	}
	b.shares, b.wire = b.shares[:0], 0
}
