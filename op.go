package skein

import (
	"cmp"
	"fmt"

	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/plain"
)

// Op is a built-in way to combine numbers, element by element.
type Op int

// The operations. Integers wrap round, and Min and Max treat NaN and the signs
// of zero as Go's min and max do. The logical operations take any non-zero
// value as true, and give 0 or 1. The bitwise ones are for integers. Complex
// numbers have Sum and Prod only.
const (
	Sum Op = iota
	Prod
	Min
	Max
	LogicalAnd
	LogicalOr
	LogicalXor
	BitAnd
	BitOr
	BitXor
)

// callersOp stands for a combine function.
const callersOp Op = -1 << 15

var ops = [...]struct {
	name   string
	native transport.Op
}{
	Sum: {"Sum", transport.Sum}, Prod: {"Prod", transport.Prod}, Min: {"Min", transport.Min}, Max: {"Max", transport.Max},
	LogicalAnd: {"LogicalAnd", transport.LogicalAnd}, LogicalOr: {"LogicalOr", transport.LogicalOr},
	LogicalXor: {"LogicalXor", transport.LogicalXor},
	BitAnd:     {"BitAnd", transport.BitAnd}, BitOr: {"BitOr", transport.BitOr}, BitXor: {"BitXor", transport.BitXor},
}

func (op Op) known() bool { return op >= 0 && int(op) < len(ops) }

func (op Op) logical() bool { return op >= LogicalAnd && op <= LogicalXor }

// String is the name of op's constant.
func (op Op) String() string {
	if !op.known() {
		return fmt.Sprintf("Op(%d)", int(op))
	}
	return ops[op].name
}

func (op Op) on(e *element) (plain.Operator, error) {
	if !op.known() {
		return nil, fmt.Errorf("%v is not an operation", op)
	}
	operator := plain.Builtin(e.number, ops[op].native)
	if operator == nil {
		return nil, fmt.Errorf("%v is not defined on %s", op, e.name)
	}
	return operator, nil
}

// Located is a number and where it is, such as a rank or a global index.
type Located[T cmp.Ordered] struct {
	Value T
	Index int
}

// MinLoc is a combine function, for [AllreduceFunc] and the other Func calls, that keeps the least value with its
// index. Equal values give the lowest index. A NaN wins, so it is never hidden.
func MinLoc[T cmp.Ordered](acc, x []Located[T]) { keepBest(acc, x, -1) }

// MaxLoc is [MinLoc] for the greatest value.
func MaxLoc[T cmp.Ordered](acc, x []Located[T]) { keepBest(acc, x, +1) }

func keepBest[T cmp.Ordered](acc, x []Located[T], wanted int) {
	for i, candidate := range x {
		order := cmp.Compare(candidate.Value, acc[i].Value)
		if isNaN(candidate.Value) || isNaN(acc[i].Value) { // Compare puts NaN first.
			order *= -wanted
		}
		if order == wanted || order == 0 && candidate.Index < acc[i].Index {
			acc[i] = candidate
		}
	}
}

func isNaN[T cmp.Ordered](x T) bool { return x != x }
