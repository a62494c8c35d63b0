//go:build cgo && linux

package libmpi

// static void idle(void *in, void *inout, int *count, void *type) {}
// static void *idle_address(void) { return idle; }
import "C"

// NewIdleOp makes an operator that does nothing. Unlike MPI's own, it takes any type.
func (l *Library) NewIdleOp() (uintptr, error) { return l.New(OpCreate, uintptr(C.idle_address()), 1) }
