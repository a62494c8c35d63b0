package phase

import (
	"encoding/binary"
	"fmt"
	"reflect"

	"github.com/skein-hpc/skein/internal/check"
	"github.com/skein-hpc/skein/internal/memory"
)

// valueType is a type that has been found to hold no pointers.
type valueType struct {
	pointer any          // a nil pointer to the type, which a type assertion recognises in one comparison
	id      check.TypeID // zero for bytes, which match every type
}

// typeOf returns T's entry in x.types, or nil if it has none yet.
func typeOf[T any](x *Messenger) *valueType {
	for i := range x.types {
		if _, ok := x.types[i].pointer.(*T); ok {
			return &x.types[i]
		}
	}
	return nil
}

// isKnown reports whether T has an entry in x.types. It tries the first without a loop, since most phases have one type.
func isKnown[T any](x *Messenger) bool {
	_, first := x.firstType.(*T)
	return first || typeOf[T](x) != nil
}

// identify returns the identity by which checking mode compares T, or an error if T holds pointers. An array counts as
// its elements, and a named number as its underlying type.
func identify[T any](x *Messenger) (id check.TypeID, _ error) {
	if known := typeOf[T](x); known != nil {
		return known.id, nil
	}
	t := reflect.TypeFor[T]()
	if err := memory.CheckFlat(t); err != nil {
		return id, err
	}
	for t.Kind() == reflect.Array {
		t = t.Elem()
	}
	if t.Kind() == reflect.Struct {
		id = check.NewTypeID(t.String(), int(t.Size()))
	} else if t.Kind() != reflect.Uint8 {
		id = check.NewTypeID(t.Kind().String(), int(t.Size()))
	}
	x.types = append(x.types, valueType{(*T)(nil), id})
	x.firstType = x.types[0].pointer
	return id, nil
}

// span is a range of a message's bytes that Append wrote as one type. In checking mode a message travels with its spans
// after it, and then their number in 8 bytes.
type span struct {
	start, end int
	id         check.TypeID
}

// noteType records that the last n bytes of p are of the type id.
func (p *buffer) noteType(id check.TypeID, n int) {
	start := len(p.data) - n
	if last := len(p.spans) - 1; last >= 0 && p.spans[last].id == id && p.spans[last].end == start {
		p.spans[last].end += n
	} else if n > 0 && id != (check.TypeID{}) {
		p.spans = append(p.spans, span{start, start + n, id})
	}
}

func (p *buffer) attachSpans() {
	p.data = binary.LittleEndian.AppendUint64(append(p.data, memory.Bytes(p.spans)...), uint64(len(p.spans)))
}

func (p *buffer) detachSpans() {
	end := len(p.data) - 8
	p.spans = append(p.spans[:0], make([]span, binary.LittleEndian.Uint64(p.data[end:]))...)
	spans := memory.Bytes(p.spans)
	copy(spans, p.data[end-len(spans):])
	p.data = p.data[:end-len(spans)]
}

// checkType returns an error if any of m's next n bytes were written as another type than id.
func (m *Message) checkType(id check.TypeID, n int) error {
	for len(m.spans) > 0 && m.spans[0].end <= m.read {
		m.spans = m.spans[1:]
	}
	if n == 0 || id == (check.TypeID{}) {
		return nil
	}
	for _, s := range m.spans {
		if s.start >= m.read+n {
			break
		}
		if s.id != id {
			return fmt.Errorf("rank %d wrote %v at byte %d of its message, and this rank reads %v", m.rank, s.id, max(s.start, m.read), id)
		}
	}
	return nil
}
