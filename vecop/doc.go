// Package vecop applies element-wise operators to vectors that are spread over
// the ranks of a communicator. An operator's author writes no communication code.
//
// A [Space] says which elements each rank holds, and wraps the caller's slices
// as vectors. Functions such as [Dot] and [Axpy], and the On method of an
// [Operator] or a [Transform], bind an operator to its arguments as a [Task].
// They do not communicate, and touch no data. [Space.Apply] runs any number of
// tasks in one pass over memory and at most one collective:
//
//	err := s.Apply(vecop.Axpy(r, -alpha, q), vecop.Dot(&rr, r, r), vecop.NormInf(&worst, r))
//
// A reduction combines its result into the caller's object, so successive calls
// accumulate. The zero value of every standard object is its identity: reset the
// object to get a fresh result.
//
// [ReproducibleSum], [ReproducibleDot] and [ReproducibleNorm2] give the same bits
// for any number of ranks, any split of the vector, and any processor.
package vecop

// Real is the element types that have an order.
type Real interface{ float32 | float64 }

// Scalar is the element types of vectors.
type Scalar interface{ Real | complex64 | complex128 }
