// Floatmodes prints what the ends of a stream say under each unusual floating-point mode, and
// fails unless they carry on rightly once the mode is restored.
package main

/*
#cgo LDFLAGS: -lm
#include <fenv.h>

// set_mode returns zero if the processor has no mode of that number.
static int set_mode(int mode) {
  static const int roundings[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  if (mode < 3) return fesetround(roundings[mode]) == 0;
#if defined __x86_64__
  static const unsigned flushes[] = {0x8000, 0x40}; // flush results to zero; treat operands as zero
  if (mode < 5) __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | flushes[mode - 3]);
  return mode < 5;
#else
  if (mode == 3) __asm__ volatile("msr fpcr, %0" : : "r"(1ul << 24));
  return mode == 3;
#endif
}

static void restore_mode(void) { fesetenv(FE_DFL_ENV); }
*/
import "C"

import (
	"bytes"
	"fmt"
	"log"
	"runtime"
	"slices"

	"github.com/skein-hpc/skein/codec"
)

func main() {
	runtime.LockOSThread()
	var stream bytes.Buffer
	e, d := codec.NewEncoder[float64](&stream), codec.NewDecoder[float64](&stream)
	for mode := C.int(0); ; mode++ {
		values := []float64{1e-310, 0.1, float64(mode)}
		if err := e.Encode(values, codec.Bound{}, codec.Fast); err != nil {
			log.Fatal(err)
		}
		if C.set_mode(mode) == 0 {
			return
		}
		encoding := e.Encode(values[1:], codec.Bound{}, codec.Fast)
		_, decoding := d.Decode(nil)
		C.restore_mode()
		fmt.Printf("%v\n%v\n", encoding, decoding)
		if got, err := d.Decode(nil); err != nil || !slices.Equal(got, values) {
			log.Fatalf("after mode %d: %v, %v", mode, got, err)
		}
	}
}
