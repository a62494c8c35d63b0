//go:build cgo && linux

package libmpi

// #include "calls.h"
import "C"

// CallInProgress asks the library to call a C function, int(void), every so often while
// any thread waits in MPI. Only Open MPI can. It reports whether the library will.
func (l *Library) CallInProgress(function uintptr) bool {
	register := l.object.symbol("opal_progress_register_lp")
	return register != 0 && call(C.word(register), function) == 0
}
