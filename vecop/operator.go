package vecop

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/skein-hpc/skein/internal/memory"
)

// Chunk is the same run of elements from each of a task's vectors. An operator's
// result must not depend on where vectors are cut into chunks, apart from rounding.
// A rank's chunks come in ascending order, and none is empty.
//
// The slices are contiguous whatever the vectors' strides, and are valid only during
// the call. The operator must not change the elements of In.
type Chunk[T Scalar] struct {
	Offset  int // element k has index Offset+k
	Len     int // of every slice in Out and In
	Out, In [][]T
}

// Transform is a user's operator that changes vectors and reduces nothing.
// Its parameters are whatever Apply's closure holds.
type Transform[T Scalar] struct {
	Name            string // for errors
	Outputs, Inputs int    // how many vectors it may change, and how many it only reads
	Apply           func(c Chunk[T]) error
}

// On binds the operator to its vectors, outputs first. It is not collective.
func (op *Transform[T]) On(vectors ...*Vector[T]) (t Task[T]) {
	t.name, t.op, t.outputs = op.Name, userTransform[T]{op}, op.Outputs
	t.checked = true
	t.hold(vectors...)
	return t
}

type userTransform[T Scalar] struct{ *Transform[T] }

func (userTransform[T]) UsesIndices() {}

func (op userTransform[T]) Run(j *job[T]) error { return op.Apply(j.Chunk) }

func (op userTransform[T]) Check(j *job[T]) error {
	if op.Apply == nil {
		return errors.New("the operator's Apply is nil")
	}
	return j.checkCounts(op.Outputs, op.Inputs)
}

func (j *job[T]) checkCounts(outputs, inputs int) error {
	if min(outputs, inputs) < 0 || outputs != j.outputs || len(j.vectors) != outputs+inputs {
		return fmt.Errorf("the operator takes %d output and %d input vectors, and was given %d in all", outputs, inputs, len(j.vectors))
	}
	return nil
}

// Operator is a user's operator that reduces vectors to an object of type R, and may
// change vectors too. Its parameters are whatever its functions' closures hold.
//
// An R without pointers is sent as it is. For any other, *R must implement [encoding.BinaryUnmarshaler], and
// [encoding.BinaryAppender] or [encoding.BinaryMarshaler], as [State] does. Encodings may differ in length; a call
// in which one is longer than any before it may repeat its collective. With an R of size zero the operator reduces
// nothing, and nothing is sent.
type Operator[T Scalar, R any] struct {
	Name            string // for errors; the same on all ranks
	Outputs, Inputs int    // how many vectors it may change, and how many it only reads

	// Identity turns a zero R into the identity of Combine. It may be nil if the zero R is that already. The
	// caller's own object is combined with the result, so it too should start as the identity.
	Identity func(acc *R)
	// Apply adds a chunk to acc.
	Apply func(acc *R, c Chunk[T]) error
	// Combine folds x into acc, keeping none of x's memory. It must be associative,
	// but need not commute: x always comes from a higher rank than acc, or from a later call. Its elements are then
	// the later ones, unless the space comes from [NewSpaceInRanges] and the ranks' ranges are in another order.
	// After [Space.Start], Combine and Identity may run on another goroutine.
	Combine func(acc, x *R)
}

// On binds the operator to the object that its result is combined into, and to its
// vectors, outputs first. It is not collective.
func (op *Operator[T, R]) On(dst *R, vectors ...*Vector[T]) (t Task[T]) {
	t.name, t.op, t.outputs = op.Name, userOperator[T, R]{op}, op.Outputs
	if memory.SizeOf[R]() > 0 {
		t.merger = userOperator[T, R]{op}
	}
	t.dst = memory.Of(dst)
	t.checked = true
	t.hold(vectors...)
	return t
}

type userOperator[T Scalar, R any] struct{ *Operator[T, R] }

func (userOperator[T, R]) UsesIndices() {}

// scratch is what a job keeps from call to call for objects of type R.
type scratch[R any] struct {
	flat bool // R holds no pointers, and lives in the job's image
	// The rest serves an R with pointers.
	local, left, right R
	encoded            []byte
	fault              error // from combining encoded objects
}

func scratchOf[R any, T Scalar](j *job[T]) *scratch[R] {
	for _, kept := range j.kept {
		if s, ok := kept.(*scratch[R]); ok {
			return s
		}
	}
	s := &scratch[R]{flat: memory.CheckFlat(reflect.TypeFor[R]()) == nil}
	j.kept = append(j.kept, s)
	return s
}

func (op userOperator[T, R]) Check(j *job[T]) error {
	switch {
	case op.Apply == nil:
		return errors.New("the operator's Apply is nil")
	case op.Combine == nil && j.merger != nil:
		return errors.New("the operator's Combine is nil")
	}
	return j.checkCounts(op.Outputs, op.Inputs)
}

func (op userOperator[T, R]) Begin(j *job[T]) error {
	s := scratchOf[R](j)
	if s.flat {
		j.clearImage(memory.SizeOf[R]())
		op.reset(accumulator[R](j))
		return nil
	}
	j.coder, s.fault = op, nil
	op.reset(&s.local)
	if state, ok := any(&s.local).(*State); ok && j.dst != nil && j.receives() {
		return state.accepts(memory.Object[State](j.dst))
	}
	return checkMarshaling(&s.local)
}

// reset makes r the identity.
func (op userOperator[T, R]) reset(r *R) {
	if state, ok := any(r).(*State); ok {
		state.Reset(0, 0, 0)
	} else {
		var zero R
		*r = zero
	}
	if op.Identity != nil {
		op.Identity(r)
	}
}

// object returns the job's R. That lives in image, unless it has size zero or holds pointers.
func (userOperator[T, R]) object(j *job[T], image []byte) *R {
	if j.merger == nil || j.coder != nil {
		return &scratchOf[R](j).local
	}
	return memory.Object[R](image)
}

func (op userOperator[T, R]) Run(j *job[T]) error { return op.Apply(op.object(j, j.image), j.Chunk) }

func (op userOperator[T, R]) Merge(j *job[T], acc, x []byte) {
	if j.coder != nil {
		op.combineEncoded(scratchOf[R](j), memory.View[uint64](acc), memory.View[uint64](x))
		return
	}
	op.Combine(objects[R](acc, x))
}

func (op userOperator[T, R]) Deliver(j *job[T]) {
	dst := memory.Object[R](j.dst)
	if state, ok := any(dst).(*State); ok && state.empty() {
		op.reset(dst)
	}
	op.Combine(dst, op.object(j, j.result))
}
