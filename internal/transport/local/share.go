package local

import (
	"cmp"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/skein-hpc/skein/internal/transport"
)

var errShareLeft = errors.New("another rank left the collective before it was over")

// shareGate keeps the ranks away from the memory of a rank whose Share has failed, since its caller may reuse or
// unmap that memory at once.
type shareGate struct {
	mu      sync.RWMutex // held for reading during a step
	closed  bool
	refused atomic.Bool // some step was not run
}

func (g *shareGate) run(step func([]transport.Shared), all []transport.Shared) {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if g.closed {
		g.refused.Store(true)
	} else {
		step(all)
	}
}

// close waits for the steps that are running, and lets no more start.
func (g *shareGate) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
}

// Share implements [transport.Sharer].
func (c *Comm) Share(own transport.Shared, sent transport.Traffic, steps ...func(all []transport.Shared)) error {
	c.process.messages.Add(sent.Messages)
	c.process.bytes.Add(sent.Bytes)
	c.shared[c.rank] = own
	err := c.barrier()
	for i := 0; i < len(steps) && err == nil; i++ {
		c.gate.run(steps[i], c.shared)
		err = c.barrier()
	}
	if err != nil {
		c.gate.close()
	} else if c.gate.refused.Load() {
		err = cmp.Or(c.world.err(), errShareLeft)
	}
	c.shared[c.rank] = transport.Shared{}
	return err
}
