package plain

import (
	"math/bits"

	"github.com/skein-hpc/skein/internal/memory"
)

// Bcast sends root's buf down a binomial tree.
func (p *Comm) Bcast(buf []byte, root int) error {
	place := p.ring(-root)
	reach := 1 << bits.Len(uint(p.size-1))
	if place != 0 {
		reach = place & -place
		if err := p.recv(buf, p.ring(-reach)); err != nil {
			return err
		}
	}
	for reach /= 2; reach > 0; reach /= 2 {
		if place+reach >= p.size {
			continue
		}
		if err := p.send(buf, p.ring(reach)); err != nil {
			return err
		}
	}
	return nil
}

// Gather copies each rank r's own into parts[r] on root.
func (p *Comm) Gather(parts [][]byte, own []byte, root int) error {
	if p.rank != root {
		return p.send(own, root)
	}
	assign(parts[root], own)
	for step := 1; step < p.size; step++ {
		if err := p.recv(parts[p.ring(step)], p.ring(step)); err != nil {
			return err
		}
	}
	return nil
}

// Scatter copies parts[r] on root into each rank r's own.
func (p *Comm) Scatter(own []byte, parts [][]byte, root int) error {
	if p.rank != root {
		return p.recv(own, root)
	}
	for step := 1; step < p.size; step++ {
		if err := p.send(parts[p.ring(step)], p.ring(step)); err != nil {
			return err
		}
	}
	assign(own, parts[root])
	return nil
}

// Allgather fills dst, in which rank r's part runs from start(r) to start(r+1).
// Each step doubles the run of parts that a rank holds, for any number of ranks.
func (p *Comm) Allgather(dst, own []byte, start func(rank int) int) error {
	assign(dst[start(p.rank):], own)
	for held := 1; held < p.size; held *= 2 {
		to, from := p.ring(-held), p.ring(held)
		n := min(held, p.size-held)
		out, in := p.run(dst, start, p.rank, n), p.run(dst, start, from, n)
		for i := range out {
			if err := p.swap(out[i], peerFor(out[i], to), in[i], peerFor(in[i], from)); err != nil {
				return err
			}
		}
	}
	return nil
}

// AllgatherByTree is a slower [Comm.Allgather] that uses only the edges of Bcast's tree, and so talks to fewer ranks.
// It is for setting up: MPI keeps a connection to each rank that it has talked to, and polls them all in every wait.
func (p *Comm) AllgatherByTree(dst, own []byte, start func(rank int) int) error {
	parts := func(first, n int) []byte { return dst[start(first):start(min(first+n, p.size))] }
	assign(dst[start(p.rank):], own)
	held := 1
	for ; p.rank&held == 0 && held < p.size; held *= 2 {
		if child := p.rank + held; child < p.size {
			if err := p.recv(parts(child, held), child); err != nil {
				return err
			}
		}
	}
	if p.rank != 0 {
		if err := p.send(parts(p.rank, held), p.rank-held); err != nil {
			return err
		}
	}
	return p.Bcast(dst, 0)
}

// run returns the n parts of dst from part first on, wrapping round, as two
// slices: one up to dst's end, and one from its start.
func (p *Comm) run(dst []byte, start func(rank int) int, first, n int) [2][]byte {
	return [2][]byte{dst[start(first):start(min(first+n, p.size))], dst[:start(max(first+n-p.size, 0))]}
}

// peerFor returns rank, or nobody if buf is empty, so that both ends skip an
// empty message.
func peerFor(buf []byte, rank int) int {
	if len(buf) == 0 {
		return nobody
	}
	return rank
}

// Alltoall moves src[r] to rank r, and fills dst[r] from it. dst and src either
// do not overlap or are the same parts.
func (p *Comm) Alltoall(dst, src [][]byte) error {
	for step := range p.size {
		// Ranks exchange in pairs, so that in place a part can be overwritten by the
		// one that it is swapped for.
		peer := (step - p.rank + p.size) % p.size
		out, in := src[peer], dst[peer]
		if peer == p.rank {
			assign(in, out)
			continue
		}
		if memory.Same(out, in) {
			out = p.scratch(len(out))
			copy(out, in)
		}
		if err := p.swap(out, peerFor(out, peer), in, peerFor(in, peer)); err != nil {
			return err
		}
	}
	return nil
}
