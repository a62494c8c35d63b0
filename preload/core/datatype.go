//go:build cgo && linux

package main

import (
	"unsafe"

	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

// datatype is what we need to know of one of MPI's.
type datatype struct {
	handle       uintptr
	size, extent int
	dense        bool    // its bytes lie in memory as they would in a message
	element      uintptr // the predefined type of all its elements, or 0 if they differ
	width        int     // of its floats; 0 unless it is nothing but floats of one width
	summable     bool
}

// floatsIn says how many floats make up each floating-point type. Their width is
// asked of MPI, since that of Fortran's depends on the compiler.
var floatsIn = map[abi.Handle]int{
	abi.Float: 1, abi.Double: 1, abi.Real: 1, abi.Real4: 1, abi.Real8: 1, abi.DoublePrecision: 1,
	abi.FloatComplex: 2, abi.DoubleComplex: 2, abi.CxxFloatComplex: 2, abi.CxxDoubleComplex: 2,
	abi.FortranComplex: 2, abi.FortranDoubleComplex: 2, abi.Complex8: 2, abi.Complex16: 2,
}

// catalog describes datatypes. Any thread may use it.
type catalog struct {
	lib        *libmpi.Library
	quiet      uintptr // a communicator whose errors are returned
	predefined map[uintptr]datatype
}

func newCatalog(lib *libmpi.Library, quiet uintptr) *catalog {
	c := &catalog{lib: lib, quiet: quiet, predefined: map[uintptr]datatype{}}
	var anywhere byte
	for h := abi.FirstDatatype; h < abi.Handles; h++ {
		handle := lib.Handle(h)
		// A library that was built without Fortran or C++ lacks some.
		if handle == 0 || !c.accepts(uintptr(unsafe.Pointer(&anywhere)), 1, handle) {
			continue
		}
		t, err := c.inspect(handle)
		if err != nil || t.size == 0 {
			continue
		}
		if n := floatsIn[h]; t.size == 4*n || t.size == 8*n {
			t.width, t.summable = t.size/n, true
		}
		c.predefined[handle] = t
	}
	return c
}

// accepts asks MPI whether a buffer and its type are valid, without touching the buffer.
func (c *catalog) accepts(address uintptr, count int, handle uintptr) bool {
	return c.lib.Call(libmpi.Send, address, uintptr(count), handle, uintptr(c.lib.Constant(abi.ProcNull)), 0, c.quiet) == nil
}

// describe reports false if MPI would refuse a buffer of this type.
func (c *catalog) describe(handle, address uintptr, empty bool) (datatype, bool) {
	handle &= c.lib.ABI.HandleMask()
	if t, ok := c.predefined[handle]; ok {
		return t, address != 0 || empty
	}
	if empty {
		return datatype{dense: true}, c.accepts(address, 0, handle) // some libraries take any type then
	}
	if !c.accepts(address, 1, handle) {
		return datatype{}, false
	}
	t, err := c.inspect(handle)
	return t, err == nil
}

// inspect works down to the predefined types that a valid one was built from.
func (c *catalog) inspect(handle uintptr) (datatype, error) {
	if t, ok := c.predefined[handle]; ok {
		return t, nil
	}
	t := datatype{handle: handle}
	var err error
	if t.size, t.extent, err = c.lib.Measure(handle); err != nil {
		return t, err
	}
	combiner, parts, err := c.lib.Contents(handle)
	if err != nil {
		return t, err
	}
	if combiner == c.lib.Constant(abi.CombinerNamed) {
		t.dense, t.element = t.size == t.extent, handle
	}
	repeats := combiner == c.lib.Constant(abi.CombinerContiguous) || combiner == c.lib.Constant(abi.CombinerDup)
	for i, handle := range parts {
		part, err := c.inspect(handle)
		if err != nil {
			return t, err
		}
		if i == 0 {
			t.dense, t.element, t.width = repeats && part.dense, part.element, part.width
		}
		if part.element != t.element {
			t.element = 0
		}
		if part.width != t.width {
			t.width = 0
		}
	}
	return t, c.lib.FreeContents(parts)
}
