package encoded

import (
	"bytes"
	"encoding/gob"

	"github.com/skein-hpc/skein/internal/memory"
)

// sliceForm is a type of slice that travels as its memory. The methods report false if target does not point to that type.
type sliceForm interface {
	memory(target any) ([]byte, bool)
	view(target any, b []byte) bool
	// encode writes the slice whose memory is b as gob.
	encode(e *gob.Encoder, b []byte) error
}

var sliceForms = []sliceForm{
	sliceOf[float64]{}, sliceOf[float32]{}, sliceOf[complex128]{}, sliceOf[complex64]{},
	sliceOf[int]{}, sliceOf[int64]{}, sliceOf[int32]{}, sliceOf[int16]{}, sliceOf[int8]{},
	sliceOf[uint]{}, sliceOf[uint64]{}, sliceOf[uint32]{}, sliceOf[uint16]{}, sliceOf[uint8]{},
}

type sliceOf[E any] struct{}

func (sliceOf[E]) memory(target any) ([]byte, bool) {
	if s, ok := target.(*[]E); ok {
		return memory.Bytes(*s), true
	}
	return nil, false
}

func (sliceOf[E]) view(target any, b []byte) bool {
	s, ok := target.(*[]E)
	if ok {
		*s = memory.View[E](b)
	}
	return ok
}

func (sliceOf[E]) encode(e *gob.Encoder, b []byte) error {
	return e.Encode(&boxed[[]E]{memory.View[E](b)})
}

// decodeSlice gives box the slice whose memory is b. If T is another type, gob converts the slice or refuses to.
func decodeSlice[T any](box *boxed[T], form sliceForm, b []byte) error {
	if form.view(&box.Value, b) {
		return nil
	}
	var stream bytes.Buffer
	if err := form.encode(gob.NewEncoder(&stream), b); err != nil {
		return err
	}
	return gob.NewDecoder(&stream).Decode(box)
}
