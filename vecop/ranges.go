package vecop

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/skein-hpc/skein/internal/memory"
)

// Get sets dst to element i.
func Get[T Scalar](dst *T, x *Vector[T], i int) (t Task[T]) {
	t.fetch("Get", x, i, 1)
	if dst != nil {
		t.dst = dst
	}
	return t
}

// GetRange fills dst with the elements from index first on. Its length is the same
// on all ranks, even with [Task.Root].
func GetRange[T Scalar](dst []T, x *Vector[T], first int) (t Task[T]) {
	t.fetch("GetRange", x, first, len(dst))
	t.dst, t.values = intoValues{}, dst
	return t
}

// intoValues stands for an object that is the task's values.
type intoValues struct{}

func (t *Task[T]) fetch(name string, x *Vector[T], first, n int) {
	t.name, t.op, t.object = name, getter[T]{}, getter[T]{}
	t.hold(x)
	t.over(first, n)
}

// getter's object is the bounds of the part of a range that is filled in, and then the range.
type getter[T Scalar] struct{}

const boundWords = 2

func (getter[T]) begin(j *job[T]) error {
	j.clearImage(boundWords + wordsFor[T](j.span.n))
	return nil
}

func (getter[T]) elements(image []uint64) []T {
	return memory.View[T](memory.Bytes(image[boundWords:]))
}

// extend adds the elements from position at on, which follow those already there.
func (g getter[T]) extend(image []uint64, at uint64, elements []T) {
	if len(elements) == 0 {
		return
	}
	if image[0] == image[1] {
		image[0] = at
	}
	image[1] = at + uint64(copy(g.elements(image)[at:], elements))
}

func (g getter[T]) apply(j *job[T]) error {
	g.extend(j.image, uint64(j.Offset-j.span.first), j.In[0])
	return nil
}

func (g getter[T]) combine(_ *job[T], acc, x []uint64) { g.extend(acc, x[0], g.elements(x)[x[0]:x[1]]) }

func (g getter[T]) deliver(j *job[T]) {
	found := g.elements(j.image)[j.image[0]:j.image[1]]
	if one, ok := j.dst.(*T); !ok {
		copy(j.values[j.image[0]:], found)
	} else if len(found) > 0 {
		*one = found[0]
	}
}

// Set sets element i to a.
func Set[T Scalar](z *Vector[T], i int, a T) (t Task[T]) {
	t.transform("Set", filler[T]{}, z)
	t.over(i, 1)
	t.a = a
	return t
}

// SetRange sets the n elements from index first on to those that values holds at
// the given stride, which is read as in [Space.WrapStrided].
func SetRange[T Scalar](z *Vector[T], first, n int, values []T, stride int) (t Task[T]) {
	t.transform("SetRange", setter[T]{}, z)
	t.over(first, n)
	t.checked = true
	t.values, t.whole = values, uint64(stride)
	return t
}

type setter[T Scalar] struct{}

func (setter[T]) source(j *job[T]) strided[T] { return newStrided(j.values, j.span.n, int(j.whole)) }

func (s setter[T]) check(j *job[T]) error {
	if err := checkStride(len(j.values), j.span.n, int(j.whole)); err != nil {
		return fmt.Errorf("the values: %w", err)
	}
	if source := s.source(j); source.shares(&j.vector(0).strided) {
		return errors.New("the values overlap the vector")
	}
	return nil
}

func (s setter[T]) apply(j *job[T]) error {
	source := s.source(j)
	source.gather(j.Out[0], j.Offset-j.span.first)
	return nil
}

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

// check leaves the entries in the job, in ascending order.
func (s sparseSetter[T]) check(j *job[T]) (err error) {
	if j.entries, err = s.list(j.entries[:0]); err != nil {
		return err
	}
	if !s.Sorted {
		slices.SortFunc(j.entries, func(a, b entry[T]) int { return cmp.Compare(a.at, b.at) })
	}
	for k := 1; k < len(j.entries); k++ {
		switch before, index := j.entries[k-1].at-s.Shift, j.entries[k].at-s.Shift; {
		case index == before:
			return fmt.Errorf("index %d is listed twice", index)
		case index < before:
			return fmt.Errorf("index %d follows %d, although Sorted is set", index, before)
		}
	}
	return nil
}

func (s sparseSetter[T]) list(entries []entry[T]) ([]entry[T], error) {
	if s.Sparse == nil {
		return nil, errors.New("the sparse chunk is nil")
	}
	if s.Count < 0 || s.Count > s.Len {
		return nil, fmt.Errorf("the count %d is outside 0 to the chunk's length %d", s.Count, s.Len)
	}
	if err := checkStride(len(s.Values), s.Count, s.ValueStride); err != nil {
		return nil, fmt.Errorf("the values: %w", err)
	}
	if err := checkStride(len(s.Indices), s.Count, s.IndexStride); err != nil {
		return nil, fmt.Errorf("the indices: %w", err)
	}
	values, indices := newStrided(s.Values, s.Count, s.ValueStride), newStrided(s.Indices, s.Count, s.IndexStride)
	for k := range s.Count {
		index := indices.at(k)
		at := index + s.Shift
		if wrapped := (at < index) != (s.Shift < 0); wrapped || at < 0 || at >= s.Len {
			return nil, fmt.Errorf("index %d, shifted by %d, is outside the chunk's positions 0 to %d", index, s.Shift, s.Len-1)
		}
		entries = append(entries, entry[T]{at, values.at(k)})
	}
	return entries, nil
}

func (sparseSetter[T]) apply(j *job[T]) error {
	z, start := j.Out[0], j.Offset-j.span.first
	clear(z)
	k, _ := slices.BinarySearchFunc(j.entries, start, func(e entry[T], at int) int { return cmp.Compare(e.at, at) })
	for _, e := range j.entries[k:] {
		if e.at-start >= len(z) {
			break
		}
		z[e.at-start] = e.value
	}
	return nil
}
