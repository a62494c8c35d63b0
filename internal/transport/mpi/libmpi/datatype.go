//go:build cgo && linux

package libmpi

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
)

// Measure is the size and the extent of a valid datatype.
func (l *Library) Measure(datatype uintptr) (size, extent int, err error) {
	var lowerBound int
	err = errors.Join(
		l.Call(TypeSizeX, datatype, uintptr(unsafe.Pointer(&size))),
		l.Call(TypeGetExtentX, datatype, uintptr(unsafe.Pointer(&lowerBound)), uintptr(unsafe.Pointer(&extent))))
	return size, extent, err
}

// TrueBounds is the offsets of the first byte that a valid datatype covers, and of the one after its last.
func (l *Library) TrueBounds(datatype uintptr) (low, high int, err error) {
	var bounds [2]int
	err = l.Call(TypeGetTrueExtentX, datatype, uintptr(unsafe.Pointer(&bounds[0])), uintptr(unsafe.Pointer(&bounds[1])))
	return bounds[0], bounds[0] + bounds[1], err
}

// envelope is how a datatype was made. MPI writes an int or a count to each field,
// so they rely on starting at zero in a little-endian machine.
type envelope struct{ integers, addresses, counts, datatypes, combiner uintptr }

// envelope uses the _c form where there is one: the other refuses types made with large counts.
func (l *Library) envelope(datatype uintptr) (*envelope, error) {
	e := new(envelope)
	if l.functions[TypeGetEnvelopeC] == 0 {
		return e, l.Call(TypeGetEnvelope, datatype, uintptr(unsafe.Pointer(&e.integers)), uintptr(unsafe.Pointer(&e.addresses)),
			uintptr(unsafe.Pointer(&e.datatypes)), uintptr(unsafe.Pointer(&e.combiner)))
	}
	return e, l.Call(TypeGetEnvelopeC, datatype, uintptr(unsafe.Pointer(&e.integers)), uintptr(unsafe.Pointer(&e.addresses)),
		uintptr(unsafe.Pointer(&e.counts)), uintptr(unsafe.Pointer(&e.datatypes)), uintptr(unsafe.Pointer(&e.combiner)))
}

// Constructor is the call that made a datatype, as MPI_Type_get_contents gives it.
type Constructor struct {
	Combiner  int
	Integers  []int32
	Addresses []int64
	Counts    []int64   // empty unless it was a _c form
	Parts     []uintptr // the caller passes them to [Library.FreeContents]
}

// Constructor decodes a valid datatype.
func (l *Library) Constructor(datatype uintptr) (Constructor, error) {
	e, err := l.envelope(datatype)
	c := Constructor{Combiner: int(e.combiner)}
	if err != nil || e.datatypes == 0 {
		return c, err
	}
	integers, addresses, counts := make([]int32, e.integers+1), make([]int64, e.addresses+1), make([]int64, e.counts+1)
	c.Integers, c.Addresses, c.Counts = integers[:e.integers], addresses[:e.addresses], counts[:e.counts]
	c.Parts = make([]uintptr, e.datatypes)
	if l.functions[TypeGetContentsC] == 0 {
		err = l.Call(TypeGetContents, datatype, e.integers, e.addresses, e.datatypes,
			uintptr(unsafe.Pointer(&integers[0])), uintptr(unsafe.Pointer(&addresses[0])), uintptr(unsafe.Pointer(&c.Parts[0])))
	} else {
		err = l.Call(TypeGetContentsC, datatype, e.integers, e.addresses, e.counts, e.datatypes,
			uintptr(unsafe.Pointer(&integers[0])), uintptr(unsafe.Pointer(&addresses[0])),
			uintptr(unsafe.Pointer(&counts[0])), uintptr(unsafe.Pointer(&c.Parts[0])))
	}
	if l.ABI == abi.MPICH {
		for i, narrow := range slices.Clone(memory.View[uint32](memory.Bytes(c.Parts))[:len(c.Parts)]) {
			c.Parts[i] = uintptr(narrow)
		}
	}
	return c, err
}

// FreeContents frees the parts that are derived. Those of MPI_Type_create_f90_real
// and its like are not, and have no parts themselves. Nor has an empty struct, which is.
func (l *Library) FreeContents(parts []uintptr) error {
	for _, part := range parts {
		e, err := l.envelope(part)
		if err == nil && (e.datatypes > 0 || int(e.combiner) == l.Constant(abi.CombinerStruct)) {
			err = l.Free(TypeFree, part)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
