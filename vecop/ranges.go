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
	t.fetch("Get", memory.Of(dst), x, i, 1)
	return t
}

// GetRange fills dst with the elements from index first on. Its length is the same
// on all ranks, even with [Task.Root].
func GetRange[T Scalar](dst []T, x *Vector[T], first int) (t Task[T]) {
	if dst == nil {
		dst = []T{}
	}
	t.fetch("GetRange", memory.Bytes(dst), x, first, len(dst))
	return t
}

func (t *Task[T]) fetch(name string, dst []byte, x *Vector[T], first, n int) {
	t.name, t.op, t.merger, t.dst = name, getter[T]{}, getter[T]{}, dst
	t.hold(x)
	t.over(first, n)
}

// getter is the operator of Get and GetRange. Its object is a [filled], followed by the bytes of the range.
type getter[T Scalar] struct{}

// filled says which of a range's bytes have been filled in.
type filled struct{ from, to int }

func splitRange(image []byte) (*filled, []byte) {
	return memory.Object[filled](image), image[memory.SizeOf[filled]():]
}

// extendRange adds the bytes from position at on, which follow those already there.
func extendRange(image []byte, at int, more []byte) {
	if len(more) == 0 {
		return
	}
	f, data := splitRange(image)
	if f.from == f.to {
		f.from = at
	}
	f.to = at + copy(data[at:], more)
}

func (getter[T]) Begin(j *job[T]) error {
	j.clearImage(memory.SizeOf[filled]() + j.span.n*memory.SizeOf[T]())
	return nil
}

func (getter[T]) Run(j *job[T]) error {
	extendRange(j.image, (j.Offset-j.span.first)*memory.SizeOf[T](), memory.Bytes(j.In[0]))
	return nil
}

func (getter[T]) Merge(_ *job[T], acc, x []byte) {
	f, data := splitRange(x)
	extendRange(acc, f.from, data[f.from:f.to])
}

func (getter[T]) Deliver(j *job[T]) {
	f, data := splitRange(j.result)
	copy(j.dst[f.from:], data[f.from:f.to])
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

func (s setter[T]) Check(j *job[T]) error {
	if err := checkStride(len(j.values), j.span.n, int(j.whole)); err != nil {
		return fmt.Errorf("the values: %w", err)
	}
	if source := s.source(j); source.shares(&j.vectors[0].strided) {
		return errors.New("the values overlap the vector")
	}
	return nil
}

func (s setter[T]) Run(j *job[T]) error {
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

// Check validates the entries, and leaves them in the job in ascending order.
func (s sparseSetter[T]) Check(j *job[T]) (err error) {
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

func (sparseSetter[T]) Run(j *job[T]) error {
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
