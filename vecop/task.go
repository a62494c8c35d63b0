package vecop

import "github.com/skein-hpc/skein/internal/memory"

// Task is an operator bound to its object, vectors and parameters, ready for
// [Space.Apply]. It is a plain value that may be applied many times. Its methods
// do not communicate, and a fault in it is reported when it is applied.
//
// To apply one operator to several columns, pass one task for each.
type Task[T Scalar] struct {
	name   string
	op     operator[T]
	merger merger[T] // nil unless the task reduces
	dst    []byte    // the memory of the caller's object; nil if there is none

	// The vectors, outputs first, are few[:held] and then more. Holding the
	// first few in place keeps an argument list off the heap.
	few           [6]*Vector[T]
	more          []*Vector[T]
	outputs       int
	held          uint8
	bytes         uint16 // the size of a standard object; 0 if merger is a customObject
	checked       bool   // op is a checker
	local, rooted bool
	// windowed and ranged say whether window and span are in use.
	windowed, ranged bool

	root   int
	window window
	span   span // the only indices that the operator touches

	a, b   T
	values []T
	whole  uint64 // an integer parameter
}

type span struct{ first, n int }

type window struct {
	span
	index int
}

// operator is a task's own work in the pass over memory.
type operator[T Scalar] interface {
	// Run works on the job's current chunk.
	Run(j *job[T]) error
}

// indexUser is an operator that reads its chunk's Offset. Any other may be given several ranges as one chunk, unless
// its task has a window or a span.
type indexUser interface{ UsesIndices() }

// indexed makes an indexUser of the operator that embeds it.
type indexed struct{}

func (indexed) UsesIndices() {}

// checker is an operator whose parameters can be wrong.
type checker[T Scalar] interface {
	Check(j *job[T]) error
}

// merger folds one of a reduction's objects into another.
type merger[T Scalar] interface {
	// Merge combines x into acc. Both are in the form in which they are sent, and x comes from a higher rank.
	Merge(j *job[T], acc, x []byte)
}

// customObject is a merger whose object does not start as zeros, or is sent in another form than the caller's.
type customObject[T Scalar] interface {
	// Begin sets the job's object to the identity. Even if it fails, the object has the same size in the message as
	// on the other ranks.
	Begin(j *job[T]) error
	// Deliver combines the job's result into the caller's object.
	Deliver(j *job[T])
}

// Window restricts the task to the n elements from global index first, and has its
// operator see the first of them as index. Indices that the task takes or gives are
// those that the operator sees. Ranks outside the window still take part.
func (t Task[T]) Window(first, n, index int) Task[T] {
	t.windowed, t.window = true, window{span{first, n}, index}
	return t
}

// Root has only the given rank's object receive the result, which otherwise every
// rank's does. The other ranks may pass a nil object.
func (t Task[T]) Root(rank int) Task[T] {
	t.local, t.rooted, t.root = false, true, rank
	return t
}

// Local has the task reduce this rank's elements alone, without communicating.
func (t Task[T]) Local() Task[T] {
	t.local, t.rooted, t.root = true, false, 0
	return t
}

// hold gives the task its vectors.
func (t *Task[T]) hold(vectors ...*Vector[T]) {
	n := min(len(vectors), len(t.few))
	for i := range n { // quicker than a call to copy
		t.few[i] = vectors[i]
	}
	if t.held = uint8(n); n < len(vectors) {
		t.more = append(t.more, vectors[n:]...)
	}
}

// over restricts the task to n of the indices that its operator sees.
func (t *Task[T]) over(first, n int) { t.ranged, t.span = true, span{first, n} }

// transform makes t a task that writes the first of its vectors. It fills t in place, because copying a Task costs
// as much as a short operation.
func (t *Task[T]) transform(name string, op operator[T], vectors ...*Vector[T]) {
	t.name, t.op, t.outputs = name, op, 1
	t.hold(vectors...)
}

// reduction makes t a task that reads its vectors into an R, which holds no pointers and
// whose zero value is the identity. op has no fields, so that nothing is allocated.
func reduction[T Scalar, R any](t *Task[T], name string, op operator[T], m merger[T], dst *R, vectors ...*Vector[T]) {
	t.name, t.op, t.merger, t.dst, t.bytes = name, op, m, memory.Of(dst), uint16(memory.SizeOf[R]())
	t.hold(vectors...)
}

// accumulator is the object that a standard reduction adds chunks to.
func accumulator[R any, T Scalar](j *job[T]) *R { return memory.Object[R](j.image) }

func objects[R any](acc, x []byte) (*R, *R) { return memory.Object[R](acc), memory.Object[R](x) }
