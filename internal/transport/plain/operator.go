package plain

import (
	"math"
	"slices"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

// Func is a caller's operation, which sets acc to acc combined with x.
type Func[T any] func(acc, x []T)

// Combine implements [transport.Combiner].
func (f Func[T]) Combine(dst, mine, theirs []byte, theirsFirst bool) {
	if theirsFirst {
		f(memory.View[T](theirs), memory.View[T](mine))
		copy(dst, theirs)
		return
	}
	assign(dst, mine)
	f(memory.View[T](dst), memory.View[T](theirs))
}

// Operator is a built-in operation on one type. Its Combine leaves theirs unchanged.
type Operator interface {
	transport.Combiner
	// Fold combines into dst the same length of each rank's Buf, from start on, taking the last rank first.
	Fold(dst []byte, ranks []transport.Shared, start int, theirsFirst bool)
	// Identity fills dst with the value that changes nothing.
	Identity(dst []byte)
}

// Builtin returns the operator for op on t, or nil if op is not defined on t.
func Builtin(t transport.Type, op transport.Op) Operator { return builtins[t][op] }

type operators [transport.BitXor + 1]Operator

var builtins = [...]operators{
	transport.Int8:       integerOperators[int8](math.MinInt8, math.MaxInt8),
	transport.Int16:      integerOperators[int16](math.MinInt16, math.MaxInt16),
	transport.Int32:      integerOperators[int32](math.MinInt32, math.MaxInt32),
	transport.Int64:      integerOperators[int64](math.MinInt64, math.MaxInt64),
	transport.Uint8:      integerOperators[uint8](0, math.MaxUint8),
	transport.Uint16:     integerOperators[uint16](0, math.MaxUint16),
	transport.Uint32:     integerOperators[uint32](0, math.MaxUint32),
	transport.Uint64:     integerOperators[uint64](0, math.MaxUint64),
	transport.Float32:    floatOperators[float32](),
	transport.Float64:    floatOperators[float64](),
	transport.Complex64:  complexOperators[complex64, float32](),
	transport.Complex128: complexOperators[complex128, float64](),
}

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

type ordered interface{ integer | float32 | float64 }

type operator[T any] struct {
	identity T
	apply    func(dst, a, b []T) // dst may be a or b
}

func (o *operator[T]) Combine(dst, mine, theirs []byte, theirsFirst bool) {
	// Both partners must use the same operand order, so that they keep the same one
	// of two NaNs.
	if theirsFirst {
		mine, theirs = theirs, mine
	}
	o.apply(memory.View[T](dst), memory.View[T](mine), memory.View[T](theirs))
}

func (o *operator[T]) Fold(dst []byte, ranks []transport.Shared, start int, theirsFirst bool) {
	acc := memory.View[T](dst)
	for i := range slices.Backward(ranks) {
		if theirs := memory.View[T](ranks[i].Buf[start:][:len(dst)]); theirsFirst {
			o.apply(acc, theirs, acc)
		} else {
			o.apply(acc, acc, theirs)
		}
	}
}

func (o *operator[T]) Identity(dst []byte) {
	values := memory.View[T](dst)
	const block = 1024 // values, which are copied onwards from the cache
	for i := range values[:min(block, len(values))] {
		values[i] = o.identity
	}
	for at := block; at < len(values); at += block {
		copy(values[at:], values[:block])
	}
}

// floatSum folds a few values without a call of the kernel for each rank.
type floatSum[T float32 | float64] struct{ operator[T] }

func (o *floatSum[T]) Fold(dst []byte, ranks []transport.Shared, start int, theirsFirst bool) {
	const few = 4
	var sums [few]T
	acc := memory.View[T](dst)
	if len(acc) <= few {
		copy(sums[:], acc)
		for i := range slices.Backward(ranks) {
			for j, x := range memory.View[T](ranks[i].Buf[start:][:len(dst)]) {
				sums[j] += x
			}
		}
		if total := sums[0] + sums[1] + sums[2] + sums[3]; !math.IsNaN(float64(total)) {
			copy(acc, sums[:])
			return
		}
	}
	o.operator.Fold(dst, ranks, start, theirsFirst) // Only the kernel fixes which of two NaNs survives.
}

func orderedOperators[T ordered](lowest, highest T) operators {
	return operators{
		transport.Sum:        &operator[T]{0, sumOf[T]},
		transport.Prod:       &operator[T]{1, productOf[T]},
		transport.Min:        &operator[T]{highest, minOf[T]},
		transport.Max:        &operator[T]{lowest, maxOf[T]},
		transport.LogicalAnd: &operator[T]{1, logical[T]([3]T{0, 0, 1})},
		transport.LogicalOr:  &operator[T]{0, logical[T]([3]T{0, 1, 1})},
		transport.LogicalXor: &operator[T]{0, logical[T]([3]T{0, 1, 0})},
	}
}

func integerOperators[T integer](lowest, highest T) operators {
	ops := orderedOperators(lowest, highest)
	ops[transport.BitAnd] = &operator[T]{^T(0), andOf[T]}
	ops[transport.BitOr] = &operator[T]{0, orOf[T]}
	ops[transport.BitXor] = &operator[T]{0, xorOf[T]}
	return ops
}

func floatOperators[T float32 | float64]() operators {
	ops := orderedOperators(T(math.Inf(-1)), T(math.Inf(1)))
	ops[transport.Sum] = &floatSum[T]{operator[T]{0, kernel.Add[T]}}
	return ops
}

func complexOperators[T complex64 | complex128, Part float32 | float64]() operators {
	return operators{
		transport.Sum:  &floatSum[Part]{operator[Part]{0, kernel.Add[Part]}},
		transport.Prod: &operator[T]{1, productOf[T]},
	}
}

func sumOf[T ordered](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] + b[i]
	}
}

func productOf[T ordered | complex64 | complex128](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] * b[i]
	}
}

func minOf[T ordered](dst, a, b []T) {
	for i := range dst {
		dst[i] = min(a[i], b[i])
	}
}

func maxOf[T ordered](dst, a, b []T) {
	for i := range dst {
		dst[i] = max(a[i], b[i])
	}
}

func andOf[T integer](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] & b[i]
	}
}

func orOf[T integer](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] | b[i]
	}
}

func xorOf[T integer](dst, a, b []T) {
	for i := range dst {
		dst[i] = a[i] ^ b[i]
	}
}

// logical is the operation whose results for zero, one and two true operands are given.
func logical[T ordered](results [3]T) func(dst, a, b []T) {
	return func(dst, a, b []T) {
		for i := range dst {
			trues := 0
			if a[i] != 0 {
				trues++
			}
			if b[i] != 0 {
				trues++
			}
			dst[i] = results[trues]
		}
	}
}
