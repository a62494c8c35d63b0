package vecop

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
)

// WrapPieces makes a vector of the slices one after another, without copying. They
// hold exactly this rank's elements, and share none. An operator's chunks then end
// where a piece does. It is not collective.
//
// Unless at most one piece has elements, the vector's Data is nil and its Stride 0.
func (s *Space[T]) WrapPieces(pieces [][]T) (*Vector[T], error) {
	p, n := new(scattered[T]), 0
	for _, data := range pieces {
		if len(data) > 0 {
			n += len(data)
			p.pieces, p.ends = append(p.pieces, newStrided(data, len(data), 1)), append(p.ends, n)
		}
	}
	switch {
	case n != s.local:
		return nil, fmt.Errorf("vecop: WrapPieces: the slices hold %d elements, and rank %d's part of a vector holds %d", n, s.rank, s.local)
	case len(p.pieces) == 0:
		return s.New(), nil
	case len(p.pieces) == 1:
		return s.vector(p.pieces[0]), nil
	}
	p.byAddress = slices.Clone(p.pieces)
	slices.SortFunc(p.byAddress, func(a, b strided[T]) int { return cmp.Compare(a.low, b.low) })
	low, high := p.byAddress[0].low, uintptr(0)
	for _, piece := range p.byAddress {
		if piece.low < high {
			return nil, fmt.Errorf("vecop: WrapPieces: two of rank %d's slices overlap", s.rank)
		}
		high = piece.high
	}
	return s.vector(strided[T]{n: n, low: low, high: high, scattered: p}), nil
}

// scattered is elements that lie in several slices, each at a stride of 1.
type scattered[E Scalar | int] struct {
	pieces, byAddress []strided[E]
	ends              []int // the index that follows each piece
}

// from is the elements from k to the end of its piece.
func (p *scattered[E]) from(k int) []E {
	i, _ := slices.BinarySearch(p.ends, k+1)
	data := p.pieces[i].data
	return data[len(data)-(p.ends[i]-k):]
}

// same reports whether p and q are the same pieces. Either may be nil, for a vector in one slice.
func (p *scattered[E]) same(q *scattered[E]) bool {
	if p == q || p == nil || q == nil {
		return p == q
	}
	return slices.EqualFunc(p.pieces, q.pieces, func(a, b strided[E]) bool { return a.same(&b) })
}

func (p *scattered[E]) shares(w *strided[E]) bool {
	first := sort.Search(len(p.byAddress), func(i int) bool { return p.byAddress[i].high > w.low })
	for i := first; i < len(p.byAddress) && p.byAddress[i].low < w.high; i++ {
		if p.byAddress[i].shares(w) {
			return true
		}
	}
	return false
}

// runByPiece runs the operator on the elements from lo up to hi, in chunks that end wherever a piece of a vector
// does.
func (j *job[T]) runByPiece(lo, hi int) error {
	for lo < hi {
		n := hi - lo
		for _, v := range j.vectors {
			if v.scattered != nil {
				n = min(n, len(v.scattered.from(lo)))
			}
		}
		j.Len = n
		if err := j.runOnCopies(lo, lo+n); err != nil {
			return err
		}
		lo, j.Offset = lo+n, j.Offset+n
	}
	return nil
}
