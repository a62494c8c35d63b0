package halo

import (
	"fmt"
	"math"
	"reflect"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/memory"
)

// numberType is the type of an array's cells.
type numberType struct {
	Kind string // NumPy's letter: f for float, c for complex, i for int and u for uint
	Size int    // in bytes
}

var kindNames = map[string]string{"f": "float", "c": "complex", "i": "int", "u": "uint"}

// String is the name that NumPy and Go give the type, such as float32.
func (t numberType) String() string { return fmt.Sprint(kindNames[t.Kind], 8*t.Size) }

// dtype is the type in a NumPy file's header, such as f4.
func (t numberType) dtype() string { return fmt.Sprint(t.Kind, t.Size) }

func typeOf[T skein.Number]() numberType {
	t := numberType{Kind: "u", Size: memory.SizeOf[T]()}
	switch kind := reflect.TypeFor[T]().Kind(); {
	case kind >= reflect.Complex64:
		t.Kind = "c"
	case kind >= reflect.Float32:
		t.Kind = "f"
	case kind <= reflect.Int64:
		t.Kind = "i"
	}
	return t
}

// fromFloat converts a weight or a boundary's value to T. For an integer T, x must be a whole number that fits in
// T's bits, with or without a sign. So -1 is a weight for unsigned cells too, whose arithmetic wraps round.
func fromFloat[T skein.Number](x float64) (v T, err error) {
	t, bytes := typeOf[T](), memory.Of(&v)
	switch {
	case t.Kind == "f" && t.Size == 4, t.Kind == "c" && t.Size == 8:
		*memory.Object[float32](bytes) = float32(x)
		return v, nil
	case t.Kind == "f", t.Kind == "c":
		*memory.Object[float64](bytes) = x
		return v, nil
	}
	limit := math.Ldexp(1, 8*t.Size-1)
	if x != math.Trunc(x) || x < -limit || x >= 2*limit || x >= limit && t.Kind == "i" {
		return v, fmt.Errorf("%v is not a whole number that fits the cells' type, %v", x, t)
	}
	for n, bit := uint64(math.Abs(x)), T(1); n > 0; n, bit = n/2, bit+bit {
		if n%2 == 1 {
			v += bit
		}
	}
	if x < 0 {
		v = -v
	}
	return v, nil
}
