package plain

import (
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

const (
	barrierTag = putTag + 1
	// With up to directBarrierRanks ranks, each tells every other that it has
	// arrived. That is quicker than the schedule that MPI builds for every
	// non-blocking barrier.
	directBarrierRanks = 4
)

// directBarrier is the messages of one barrier. They all start at once, so the
// barrier needs no progress calls until it is waited for.
type directBarrier struct {
	pool       *memory.FreeList[directBarrier]
	requests   [2 * (directBarrierRanks - 1)]transport.Request
	done, made int
}

// Ibarrier starts a barrier. Other collectives may run before it is over.
func (p *Comm) Ibarrier() (transport.Request, error) {
	if p.size > directBarrierRanks {
		return p.t.Ibarrier()
	}
	b := p.barriers.Take(func() *directBarrier { return &directBarrier{pool: &p.barriers} })
	for step := 1; step < p.size; step++ {
		var err error
		if b.requests[b.made], err = p.t.Isend(nil, p.ring(step), barrierTag); err != nil {
			return nil, err
		}
		if b.requests[b.made+1], err = p.t.Irecv(nil, p.ring(-step), barrierTag); err != nil {
			return nil, err
		}
		b.made += 2
	}
	return b, nil
}

func (b *directBarrier) Wait() (transport.Status, error) { return b.finish(transport.Request.Wait) }

func (b *directBarrier) Cancel() (transport.Status, error) { return b.finish(transport.Cancel) }

func (b *directBarrier) finish(each func(transport.Request) (transport.Status, error)) (transport.Status, error) {
	for ; b.done < b.made; b.done++ {
		if _, err := each(b.requests[b.done]); err != nil {
			return transport.Status{}, err
		}
	}
	*b = directBarrier{pool: b.pool}
	b.pool.Put(b)
	return transport.Status{}, nil
}

func (b *directBarrier) Test() (transport.Status, bool, error) {
	for ; b.done < b.made; b.done++ {
		if _, over, err := b.requests[b.done].Test(); !over || err != nil {
			return transport.Status{}, false, err
		}
	}
	status, err := b.Wait()
	return status, true, err
}
