// Package plain holds the uncompressed collectives, written once against the transport.
package plain

import (
	"errors"
	"fmt"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

const (
	collectiveTag = 1000
	// Reductions go through their buffers segmentBytes at a time, which bounds
	// their scratch memory and keeps it in the cache.
	segmentBytes = 512 << 10
	nobody       = -1
)

// Comm runs uncompressed collectives on a private communicator, one at a time.
// The order in which it combines values depends only on the number of ranks.
type Comm struct {
	t          transport.Comm
	rank, size int
	words      []uint64
	barriers   memory.FreeList[directBarrier]
}

// New returns the collectives over t. It does not communicate.
func New(t transport.Comm) *Comm {
	return &Comm{t: t, rank: t.Rank(), size: t.Size()}
}

// scratch returns memory that is aligned for any element type, and valid until
// the next call.
func (p *Comm) scratch(bytes int) []byte {
	if bytes > 8*len(p.words) {
		p.words = make([]uint64, (bytes+7)/8)
	}
	return memory.Bytes(p.words)[:bytes]
}

func (p *Comm) send(buf []byte, to int) error { return p.t.Send(buf, to, collectiveTag) }

func (p *Comm) recv(buf []byte, from int) error { return p.swap(nil, nobody, buf, from) }

// swap sends out and fills in. Either peer may be nobody.
func (p *Comm) swap(out []byte, to int, in []byte, from int) error {
	var status transport.Status
	var err error
	switch {
	case to == nobody && from == nobody:
		return nil
	case from == nobody:
		return p.send(out, to)
	case to == nobody:
		status, err = p.t.Recv(in, from, collectiveTag)
	default:
		status, err = p.t.Sendrecv(out, to, collectiveTag, in, from, collectiveTag)
	}
	if _, long := errors.AsType[*transport.TruncatedError](err); long || (err == nil && status.Bytes != len(in)) {
		return fmt.Errorf("ranks %d and %d disagree on a length", p.rank, from)
	}
	return err
}

// within is rank if there is such a rank, and otherwise nobody.
func (p *Comm) within(rank int) int {
	if rank < 0 || rank >= p.size {
		return nobody
	}
	return rank
}

// ring is the rank that is steps after this one, modulo the size. steps may be
// negative.
func (p *Comm) ring(steps int) int { return (p.rank + steps + p.size) % p.size }

// assign is copy, but does nothing if dst is src.
func assign(dst, src []byte) {
	if !memory.Same(dst, src) {
		copy(dst, src)
	}
}
