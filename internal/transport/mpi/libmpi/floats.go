//go:build cgo && linux

package libmpi

/*
typedef struct { unsigned long control, status; } float_mode;

static float_mode swap_float_mode(float_mode to) {
  float_mode from = {0, 0};
#if defined __x86_64__
  enum { standard = 0x1f80 }; // kept as the difference from it, so that zero is standard everywhere
  from.control = __builtin_ia32_stmxcsr() ^ standard;
  __builtin_ia32_ldmxcsr(to.control ^ standard);
#elif defined __aarch64__
  __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(from.control), "=r"(from.status));
  __asm__ volatile("msr fpcr, %0; msr fpsr, %1" : : "r"(to.control), "r"(to.status));
#endif
  return from;
}
*/
import "C"

import "runtime"

// FloatMode is a thread's floating-point traps, rounding and exception flags.
type FloatMode struct{ saved C.float_mode }

// StandardFloats gives the calling thread what Go code assumes, and a C or Fortran program
// may have changed: rounding to nearest, subnormals and no traps. It returns the program's mode.
func StandardFloats() FloatMode {
	runtime.LockOSThread()
	return FloatMode{C.swap_float_mode(C.float_mode{})}
}

// Restore undoes [StandardFloats], on the same goroutine.
func (m FloatMode) Restore() {
	C.swap_float_mode(m.saved)
	runtime.UnlockOSThread()
}
