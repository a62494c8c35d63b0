package skein

import (
	"fmt"
	"reflect"
	"sync"

	"github.com/skein-hpc/skein/internal/check"
	"github.com/skein-hpc/skein/internal/engine/p2p"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

// Number is any type that the built-in operations reduce.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr |
		~float32 | ~float64 | ~complex64 | ~complex128
}

// element describes the type of a buffer's values.
type element struct {
	name   string
	size   int
	width  int            // bytes in each float, if the type is made only of floats; else 0
	number transport.Type // for a Number
	id     check.TypeID
	err    error // why the type cannot be sent, or nil
}

var numbers = [reflect.Complex128 + 1]*element{
	reflect.Int:        numberElement[int](wordType(transport.Int32, transport.Int64)),
	reflect.Int8:       numberElement[int8](transport.Int8),
	reflect.Int16:      numberElement[int16](transport.Int16),
	reflect.Int32:      numberElement[int32](transport.Int32),
	reflect.Int64:      numberElement[int64](transport.Int64),
	reflect.Uint:       numberElement[uint](wordType(transport.Uint32, transport.Uint64)),
	reflect.Uint8:      numberElement[uint8](transport.Uint8),
	reflect.Uint16:     numberElement[uint16](transport.Uint16),
	reflect.Uint32:     numberElement[uint32](transport.Uint32),
	reflect.Uint64:     numberElement[uint64](transport.Uint64),
	reflect.Uintptr:    numberElement[uintptr](wordType(transport.Uint32, transport.Uint64)),
	reflect.Float32:    numberElement[float32](transport.Float32),
	reflect.Float64:    numberElement[float64](transport.Float64),
	reflect.Complex64:  numberElement[complex64](transport.Complex64),
	reflect.Complex128: numberElement[complex128](transport.Complex128),
}

var otherElements sync.Map // reflect.Type to *element

func wordType(narrow, wide transport.Type) transport.Type {
	if memory.SizeOf[int]() == wide.Size() {
		return wide
	}
	return narrow
}

func numberElement[T Number](number transport.Type) *element {
	e := newElement(reflect.TypeFor[T]())
	e.number = number
	return e
}

func elementOf[T any]() *element {
	t := reflect.TypeFor[T]()
	if k := t.Kind(); k >= reflect.Int && k <= reflect.Complex128 {
		return numbers[k]
	}
	known, ok := otherElements.Load(t)
	if !ok {
		known, _ = otherElements.LoadOrStore(t, newElement(t))
	}
	e, _ := known.(*element)
	return e
}

func newElement(t reflect.Type) *element {
	e := &element{name: t.String(), size: int(t.Size()), width: floatWidth(t), err: memory.CheckElement(t)}
	e.id = check.NewTypeID(e.name, e.size)
	return e
}

// floatWidth is 4 or 8 for a type made only of floats of that many bytes, and otherwise 0.
func floatWidth(t reflect.Type) int {
	switch t.Kind() {
	case reflect.Float32, reflect.Complex64:
		return 4
	case reflect.Float64, reflect.Complex128:
		return 8
	case reflect.Array:
		return floatWidth(t.Elem())
	case reflect.Struct:
		width := 0
		for field := range t.Fields() {
			w := floatWidth(field.Type)
			if w == 0 || width != 0 && w != width || field.Type.Size() == 0 { // An empty field may bring padding.
				return 0
			}
			width = w
		}
		return width
	default:
		return 0
	}
}

// values tells the p2p layer the width and the bound of a message of e's values.
func (e *element) values(opts []CallOption) p2p.Values {
	if e.width == 0 {
		return p2p.Values{}
	}
	return p2p.Values{Width: e.width, Bound: merge(opts).bound}
}

// count is the number of values in a message.
func (e *element) count(s transport.Status) (int, error) {
	if s.Bytes%e.size != 0 {
		return 0, fmt.Errorf("rank %d sent %d bytes, which is not a whole number of %s values", s.Source, s.Bytes, e.name)
	}
	return s.Bytes / e.size, nil
}
