// Package encoded turns Go values of any type into messages and back, by the rules of [encoding/gob].
//
// Every message stands alone. It ends in a trailer of 8 bytes, which says what comes before: either the memory of a
// slice of numbers, or gob's description of the types followed by the value. Gob takes far longer to compile a
// description than to code a short value, so encoders and decoders that have done that are kept for later messages.
package encoded

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"reflect"
	"sync"
)

// A trailer's low byte is 0 for gob, or else 1 more than an index of sliceForms. For gob, its other bytes are the
// length of the description, or 0 if that cannot be told from the value.
const trailerBytes = 8

// keptDecoders is the most descriptions that one set of decoders remembers. Processes may number their types differently.
const keptDecoders = 16

var errTrailer = errors.New("its trailer is missing or damaged")

// boxed wraps a value, since gob cannot encode a nil pointer, or keep an interface's type, at the top level.
type boxed[T any] struct{ Value T }

// coders holds the idle encoders and decoders of one type.
type coders struct {
	reusable           bool // false if the type holds an interface, whose values bring descriptions of their own
	encoders, decoders sync.Pool
}

var codersByType sync.Map // reflect.Type to *coders

func codersOf[T any]() *coders {
	t := reflect.TypeFor[T]()
	known, ok := codersByType.Load(t)
	if !ok {
		known, _ = codersByType.LoadOrStore(t, &coders{reusable: !holdsInterface(t, map[reflect.Type]bool{})})
	}
	c, _ := known.(*coders)
	return c
}

func holdsInterface(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	switch seen[t] = true; t.Kind() {
	case reflect.Map:
		return holdsInterface(t.Key(), seen) || holdsInterface(t.Elem(), seen)
	case reflect.Array, reflect.Slice, reflect.Pointer:
		return holdsInterface(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() && holdsInterface(field.Type, seen) {
				return true
			}
		}
		return false
	default:
		return t.Kind() == reflect.Interface
	}
}

// encoder is a gob encoder with the description that it wrote before its first value, and will not write again.
type encoder struct {
	gob         *gob.Encoder
	description []byte
	message     []byte
	last        int // where in message the latest Write began. Gob writes each type, and the value, in one Write.
}

func (e *encoder) Write(b []byte) (int, error) {
	e.last, e.message = len(e.message), append(e.message, b...)
	return len(b), nil
}

// Encode returns the message for x, in the memory of buf if that is long enough.
func Encode[T any](buf []byte, x T) ([]byte, error) {
	box := &boxed[T]{x}
	for i, form := range sliceForms {
		if b, ok := form.memory(&box.Value); ok {
			if cap(buf) < len(b)+trailerBytes {
				buf = make([]byte, 0, len(b)+trailerBytes)
			}
			return binary.LittleEndian.AppendUint64(append(buf[:0], b...), uint64(i+1)), nil
		}
	}
	c := codersOf[T]()
	e, kept := c.encoders.Get().(*encoder)
	if !kept {
		e = new(encoder)
		e.gob = gob.NewEncoder(e)
	}
	e.message = buf[:0]
	e.message = append(e.message, e.description...)
	if err := e.gob.Encode(box); err != nil {
		return nil, unboxed(err)
	}
	if !c.reusable {
		return binary.LittleEndian.AppendUint64(e.message, 0), nil
	}
	if !kept {
		e.description = bytes.Clone(e.message[:e.last])
	}
	message := binary.LittleEndian.AppendUint64(e.message, uint64(e.last)<<8)
	e.message = nil
	c.encoders.Put(e)
	return message, nil
}

// decoders is gob decoders, by the description that each has read. All read from source.
type decoders struct {
	source        bytes.Reader
	byDescription map[string]*gob.Decoder
}

// Decode returns the value of a message, which may share the message's memory.
func Decode[T any](message []byte) (x T, _ error) {
	if len(message) < trailerBytes {
		return x, errTrailer
	}
	body := message[:len(message)-trailerBytes]
	trailer := binary.LittleEndian.Uint64(message[len(body):])
	form, described := trailer&0xff, trailer>>8
	box := new(boxed[T])
	var err error
	switch {
	case form > uint64(len(sliceForms)) || described > uint64(len(body)):
		err = errTrailer
	case form > 0:
		err = decodeSlice(box, sliceForms[form-1], body)
	case described == 0:
		err = gob.NewDecoder(bytes.NewReader(body)).Decode(box)
	default:
		err = decodeDescribed(box, body[:described], body)
	}
	if err != nil {
		return x, unboxed(err)
	}
	return box.Value, nil
}

// decodeDescribed decodes a body that starts with description.
func decodeDescribed[T any](box *boxed[T], description, body []byte) error {
	c := codersOf[T]()
	d, kept := c.decoders.Get().(*decoders)
	if !kept || len(d.byDescription) > keptDecoders {
		d = &decoders{byDescription: map[string]*gob.Decoder{}}
	}
	decoder := d.byDescription[string(description)]
	if decoder != nil {
		body = body[len(description):]
	} else {
		decoder = gob.NewDecoder(&d.source)
		d.byDescription[string(description)] = decoder
	}
	d.source.Reset(body)
	if err := decoder.Decode(box); err != nil {
		return err
	}
	d.source.Reset(nil)
	c.decoders.Put(d)
	return nil
}
