// Command lender hands a communicator to the C library that its first argument names.
package main

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdint.h>

static int use(const char *library, uintptr_t c, int32_t fortran, const char *file) {
  int (*f)(uintptr_t, int32_t, const char *) = dlsym(dlopen(library, RTLD_NOW), "use");
  return f ? f(c, fortran, file) : -1;
}
*/
import "C"

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/skein-hpc/skein"
)

func main() {
	err := skein.Run(context.Background(), func(world *skein.Comm) error {
		c, err := world.Split(min(world.Rank(), 1), -world.Rank())
		if err != nil {
			return err
		}
		defer c.Close()
		h, err := c.Handle()
		if again, _ := c.Handle(); err != nil || again != h {
			return fmt.Errorf("the handles are %v and %v: %w", h, again, err)
		}
		// The library's wildcard receive must not find this.
		sent, err := skein.Isend(c, []int32{-1}, c.Rank(), 0)
		if err != nil {
			return err
		}
		got := C.use(C.CString(os.Args[1]), C.uintptr_t(h.C), C.int32_t(h.Fortran), C.CString(fmt.Sprint(os.Args[2], c.Size())))
		fmt.Printf("rank %d of %d got %d\n", c.Rank(), c.Size(), got)
		if _, err := skein.Recv(c, make([]int32, 1), c.Rank(), 0); err != nil {
			return err
		}
		_, err = sent.Wait()
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
}
