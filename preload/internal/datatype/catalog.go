//go:build cgo && linux

package datatype

import (
	"errors"
	"iter"
	"unsafe"

	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

// Type describes one of MPI's datatypes.
type Type struct {
	Handle       uintptr
	Size, Extent int
	Dense        bool    // its bytes lie in memory as they would in a message
	Element      uintptr // the predefined type of all its elements, or 0 if they differ
	Width        int     // the width of its floats, or 0 unless it is nothing but floats of one width
	Summable     bool
	Arguments    int // about how many numbers its constructors were given, which its memory follows

	layout *layout // of one element; nil if only MPI knows it
}

// floatsIn says how many floats make up each floating-point type. Their width is
// asked of MPI, since that of Fortran's depends on the compiler.
var floatsIn = map[abi.Handle]int{
	abi.Float: 1, abi.Double: 1, abi.Real: 1, abi.Real4: 1, abi.Real8: 1, abi.DoublePrecision: 1,
	abi.FloatComplex: 2, abi.DoubleComplex: 2, abi.CxxFloatComplex: 2, abi.CxxDoubleComplex: 2,
	abi.FortranComplex: 2, abi.FortranDoubleComplex: 2, abi.Complex8: 2, abi.Complex16: 2,
}

// Catalog describes datatypes. Any thread may use it.
type Catalog struct {
	lib        *libmpi.Library
	quiet      uintptr
	predefined map[uintptr]Type
	self       loopback
}

// NewCatalog describes the predefined types. quiet is a private communicator on which MPI returns errors. A [Stage]
// sends this rank messages on it, with tags from transport.MaxTag downwards. bytesAs is the width of the floats that
// MPI_BYTE holds, or zero.
func NewCatalog(lib *libmpi.Library, quiet uintptr, bytesAs int) *Catalog {
	c := &Catalog{lib: lib, quiet: quiet, predefined: map[uintptr]Type{}, self: loopback{port: lib.NewPort(), comm: quiet}}
	var anywhere byte
	for h := abi.FirstDatatype; h < abi.Handles; h++ {
		handle := lib.Handle(h)
		// A library that was built without Fortran or C++ lacks some.
		if handle == 0 || !c.accepts(uintptr(unsafe.Pointer(&anywhere)), 1, handle) {
			continue
		}
		t, err := c.inspect(handle)
		if err != nil || t.Size == 0 {
			continue
		}
		if n := floatsIn[h]; t.Size == 4*n || t.Size == 8*n {
			t.Width, t.Summable = t.Size/n, true
		}
		if h == abi.Byte {
			t.Width = bytesAs
		}
		c.predefined[handle] = t
	}
	return c
}

// Predefined yields the handle and the size of each common predefined type.
func (c *Catalog) Predefined() iter.Seq2[uintptr, int] {
	return func(yield func(uintptr, int) bool) {
		for handle, t := range c.predefined {
			if !yield(handle, t.Size) {
				return
			}
		}
	}
}

// accepts asks MPI whether a buffer and its type are valid, without touching the buffer.
func (c *Catalog) accepts(address uintptr, count int, handle uintptr) bool {
	return c.lib.Call(libmpi.Send, address, uintptr(count), handle, uintptr(c.lib.Constant(abi.ProcNull)), 0, c.quiet) == nil
}

// Describe describes the type of a buffer, and reports false if MPI would refuse that buffer. It allocates nothing for
// the types of [Catalog.Predefined].
func (c *Catalog) Describe(handle, address uintptr, empty bool) (Type, bool) {
	handle &= c.lib.ABI.HandleMask()
	if t, ok := c.predefined[handle]; ok {
		return t, address != 0 || empty
	}
	if empty {
		return Type{Dense: true}, c.accepts(address, 0, handle) // some libraries take any type then
	}
	if !c.accepts(address, 1, handle) {
		return Type{}, false
	}
	t, err := c.inspect(handle)
	return t, err == nil
}

// inspect describes a valid type, by working down to the predefined types that it was built from.
func (c *Catalog) inspect(handle uintptr) (t Type, err error) {
	if t, ok := c.predefined[handle]; ok {
		return t, nil
	}
	t.Handle = handle
	if t.Size, t.Extent, err = c.lib.Measure(handle); err != nil {
		return t, err
	}
	low, high, err := c.lib.TrueBounds(handle)
	if err != nil {
		return t, err
	}
	made, err := c.lib.Constructor(handle)
	if err != nil {
		return t, err
	}
	if made.Combiner == c.lib.Constant(abi.CombinerNamed) {
		t.Element = handle
	}
	t.Arguments = len(made.Integers) + len(made.Addresses) + len(made.Counts)
	parts, err := c.inspectParts(&t, made.Parts)
	if err = errors.Join(err, c.lib.FreeContents(made.Parts)); err != nil {
		return t, err
	}
	if t.Size == 0 {
		t.Dense, t.layout = true, nothing
		return t, nil
	}
	l := basic(t.Size, high)
	if len(parts) > 0 {
		l = derived(c.lib.ABI, made, parts)
	}
	// Where a library reads a constructor in its own way, its reading is what the program gets.
	if l != nil && l.size == t.Size && low <= l.low && l.high <= high {
		t.Dense, t.layout = l.solid() && l.low == 0 && t.Extent == t.Size, l
	}
	return t, nil
}

// inspectParts inspects the types that t was built from. It also gives t the element and the width that they have in
// common.
func (c *Catalog) inspectParts(t *Type, handles []uintptr) ([]element, error) {
	parts := make([]element, len(handles))
	for i, handle := range handles {
		part, err := c.inspect(handle)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			t.Element, t.Width = part.Element, part.Width
		}
		if part.Element != t.Element {
			t.Element = 0
		}
		if part.Width != t.Width {
			t.Width = 0
		}
		parts[i], t.Arguments = element{part.layout, part.Extent}, t.Arguments+part.Arguments
	}
	return parts, nil
}
