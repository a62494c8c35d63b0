package kernel

import "unsafe"

// An instructionSet puts its kernels in a table, over those of the sets before it.
type instructionSet struct {
	name  string
	enter func(*table)
}

// tables has one for each instruction set of this processor, from pure Go to the quickest.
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

// sized is the active kernels for floats as wide as W.
func sized[W Word]() *sizedTable[W] {
	if narrow[W]() {
		return (*sizedTable[W])(unsafe.Pointer(&active.narrow))
	}
	return (*sizedTable[W])(unsafe.Pointer(&active.wide))
}

// vectorized is how many of n items a kernel takes, in steps of a power of two, if it is present.
func vectorized(present bool, n, step int) int {
	if !present {
		return 0
	}
	return n &^ (step - 1)
}

// first is the address of a slice, which may be empty, as an argument for a kernel.
func first[T any](s []T) *T { return (*T)(lent(unsafe.Pointer(unsafe.SliceData(s)))) }

// firstAs is first as a pointer to the type that the assembly declares.
func firstAs[To, T any](s []T) *To { return (*To)(lent(unsafe.Pointer(unsafe.SliceData(s)))) }

// lent hides where a pointer came from. No kernel keeps one, but the compiler cannot know that of
// a call through a table, and would move every caller's arrays to the heap. Nothing may move the
// stack while the address is a number, so no tool may add calls here.
//
//go:nosplit
//go:nocheckptr
//go:norace
func lent(p unsafe.Pointer) unsafe.Pointer {
	address := uintptr(p)
	return *(*unsafe.Pointer)(unsafe.Pointer(&address))
}
