package vecop

// Task is an operator bound to its object, vectors and parameters, ready for
// [Space.Apply]. It is a plain value that may be applied many times. Its methods
// do not communicate, and a fault in it is reported when it is applied.
//
// To apply one operator to several columns, pass one task for each.
type Task[T Scalar] struct {
	name   string
	op     operator[T]
	object object[T] // nil unless the task reduces
	dst    any       // the caller's object, whose type object knows; nil if there is none

	// The vectors, outputs first, are few[:held] and then more. Holding the
	// first few in place keeps an argument list off the heap.
	few           [6]*Vector[T]
	more          []*Vector[T]
	outputs       int
	held          uint8
	checked       bool // op is a checker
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

// operator is what differs between tasks in the pass over memory.
type operator[T Scalar] interface {
	// apply works on the job's current chunk.
	apply(j *job[T]) error
}

// checker is an operator whose parameters can be wrong.
type checker[T Scalar] interface {
	check(j *job[T]) error
}

// object is what differs between reductions in keeping and merging their results.
type object[T Scalar] interface {
	// begin gives the job a fresh identity. Even if it fails, it leaves the job
	// the same size on the wire as on the other ranks.
	begin(j *job[T]) error
	// combine folds x into acc. Both are in wire form, and x is from higher ranks.
	combine(j *job[T], acc, x []uint64)
	// deliver combines the job's result into the caller's object.
	deliver(j *job[T])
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
	for i, v := range vectors[:n] {
		t.few[i] = v
	}
	if t.held = uint8(n); n < len(vectors) {
		t.more = append(t.more, vectors[n:]...)
	}
}

func (t *Task[T]) vectors() int { return int(t.held) + len(t.more) }

func (t *Task[T]) vector(i int) *Vector[T] {
	if i < int(t.held) {
		return t.few[i]
	}
	return t.more[i-int(t.held)]
}

// over restricts the task to n of the indices that its operator sees.
func (t *Task[T]) over(first, n int) { t.ranged, t.span = true, span{first, n} }

// transform makes t a task that writes the first of its vectors. Tasks are filled in
// where they will be returned, because copying one costs as much as a short operation.
func (t *Task[T]) transform(name string, op operator[T], vectors ...*Vector[T]) {
	t.name, t.op, t.outputs = name, op, 1
	t.hold(vectors...)
}

// reducer is a standard reduction into an R, which holds no pointers and whose
// zero value is the identity. It has no fields, so making a task allocates nothing.
type reducer[T Scalar, R any] interface {
	reduce(acc *R, j *job[T]) error
	merge(acc, x *R)
}

// standard makes an operator and an object of the reducer K.
type standard[K reducer[T, R], T Scalar, R any] struct{}

// reduction makes t a task that reads its vectors with K.
func reduction[K reducer[T, R], T Scalar, R any](t *Task[T], name string, dst *R, vectors ...*Vector[T]) {
	t.name, t.op, t.object = name, standard[K, T, R]{}, standard[K, T, R]{}
	if dst != nil {
		t.dst = dst
	}
	t.hold(vectors...)
}

func (standard[K, T, R]) begin(j *job[T]) error {
	var identity R
	j.image = resize(j.image, wordsFor[R](1))
	*objectIn[R](j.image) = identity
	return nil
}

func (standard[K, T, R]) apply(j *job[T]) error {
	var k K
	return k.reduce(objectIn[R](j.image), j)
}

func (standard[K, T, R]) combine(_ *job[T], acc, x []uint64) {
	var k K
	k.merge(objectIn[R](acc), objectIn[R](x))
}

func (standard[K, T, R]) deliver(j *job[T]) {
	var k K
	k.merge(j.dst.(*R), objectIn[R](j.image))
}
