package vecop

import (
	"crypto/subtle"
	"errors"
	"fmt"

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
	t.checked = true
	t.hold(x)
	t.over(first, n)
}

// getter is the operator of Get and GetRange. Its object is a [filled], followed by the bytes of the range.
type getter[T Scalar] struct{}

// filled bounds the bytes of a range that have been filled in. Within it, those of other ranks' elements are zero.
type filled struct{ from, to int }

func splitRange(image []byte) (*filled, []byte) {
	return memory.Object[filled](image), image[memory.SizeOf[filled]():]
}

func (f *filled) include(from, to int) {
	switch {
	case f.from == f.to:
		*f = filled{from, to}
	case from < to:
		*f = filled{min(f.from, from), max(f.to, to)}
	}
}

func (getter[T]) Begin(j *job[T]) error {
	if j.isShared() {
		j.clearImage(memory.SizeOf[filled]() + j.span.n*memory.SizeOf[T]())
	}
	return nil
}

// Check readies an object that is not sent. If nothing can fail or change the vector later, the elements go straight
// to the caller's slice.
func (getter[T]) Check(j *job[T]) error {
	if j.isShared() {
		return nil
	}
	if j.unchunked = j.inOnePiece(); !j.unchunked {
		j.clearImage(memory.SizeOf[filled]() + j.span.n*memory.SizeOf[T]())
	}
	return nil
}

func (getter[T]) Run(j *job[T]) error {
	at, more := (j.Offset-j.span.first)*memory.SizeOf[T](), memory.Bytes(j.In[0])
	if j.unchunked {
		copy(j.dst[at:], more)
		return nil
	}
	f, data := splitRange(j.image)
	f.include(at, at+copy(data[at:], more))
	return nil
}

func (getter[T]) Merge(_ *job[T], acc, x []byte) {
	total, into := splitRange(acc)
	f, data := splitRange(x)
	subtle.XORBytes(into[f.from:f.to], into[f.from:f.to], data[f.from:f.to]) // Each byte is zero on all ranks but one.
	total.include(f.from, f.to)
}

func (getter[T]) Deliver(j *job[T]) {
	if j.unchunked {
		return
	}
	f, data := splitRange(j.result)
	if !j.local || j.space.groups == nil {
		copy(j.dst[f.from:], data[f.from:f.to])
		return
	}
	// Between this rank's ranges, the caller's elements stay as they are.
	size := memory.SizeOf[T]()
	for _, group := range j.space.groupsIn(j.lo, j.hi) {
		for _, r := range group {
			if from, to := (max(r.first, j.lo)-j.lo)*size, (min(r.end(), j.hi)-j.lo)*size; from < to {
				copy(j.dst[from:], data[from:to])
			}
		}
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
