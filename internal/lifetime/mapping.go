package lifetime

import (
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
)

// Mapping is memory outside Go's heap whose slices the library hands to the program, such as a
// halo array's. The garbage collector does not keep it alive. Code that stores such a slice finds
// its Mapping with [MappingOf], and can then return an error where it would have crashed.
type Mapping struct {
	low, high uintptr
	closed    atomic.Bool
}

var open struct {
	sync.RWMutex
	mappings []*Mapping // by address
}

func addressOf(data []byte) uintptr { return reflect.ValueOf(data).Pointer() }

// search finds the open mapping that holds address, or the place for one. The caller holds the lock.
func search(address uintptr) (int, bool) {
	return slices.BinarySearchFunc(open.mappings, address, func(m *Mapping, address uintptr) int {
		switch {
		case m.high <= address:
			return -1
		case m.low > address:
			return 1
		}
		return 0
	})
}

// NewMapping records data, which is not empty, as open until [Mapping.Close].
func NewMapping(data []byte) *Mapping {
	m := &Mapping{low: addressOf(data), high: addressOf(data) + uintptr(len(data))}
	open.Lock()
	defer open.Unlock()
	i, _ := search(m.low)
	open.mappings = slices.Insert(open.mappings, i, m)
	return m
}

// MappingOf is the open mapping in which data starts, or nil if there is none.
func MappingOf(data []byte) *Mapping {
	open.RLock()
	defer open.RUnlock()
	if i, found := search(addressOf(data)); found && len(data) > 0 {
		return open.mappings[i]
	}
	return nil
}

// Close comes before the memory is unmapped. It does nothing to a nil Mapping or a closed one.
func (m *Mapping) Close() {
	if m == nil || m.closed.Swap(true) {
		return
	}
	open.Lock()
	defer open.Unlock()
	i, _ := search(m.low)
	open.mappings = slices.Delete(open.mappings, i, i+1)
}

// Closed reports whether the memory is gone.
func (m *Mapping) Closed() bool { return m.closed.Load() }
