package engine

import (
	"cmp"

	"github.com/skein-hpc/skein/internal/engine/workers"
	"github.com/skein-hpc/skein/internal/memory"
)

// pipeline keeps a few work items of one message under way, and concludes them in order.
type pipeline struct {
	coders
	ring               []workItem
	started, concluded int
	err                error // the first error
}

var idlePipelines = memory.FreeList[pipeline]{Limit: 64}

// newPipeline makes a pipeline for a message of this many pieces. It must be released.
func newPipeline(e encoder, c *workers.Pool, pieces int) *pipeline {
	p := idlePipelines.Take(func() *pipeline { return new(pipeline) })
	p.encoder, p.started, p.concluded, p.err = e, 0, 0, nil
	p.useWorkers(c, pieces)
	if length := 1 + 4*p.pool.Workers(); cap(p.ring) < length {
		p.ring = make([]workItem, length)
	} else {
		p.ring = p.ring[:length]
	}
	return p
}

func (p *pipeline) release() { idlePipelines.Put(p) }

// makeRoom concludes the oldest item if the ring is full. It comes before each add.
func (p *pipeline) makeRoom(conclude func(*work)) {
	if p.started-p.concluded == len(p.ring) {
		p.concludeOldest(conclude)
	}
}

func (p *pipeline) add(o *work) {
	c := &p.ring[p.started%len(p.ring)]
	c.work, p.started = *o, p.started+1
	p.start(c)
}

// finish concludes all the items, and closes the coders.
func (p *pipeline) finish(conclude func(*work)) error {
	for p.concluded < p.started {
		p.concludeOldest(conclude)
	}
	p.close()
	return p.err
}

func (p *pipeline) concludeOldest(conclude func(*work)) {
	oldest := &p.ring[p.concluded%len(p.ring)]
	for n := p.concluded; n < p.started && !oldest.Finished(); n++ {
		p.ring[n%len(p.ring)].TryRun()
	}
	if oldest.Wait(); cmp.Or(p.err, oldest.err) == nil {
		conclude(&oldest.work)
	}
	oldest.from.release()
	oldest.into.release()
	p.err, oldest.work, p.concluded = cmp.Or(p.err, oldest.err), work{}, p.concluded+1
}
