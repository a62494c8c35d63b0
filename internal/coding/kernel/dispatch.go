package kernel

import "unsafe"

// An instructionSet's enter puts its kernels in a table, replacing those of the
// sets before it.
type instructionSet struct {
	name  string
	enter func(*table)
}

// tables returns a table of kernels for each instruction set that this
// processor has, from pure Go to the quickest.
func tables() []table {
	all := []table{{name: "pure Go"}}
	for i, set := range instructionSets() {
		all = append(all, all[i])
		all[i+1].name = set.name
		set.enter(&all[i+1])
	}
	return all
}

var active = tables()[len(instructionSets())]

// Name says which kernels this process runs: "AVX-512", "AVX2", "NEON" or "pure Go".
func Name() string { return active.name }

// sized returns the active kernels for floats as wide as W.
func sized[W Word]() *sizedTable[W] {
	if narrow[W]() {
		return (*sizedTable[W])(unsafe.Pointer(&active.narrow))
	}
	return (*sizedTable[W])(unsafe.Pointer(&active.wide))
}

// vectorized is how many of n items to hand to an assembly kernel: n rounded
// down to a multiple of step, a power of two, or 0 if the kernel is not
// present.
func vectorized(present bool, n, step int) int {
	if !present {
		return 0
	}
	return n &^ (step - 1)
}

// first is the address of a slice, which may be empty, as an argument for a kernel.
func first[T any](s []T) *T { return (*T)(noescape(unsafe.Pointer(unsafe.SliceData(s)))) }

// firstAs is first as a pointer to the type that the assembly declares.
func firstAs[To, T any](s []T) *To { return (*To)(noescape(unsafe.Pointer(unsafe.SliceData(s)))) }

// noescape hides p from escape analysis. No kernel keeps a pointer, but the
// compiler cannot know that of a call through a table, and would move every
// caller's arrays to the heap. The stack must not move while the address is an
// integer, so the directives below forbid any instrumentation.
//
//go:nosplit
//go:nocheckptr
//go:norace
func noescape(p unsafe.Pointer) unsafe.Pointer {
	address := uintptr(p)
	return *(*unsafe.Pointer)(unsafe.Pointer(&address))
}
