// Guest is Go code for a C or Fortran MPI program to call.
package main

// #include <stdint.h>
import "C"

import (
	"context"

	"github.com/skein-hpc/skein"
)

//export sum_from_c
func sum_from_c(handle C.uintptr_t, x C.int) C.int {
	c, err := skein.WrapC(context.Background(), uintptr(handle))
	return sum(c, x, err)
}

//export sum_from_fortran
func sum_from_fortran(handle, x C.int) C.int {
	c, err := skein.WrapFortran(context.Background(), int32(handle))
	return sum(c, x, err)
}

func sum(c *skein.Comm, x C.int, err error) C.int {
	check(err)
	buf := []C.int{x}
	r, err := skein.Iallreduce(c, buf, buf, skein.Sum)
	check(err)
	check(skein.WaitAll(r))
	// The program has a wildcard receive pending, which must not take this.
	_, err = skein.Sendrecv(c, []int{0}, c.Rank(), 0, []int{0}, c.Rank(), 0)
	check(err)
	check(c.Close())
	return buf[0]
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {}
