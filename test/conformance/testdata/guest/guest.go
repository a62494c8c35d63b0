// Guest is Go code for a C or Fortran MPI program to call.
package main

// #include <stdint.h>
import "C"

import (
	"context"
	"math"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
)

//export sum_from_c
func sum_from_c(handle C.uintptr_t, x C.int) C.int {
	c, err := skein.WrapC(context.Background(), uintptr(handle), skein.WithMode(skein.Always))
	return sum(c, x, true, err)
}

//export sum_from_fortran
func sum_from_fortran(handle, x C.int) C.int {
	c, err := skein.WrapFortran(context.Background(), int32(handle))
	return sum(c, x, false, err)
}

func sum(c *skein.Comm, x C.int, compresses bool, err error) C.int {
	check(err)
	buf := []C.int{x}
	r, err := skein.Iallreduce(c, buf, buf, skein.Sum)
	check(err)
	check(skein.WaitAll(r))
	// The program has a wildcard receive pending, which must not take this.
	_, err = skein.Sendrecv(c, []int{0}, c.Rank(), 0, []int{0}, c.Rank(), 0)
	check(err)
	sumExtremes(c)
	passExtremes(c, compresses && c.Size() > 1)
	check(c.Close())
	return buf[0]
}

// sumExtremes would spring the program's traps, with a NaN and an overflow.
func sumExtremes(c *skein.Comm) {
	values := make([]float64, 1<<14)
	values[0], values[1] = math.NaN(), math.MaxFloat64
	check(skein.Allreduce(c, values, values, skein.Sum, skein.Within(codec.Abs(1e-3))))
	if c.Size() > 1 && math.Float64bits(values[1]) != math.Float64bits(math.Inf(1)) {
		panic("the sum did not overflow")
	}
}

// passExtremes would too, in a message that the program's wildcard receive must not take either.
func passExtremes(c *skein.Comm, compresses bool) {
	src, dst, start := make([]float64, 1<<14), make([]float64, 1<<14), c.Traffic().Bytes
	src[0], src[1], src[2] = math.NaN(), math.MaxFloat64, -math.MaxFloat64
	_, err := skein.Sendrecv(c, dst, skein.AnySource, 1, src, (c.Rank()+1)%c.Size(), 1, skein.Within(codec.Abs(1e-3)))
	check(err)
	if math.Float64bits(dst[1]) != math.Float64bits(math.MaxFloat64) || c.Traffic().Bytes-start < 1<<14 != compresses {
		panic("the message is wrong, or did not travel as the mode says")
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {}
