package engine

import (
	"cmp"

	"github.com/skein-hpc/skein/internal/engine/workers"
	"github.com/skein-hpc/skein/internal/memory"
)

// pipeline keeps a few chores of one message under way, and concludes them in order.
type pipeline struct {
	shop
	ring               []chore
	started, concluded int
	err                error // the first
}

var idlePipelines = memory.FreeList[pipeline]{Limit: 64}

// newPipeline must be released.
func newPipeline(e encoder, c *workers.Pool, pieces int) *pipeline {
	p := idlePipelines.Take(func() *pipeline { return new(pipeline) })
	p.encoder, p.started, p.concluded, p.err = e, 0, 0, nil
	p.staff(c, pieces)
	if length := 1 + 4*p.crew.Workers(); cap(p.ring) < length {
		p.ring = make([]chore, length)
	} else {
		p.ring = p.ring[:length]
	}
	return p
}

func (p *pipeline) release() { idlePipelines.Put(p) }

// makeRoom comes before each add.
func (p *pipeline) makeRoom(conclude func(*order) error) {
	if p.started-p.concluded == len(p.ring) {
		p.concludeOldest(conclude)
	}
}

func (p *pipeline) add(o *order) {
	c := &p.ring[p.started%len(p.ring)]
	c.order, p.started = *o, p.started+1
	p.start(c)
}

// finish concludes all chores, and closes the shop.
func (p *pipeline) finish(conclude func(*order) error) error {
	for p.concluded < p.started {
		p.concludeOldest(conclude)
	}
	p.close()
	return p.err
}

func (p *pipeline) concludeOldest(conclude func(*order) error) {
	oldest := &p.ring[p.concluded%len(p.ring)]
	for n := p.concluded; n < p.started && !oldest.Finished(); n++ {
		p.ring[n%len(p.ring)].Help()
	}
	if oldest.Wait(); cmp.Or(p.err, oldest.err) == nil {
		p.err = conclude(&oldest.order)
	}
	oldest.from.release()
	oldest.into.release()
	p.err, oldest.order, p.concluded = cmp.Or(p.err, oldest.err), order{}, p.concluded+1
}
