package skein

import (
	"fmt"
	"hash/crc32"
	"reflect"
	"strings"
	"sync"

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
	width  int            // of the floats that it is made of, or 0
	number transport.Type // for a Number
	id     typeID
	err    error // why it cannot be sent
}

// typeID tells types apart between processes. It holds the start of the name, the size, and a digest of the name.
type typeID [3]uint64

var bytesID = elementOf[byte]().id

func (id typeID) String() string {
	return fmt.Sprintf("%s (%d bytes)", strings.TrimRight(string(memory.Bytes(id[:2])), "\x00"), id[2]>>32)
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
	copy(memory.Bytes(e.id[:2]), e.name)
	e.id[2] = uint64(e.size)<<32 | uint64(crc32.ChecksumIEEE([]byte(e.name)))
	return e
}

// floatWidth is the length of the floats that a type is wholly made of, or 0.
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

// floats describes a message of such values that is sent with opts.
func (e *element) floats(opts []CallOption) p2p.Floats {
	return p2p.Floats{Width: e.width, Bound: merge(opts).bound}
}

// count is the number of values in a message.
func (e *element) count(s transport.Status) (int, error) {
	if s.Bytes%e.size != 0 {
		return 0, fmt.Errorf("rank %d sent %d bytes, which is not a whole number of %s values", s.Source, s.Bytes, e.name)
	}
	return s.Bytes / e.size, nil
}
