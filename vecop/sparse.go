package vecop

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"slices"
)

// Sparse is a range of a vector that is zero except at the positions listed.
type Sparse[T Scalar] struct {
	Offset, Len int // the range's first index, and its length

	// There are Count entries. Entry k puts its value at index Offset+Shift+its index,
	// which must lie in the range and differ from the other entries'.
	Count   int
	Values  []T
	Indices []int
	// The strides are read as in [Space.WrapStrided], so 1 takes every element.
	ValueStride, IndexStride int
	Shift                    int
	// Sorted promises that the indices ascend, which saves sorting them.
	Sorted bool
}

// SetSparse sets a range of z to src, whose fields must not change while the task is in use.
func SetSparse[T Scalar](z *Vector[T], src *Sparse[T]) (t Task[T]) {
	t.transform("SetSparse", sparseSetter[T]{src}, z)
	t.checked = true
	if src != nil {
		t.over(src.Offset, src.Len)
	}
	return t
}

type sparseSetter[T Scalar] struct{ *Sparse[T] }

// entry is a sparse value and its position in the range.
type entry[T Scalar] struct {
	at    int
	value T
}

// wordsPerEntry is the most words of bitmap that are worth clearing for each entry. Fewer entries are sorted instead.
const wordsPerEntry = 16

// Check validates the entries. Unless Run can take them where they lie, it leaves them in the job in ascending order.
func (s sparseSetter[T]) Check(j *job[T]) error {
	if err := s.checkCounts(); err != nil {
		return err
	}
	values, indices := newStrided(s.Values, s.Count, s.ValueStride), newStrided(s.Indices, s.Count, s.IndexStride)
	// If marking finds a fault, the slower checks below name it.
	marked := !s.Sorted && s.Len/64 <= wordsPerEntry*s.Count && s.mark(j, &indices)
	if !marked {
		if err := s.scan(&indices); err != nil {
			return err
		}
	}
	j.unchunked = (marked || s.Sorted) && j.inOnePiece() && !values.shares(&j.vectors[0].strided)
	if j.unchunked {
		return nil
	}
	j.entries = resize(j.entries, s.Count)
	if marked {
		s.placeByMarks(j, &values, &indices)
		return nil
	}
	for k := range j.entries {
		j.entries[k] = entry[T]{indices.at(k) + s.Shift, values.at(k)}
	}
	if s.Sorted {
		return nil
	}
	slices.SortFunc(j.entries, func(a, b entry[T]) int { return cmp.Compare(a.at, b.at) })
	for k := 1; k < len(j.entries); k++ {
		if at := j.entries[k].at; at == j.entries[k-1].at {
			return listedTwice(at - s.Shift)
		}
	}
	return nil
}

func (s sparseSetter[T]) checkCounts() error {
	if s.Sparse == nil {
		return errors.New("the sparse chunk is nil")
	}
	if s.Count < 0 || s.Count > s.Len {
		return fmt.Errorf("the count %d is outside 0 to the chunk's length %d", s.Count, s.Len)
	}
	if err := checkStride(len(s.Values), s.Count, s.ValueStride); err != nil {
		return fmt.Errorf("the values: %w", err)
	}
	if err := checkStride(len(s.Indices), s.Count, s.IndexStride); err != nil {
		return fmt.Errorf("the indices: %w", err)
	}
	return nil
}

// outside reports whether index+shift is outside 0 to n-1, or has overflowed into it.
func outside(index, shift, n int) bool { return uint(index+shift) >= uint(n) || index&shift < 0 }

func listedTwice(index int) error { return fmt.Errorf("index %d is listed twice", index) }

// scan checks that the indices are in range, and that they ascend if that is promised.
func (s sparseSetter[T]) scan(indices *strided[int]) error {
	if list := indices.data[indices.first:]; s.Sorted && indices.stride == 1 && s.Count > 0 &&
		ascends(list[:s.Count]) && !outside(list[0], s.Shift, s.Len) && !outside(list[s.Count-1], s.Shift, s.Len) {
		return nil
	}
	data, next, stride, shift, n, before := indices.data, indices.first, indices.stride, s.Shift, s.Len, -1
	for range s.Count {
		index := data[next]
		switch at := index + shift; {
		case outside(index, shift, n):
			return fmt.Errorf("index %d, shifted by %d, is outside the chunk's positions 0 to %d", index, shift, n-1)
		case at > before || !s.Sorted:
			before, next = at, next+stride
		case at == before:
			return listedTwice(index)
		default:
			return fmt.Errorf("index %d follows %d, although Sorted is set", index, before-shift)
		}
	}
	return nil
}

func ascends(list []int) bool {
	for ; len(list) > 4; list = list[4:] {
		if list[0] >= list[1] || list[1] >= list[2] || list[2] >= list[3] || list[3] >= list[4] {
			return false
		}
	}
	for i := 1; i < len(list); i++ {
		if list[i-1] >= list[i] {
			return false
		}
	}
	return true
}

// mark sets a bit in j.listed for each entry's position, and reports whether they are all in range and distinct.
func (s sparseSetter[T]) mark(j *job[T], indices *strided[int]) bool {
	j.listed = resize(j.listed, s.Len/64+1)
	clear(j.listed)
	if !setBits(j.listed, indices, s.Shift, s.Len) {
		return false
	}
	set := 0
	for _, word := range j.listed {
		set += bits.OnesCount64(word)
	}
	return set == s.Count
}

// setBits reports false if a position is outside 0 to n-1. words holds n/64+1.
func setBits(words []uint64, indices *strided[int], shift, n int) bool {
	if indices.stride == 1 && shift >= 0 { // An index plus the shift cannot then overflow into the range.
		for _, index := range indices.data[indices.first:][:indices.n] {
			at := uint(index + shift)
			if at/64 >= uint(len(words)) {
				return false
			}
			words[at/64] |= 1 << (at % 64)
		}
		return words[n/64]>>(n%64) == 0
	}
	for k := range indices.n {
		index := indices.at(k)
		if outside(index, shift, n) {
			return false
		}
		at := uint(index + shift)
		words[at/64] |= 1 << (at % 64)
	}
	return true
}

// placeByMarks sorts the entries without comparing them: each one's place is the number of bits set below its own.
func (s sparseSetter[T]) placeByMarks(j *job[T], values *strided[T], indices *strided[int]) {
	j.before = resize(j.before, len(j.listed))
	total := 0
	for i, word := range j.listed {
		j.before[i] = total
		total += bits.OnesCount64(word)
	}
	for k := range s.Count {
		at := uint(indices.at(k) + s.Shift)
		j.entries[j.before[at/64]+bits.OnesCount64(j.listed[at/64]&(1<<(at%64)-1))] = entry[T]{int(at), values.at(k)}
	}
}

func (s sparseSetter[T]) Run(j *job[T]) error {
	z, start := j.Out[0], j.Offset-j.span.first
	clear(z)
	if j.unchunked {
		s.scatter(z, s.Shift-start)
		return nil
	}
	k, _ := slices.BinarySearchFunc(j.entries, start, func(e entry[T], at int) int { return cmp.Compare(e.at, at) })
	for _, e := range j.entries[k:] {
		if e.at-start >= len(z) {
			break
		}
		z[e.at-start] = e.value
	}
	return nil
}

// scatter stores the entries whose indices, plus shift, lie in z.
func (s sparseSetter[T]) scatter(z []T, shift int) {
	values, indices := s.Values, s.Indices
	if s.ValueStride == 1 && s.IndexStride == 1 {
		values = values[:s.Count]
		for k, index := range indices[:len(values)] {
			if at := uint(index + shift); at < uint(len(z)) {
				z[at] = values[k]
			}
		}
		return
	}
	from, by := newStrided(values, s.Count, s.ValueStride), newStrided(indices, s.Count, s.IndexStride)
	for k := range s.Count {
		if at := uint(by.at(k) + shift); at < uint(len(z)) {
			z[at] = from.at(k)
		}
	}
}
