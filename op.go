package skein

import (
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
