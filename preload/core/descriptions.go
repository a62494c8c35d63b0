//go:build cgo && linux

package main

import (
	"runtime/cgo"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/skein-hpc/skein/preload/internal/datatype"
)

// mostKeptArguments limits the descriptions that may be of freed types, by the arguments of their constructors.
// It stands for 8 to 16 MiB.
const mostKeptArguments = 2 << 20

// descriptions caches a description with each derived type, since a type may have a great many parts.
type descriptions struct {
	*datatype.Catalog
	// unheard says that the shim does not hear when a type is freed. All descriptions are then dropped from time to time.
	unheard bool

	mu        sync.Mutex
	kept      []*descriptionSlot
	arguments int // of those in kept
}

// descriptionSlot is what a type's attribute holds a handle of.
type descriptionSlot = atomic.Pointer[description]

type description struct {
	datatype.Type
	atBottom bool // MPI is known to take it with MPI_BOTTOM
}

// of describes a side's datatype. It reports false if MPI would refuse the buffer.
func (d *descriptions) of(s *cSide, empty bool) (datatype.Type, bool) {
	if s.derived == nil || empty {
		return d.Describe(uintptr(s._type), uintptr(s.buffer), empty)
	}
	attribute := (*uintptr)(unsafe.Pointer(&s.derived.core))
	if handle := cgo.Handle(atomic.LoadUintptr(attribute)); handle != 0 {
		if known := handle.Value().(*descriptionSlot).Load(); known != nil && (s.buffer != 0 || known.atBottom) {
			return known.Type, true
		}
	}
	t, ok := d.Describe(uintptr(s._type), uintptr(s.buffer), false)
	if ok {
		d.keep(slotOf(attribute), &description{t, s.buffer == 0})
	}
	return t, ok
}

// slotOf gives the slot whose handle an attribute holds, and makes one if it holds none.
func slotOf(attribute *uintptr) *descriptionSlot {
	if handle := cgo.NewHandle(new(descriptionSlot)); !atomic.CompareAndSwapUintptr(attribute, 0, uintptr(handle)) {
		handle.Delete()
	}
	return cgo.Handle(atomic.LoadUintptr(attribute)).Value().(*descriptionSlot)
}

func (d *descriptions) keep(slot *descriptionSlot, fresh *description) {
	if d.unheard {
		const ownWeight = 64 // A description takes as much memory as this many arguments.
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.arguments > mostKeptArguments {
			for _, old := range d.kept {
				old.Store(nil)
			}
			d.kept, d.arguments = nil, 0
		}
		d.kept, d.arguments = append(d.kept, slot), d.arguments+ownWeight+fresh.Arguments
	}
	slot.Store(fresh)
}
