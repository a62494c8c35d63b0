package plain

import (
	"math/bits"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

// From halvingBytes on, an Allreduce splits the vector between the ranks
// (recursive halving).
const halvingBytes = 16 << 10

// Reduction says how to combine two buffers of whole elements.
type Reduction struct {
	Width int // of an element, in bytes
	transport.Combiner
}

// inSegments calls step on matching segments of dst, which may be empty, and src.
func (r Reduction) inSegments(dst, src []byte, step func(dst, src []byte) error) error {
	for at := 0; at < len(src); {
		end := min(at+max(segmentBytes/r.Width, 1)*r.Width, len(src))
		if err := step(dst[min(at, len(dst)):min(end, len(dst))], src[at:end]); err != nil {
			return err
		}
		at = end
	}
	return nil
}

// Allreduce combines src in rank order into every dst, which may be src.
func (p *Comm) Allreduce(dst, src []byte, r Reduction) error {
	if p.size == 1 {
		assign(dst, src)
		return nil
	}
	return r.inSegments(dst, src, func(dst, src []byte) error { return p.allreduce(dst, src, r) })
}

// cube is a hypercube of the largest power of two of ranks. The first 2×extra
// ranks pair off, and the odd one of each pair stands for both. place is this
// rank's index in the cube.
type cube struct {
	size, extra, place int
}

func (c cube) rank(place int) int { return place + min(place+1, c.extra) }

func (p *Comm) allreduce(dst, src []byte, r Reduction) error {
	c := cube{size: 1 << (bits.Len(uint(p.size)) - 1)}
	c.extra = p.size - c.size
	c.place = max(p.rank/2, p.rank-c.extra)
	paired := p.rank < 2*c.extra
	if paired && p.rank%2 == 0 {
		if err := p.send(src, p.rank+1); err != nil {
			return err
		}
		return p.recv(dst, p.rank+1)
	}
	if paired {
		if err := p.merge(dst, src, p.rank-1, nil, nobody, r); err != nil {
			return err
		}
		src = dst
	}
	if err := p.acrossCube(dst, src, c, 1, r); err != nil || !paired {
		return err
	}
	return p.send(dst, p.rank-1)
}

// acrossCube combines along the cube's axes from bit upwards. Partners swap a
// short vector whole. Of a long one each reduces half, and then they swap the
// results.
func (p *Comm) acrossCube(dst, src []byte, c cube, bit int, r Reduction) error {
	if bit == c.size {
		return nil
	}
	peer := c.rank(c.place ^ bit)
	if len(src) < max(halvingBytes, 2*r.Width) {
		if err := p.merge(dst, src, peer, src, peer, r); err != nil {
			return err
		}
		return p.acrossCube(dst, dst, c, 2*bit, r)
	}
	half := len(src) / r.Width / 2 * r.Width
	keptDst, givenDst, kept, given := dst[:half], dst[half:], src[:half], src[half:]
	if peer < p.rank {
		keptDst, givenDst, kept, given = givenDst, keptDst, given, kept
	}
	if err := p.merge(keptDst, kept, peer, given, peer, r); err != nil {
		return err
	}
	if err := p.acrossCube(keptDst, keptDst, c, 2*bit, r); err != nil {
		return err
	}
	return p.swap(keptDst, peer, givenDst, peer)
}

// merge sends out to rank to, and sets dst to mine combined with what rank from
// sends.
func (p *Comm) merge(dst, mine []byte, from int, out []byte, to int, r Reduction) error {
	theirs := p.scratch(len(mine))
	if err := p.swap(out, to, theirs, from); err != nil || from == nobody {
		return err
	}
	r.Combine(dst, mine, theirs, from < p.rank)
	return nil
}

// spare returns scratch memory that does not overlap merge's.
func (p *Comm) spare(bytes int) []byte {
	aligned := (bytes + 7) &^ 7
	return p.scratch(aligned + bytes)[aligned:]
}

// Reduce combines src in rank order into root's dst, which may be src.
func (p *Comm) Reduce(dst, src []byte, root int, r Reduction) error {
	return r.inSegments(dst, src, func(dst, src []byte) error {
		if p.rank != root {
			dst = p.spare(len(src))
		}
		return p.reduce(dst, src, root, r)
	})
}

// reduce merges aligned runs of ranks that double in length. A run's result is
// held by root if it is in the run, and otherwise by the run's first rank.
func (p *Comm) reduce(dst, src []byte, root int, r Reduction) error {
	holder := func(rank, length int) int {
		if rank/length == root/length {
			return root
		}
		return rank / length * length
	}
	for length := 1; length < p.size; length *= 2 {
		if next := holder(p.rank, 2*length); next != p.rank {
			return p.send(src, next)
		}
		if peer := holder(p.rank^length, length); peer < p.size {
			if err := p.merge(dst, src, peer, nil, nobody, r); err != nil {
				return err
			}
			src = dst
		}
	}
	assign(dst, src)
	return nil
}

// ReduceScatter combines every rank's parts[r] into rank r's dst, which may be
// that part. The operation must commute.
func (p *Comm) ReduceScatter(dst []byte, parts [][]byte, r Reduction) error {
	assign(dst, parts[p.rank])
	segment := segmentBytes / r.Width * r.Width
	for step := 1; step < p.size; step++ {
		to, from := p.ring(step), p.ring(-step)
		for out, in := parts[to], dst; len(out)+len(in) > 0; {
			outNow, inNow := out[:min(segment, len(out))], in[:min(segment, len(in))]
			if err := p.merge(inNow, inNow, peerFor(inNow, from), outNow, peerFor(outNow, to), r); err != nil {
				return err
			}
			out, in = out[len(outNow):], in[len(inNow):]
		}
	}
	return nil
}

// Scan combines src over ranks 0 to this one into dst, which may be src.
func (p *Comm) Scan(dst, src []byte, r Reduction) error {
	return r.inSegments(dst, src, func(dst, src []byte) error { return p.scan(dst, src, 0, r) })
}

// Exscan combines src over the ranks below this one into dst, which may be src. Rank 0's dst is left alone. Each rank
// passes its src to the next, and the ranks from 1 on then scan what they got.
func (p *Comm) Exscan(dst, src []byte, r Reduction) error {
	to, from := p.within(p.rank+1), p.within(p.rank-1)
	if p.size <= 2 {
		return p.swap(src, to, dst, from)
	}
	return r.inSegments(dst, src, func(dst, src []byte) error {
		if from == nobody {
			return p.send(src, to)
		}
		below := dst
		if to != nobody && memory.Same(dst, src) {
			below = p.spare(len(src))
		}
		if err := p.swap(src, to, below, from); err != nil {
			return err
		}
		return p.scan(dst, below, 1, r)
	})
}

// scan combines src over the ranks from first to this one into dst.
func (p *Comm) scan(dst, src []byte, first int, r Reduction) error {
	for reach := 1; reach < p.size-first; reach *= 2 {
		from := p.rank - reach
		if from < first {
			from = nobody
		}
		if err := p.merge(dst, src, from, src, p.within(p.rank+reach), r); err != nil {
			return err
		}
		if from != nobody {
			src = dst
		}
	}
	assign(dst, src)
	return nil
}
