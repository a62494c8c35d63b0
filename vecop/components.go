package vecop

import (
	"math"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/vecop/internal/exactsum"
	"github.com/skein-hpc/skein/vecop/internal/vecmath"
)

// Go has no arithmetic that mixes the real and complex types. So operators that
// need it work on an element's components: one float64, or two if it is complex.

// workspace is memory that a standard operator may use while it works on one chunk.
type workspace struct {
	first, second, third buffer
	fold                 *exactsum.Scratch
}

func (w *workspace) folding() *exactsum.Scratch {
	if w.fold == nil {
		w.fold = new(exactsum.Scratch)
	}
	return w.fold
}

type buffer []float64

func (b *buffer) take(n int) []float64 {
	*b = resize(*b, n)
	return *b
}

// width is the number of components in a T.
func width[T Scalar]() int {
	switch any((*T)(nil)).(type) {
	case *complex64, *complex128:
		return 2
	}
	return 1
}

func isSingle[T Scalar]() bool {
	_, single := any((*T)(nil)).(*complex64)
	return single || memory.SizeOf[T]() == 4
}

func viewAs[U, T Scalar](x []T) []U { return memory.View[U](memory.Bytes(x)) }

// components returns the components of x as float64s: x's own memory if they already are, and otherwise a copy in
// b.
func components[T Scalar](b *buffer, x []T) []float64 {
	if !isSingle[T]() {
		return viewAs[float64](x)
	}
	narrow := viewAs[float32](x)
	wide := b.take(len(narrow))[:len(narrow)]
	vecmath.Widen(wide, narrow)
	return wide
}

// setComponents is the inverse of components.
func setComponents[T Scalar](z []T, wide []float64) {
	if !isSingle[T]() {
		copy(viewAs[float64](z), wide)
		return
	}
	narrow := viewAs[float32](z)[:len(wide)]
	for i, v := range wide {
		narrow[i] = float32(v)
	}
}

// magnitudes gives |x| in b.
func magnitudes[T Scalar](b *buffer, x []T) []float64 {
	parts := components(b, x)
	sizes := b.take(len(x))
	if width[T]() == 1 {
		vecmath.Abs(sizes, parts)
		return sizes
	}
	for i := range sizes {
		sizes[i] = math.Hypot(parts[2*i], parts[2*i+1])
	}
	return sizes
}

// turned returns the complex numbers in y times −i, in b. The imaginary part of the dot product of x and y is the
// real dot product of the components of x and of turned y.
func turned(b *buffer, y []float64) []float64 {
	t := b.take(len(y))
	for i := 0; i+1 < len(y); i += 2 {
		t[i], t[i+1] = y[i+1], -y[i]
	}
	return t
}

// component gives the real parts of the complex numbers in x, or with k = 1 the imaginary ones.
func component(b *buffer, x []float64, k int) []float64 {
	c := b.take(len(x) / 2)
	for i := range c {
		c[i] = x[2*i+k]
	}
	return c
}

// number makes a T. A real one ignores im.
func number[T Scalar](re, im float64) (v T) {
	switch p := any(&v).(type) {
	case *float32:
		*p = float32(re)
	case *float64:
		*p = re
	case *complex64:
		*p = complex64(complex(re, im))
	case *complex128:
		*p = complex(re, im)
	}
	return v
}
