package skein

import (
	"fmt"
	"iter"
	"slices"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/memory"
)

// Parts holds a slice of values for, or from, each rank. As the dst of a call it is resized to fit, and its memory
// is reused, so the zero value will do.
type Parts[T any] struct {
	Values []T   // all the parts, joined in rank order
	Counts []int // the length of each rank's part
}

// All yields each rank with its part of Values.
func (p Parts[T]) All() iter.Seq2[int, []T] {
	return func(yield func(int, []T) bool) {
		rest := p.Values
		for rank, n := range p.Counts {
			if !yield(rank, rest[:n:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// Gatherv is [Gather] for lengths that differ between the ranks. Learning them
// costs a short Gather. Only root's dst is used; the others may be nil. It is collective.
func Gatherv[T any](c *Comm, dst *Parts[T], src []T, root int, opts ...CallOption) error {
	var k call
	k.init(c, gathervCall, elementOf[T](), 0, opts)
	k.src = memory.Bytes(src)
	isRoot := k.setRoot(root)
	k.needParts(isRoot && dst == nil)
	return k.run(func() error {
		own := values[int](&c.words, 1)
		own[0] = len(src)
		if !isRoot {
			if err := c.plain.Gather(nil, memory.Bytes(own), root); err != nil {
				return err
			}
			return k.gather(config.Gatherv, len(k.src), nil)
		}
		counts := c.scratchLengths()
		if err := c.plain.Gather(k.cut(0, memory.Bytes(counts), nil), memory.Bytes(own), root); err != nil {
			return err
		}
		k.dst = dst.fit(counts, k.src)
		return k.gather(config.Gatherv, len(k.dst), counts)
	})
}

// Scatterv is [Scatter] for lengths that differ between the ranks: it appends
// this rank's part of root's src to dst. Learning the lengths costs a short
// Scatter. It is collective.
func Scatterv[T any](c *Comm, dst []T, src Parts[T], root int, opts ...CallOption) ([]T, error) {
	var k call
	k.init(c, scattervCall, elementOf[T](), 0, opts)
	if k.setRoot(root) {
		k.src = memory.Bytes(src.Values)
		k.checkCounts(src.Counts, len(src.Values))
	}
	grown := dst
	err := k.run(func() error {
		var counts [][]byte
		if c.rank == root {
			counts = k.cut(0, memory.Bytes(src.Counts), nil)
		}
		own := values[int](&c.words, 1)
		if err := c.plain.Scatter(memory.Bytes(own), counts, root); err != nil {
			return err
		}
		grown = extend(dst, own[0], k.src)
		k.dst = memory.Bytes(grown[len(dst):])
		return k.scatter(config.Scatterv, max(len(k.src), len(k.dst)), src.Counts)
	})
	if err != nil {
		return dst, err
	}
	return grown, nil
}

// Allgatherv is [Allgather] for lengths that differ between the ranks. Learning
// them costs a short Allgather. It is collective.
func Allgatherv[T any](c *Comm, dst *Parts[T], src []T, opts ...CallOption) error {
	var k call
	k.init(c, allgathervCall, elementOf[T](), 0, opts)
	k.src = memory.Bytes(src)
	k.needParts(dst == nil)
	return k.run(func() error {
		counts := c.scratchLengths()
		if err := c.allgatherCounts(counts, len(src)); err != nil {
			return err
		}
		k.dst = dst.fit(counts, k.src)
		return k.allgatherv(dst.Counts)
	})
}

func (k *call) allgatherv(counts []int) error {
	c := k.comm
	return k.route(config.Allgatherv, len(k.dst), func() error {
		if c.direct != nil {
			return c.direct.Allgather(k.dst, k.src, sum(counts[:c.rank])*k.element.size)
		}
		starts := values[int](&c.words, c.size+1)
		starts[0] = 0
		for rank, n := range counts {
			starts[rank+1] = starts[rank] + n*k.element.size
		}
		return c.plain.Allgather(k.dst, k.src, func(rank int) int { return starts[rank] })
	}, func() (in, out [][]byte) { return k.onePart(1, k.src), k.cut(0, k.dst, counts) })
}

// Alltoallv is [Alltoall] for lengths that differ between pairs of ranks.
// Learning them costs a short Alltoall; where each rank has few partners,
// package phase is cheaper. It is collective.
func Alltoallv[T any](c *Comm, dst *Parts[T], src Parts[T], opts ...CallOption) error {
	var k call
	k.init(c, alltoallvCall, elementOf[T](), 0, opts)
	k.src = memory.Bytes(src.Values)
	k.needParts(dst == nil)
	k.checkCounts(src.Counts, len(src.Values))
	return k.run(func() error {
		counts := c.scratchLengths()
		if c.direct != nil {
			return alltoallvDirect(&k, dst, counts, src.Counts)
		}
		if err := k.alltoallPlain(memory.Bytes(counts), memory.Bytes(src.Counts)); err != nil {
			return err
		}
		from := k.cut(1, k.src, src.Counts) // before fit, which may reuse src.Counts
		k.dst = dst.fit(counts, k.src)
		into := k.cut(0, k.dst, counts)
		return k.route(config.Alltoallv, max(len(k.src), len(k.dst)),
			func() error { return c.plain.Alltoall(into, from) },
			func() (in, out [][]byte) { return from, into })
	})
}

// alltoallvDirect is Alltoallv between ranks that read each other's memory. It makes the lists of parts only if the
// engine asks for them, since they cost more than the rest of a sparse call. counts is scratch memory.
func alltoallvDirect[T any](k *call, dst *Parts[T], counts, sent []int) error {
	c := k.comm
	if err := c.direct.AlltoallCounts(counts, sent); err != nil {
		return err
	}
	from := c.direct.Cut(k.src, sent, k.element.size) // before fit, which may reuse sent
	k.dst = dst.fit(counts, k.src)
	return k.route(config.Alltoallv, max(len(k.src), len(k.dst)),
		func() error { return c.direct.Alltoallv(k.dst, counts, from) },
		func() (in, out [][]byte) { return from.Fill(k.cut(1, nil, nil)), k.cut(0, k.dst, counts) })
}

// fit gives p those counts, and room for their values that does not overlap src.
func (p *Parts[T]) fit(counts []int, src []byte) []byte {
	p.Counts = append(p.Counts[:0], counts...)
	p.Values = extend(p.Values[:0], sum(counts), src)
	return memory.Bytes(p.Values)
}

// extend lengthens s by n values that do not overlap src.
func extend[T any](s []T, n int, src []byte) []T {
	grown := slices.Grow(s, n)[:len(s)+n]
	if memory.Overlap(memory.Bytes(grown[len(s):]), src) {
		return slices.Grow(slices.Clip(s), n)[:len(s)+n]
	}
	return grown
}

func (k *call) needParts(missing bool) {
	if missing {
		k.fail(fmt.Errorf("dst is nil on rank %d, which receives into it", k.comm.rank))
	}
}

func (k *call) checkCounts(counts []int, values int) {
	if len(counts) != k.comm.size {
		k.fail(fmt.Errorf("src.Counts has %d entries, and needs one for each of the %d ranks", len(counts), k.comm.size))
	}
	for rank, n := range counts {
		if n < 0 || n > values {
			k.fail(fmt.Errorf("src.Counts[%d] is %d, outside 0 to the %d values of src", rank, n, values))
		}
	}
	if total := sum(counts); total != values {
		k.fail(fmt.Errorf("src.Values holds %d values, and src.Counts add up to %d", values, total))
	}
}

// scratchLengths is room for a number per rank that lasts until the next collective.
func (c *Comm) scratchLengths() []int {
	if c.lengths == nil {
		c.lengths = make([]int, c.size)
	}
	return c.lengths
}

func (c *Comm) allgatherCounts(counts []int, own int) error {
	counts[c.rank] = own
	return c.allgatherPlain(memory.Bytes(counts), memory.Bytes(counts[c.rank:c.rank+1]))
}

func sum(counts []int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}
