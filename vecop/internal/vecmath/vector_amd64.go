//go:build !purego

package vecmath

import (
	"golang.org/x/sys/cpu"

	"github.com/skein-hpc/skein/internal/memory"
)

//go:generate go run -C ../../../internal/coding/kernel/gen . -pkg vecmath -out ../../../../vecop/internal/vecmath/kernels_amd64.s -stubs ../../../../vecop/internal/vecmath/kernels_amd64.go

const step = 32 // a kernel takes a positive multiple of this many elements

var (
	useVectors = cpu.X86.HasAVX2 && cpu.X86.HasFMA
	useWide    = cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL
)

// whole is how many of n elements a kernel takes.
func whole(n int) int {
	if !useVectors {
		return 0
	}
	return n &^ (step - 1)
}

func isSingle[T Float]() bool { return memory.SizeOf[T]() == 4 }

// as is x, whose T is known to be U.
func as[U, T Float](x []T) []U { return any(x).([]U) }

func sumVector[T Float](x []T) (sum float64, done int) {
	switch done = whole(len(x)); {
	case done == 0:
		return 0, 0
	case isSingle[T]():
		return sum32(as[float32](x[:done])), done
	}
	return sum64(as[float64](x[:done])), done
}

func dotVector[T Float](x, y []T) (sum float64, done int) {
	switch done = whole(len(x)); {
	case done == 0:
		return 0, 0
	case isSingle[T]():
		return dot32(as[float32](x[:done]), as[float32](y)), done
	}
	return dot64(as[float64](x[:done]), as[float64](y)), done
}

func sumSquaresVector[T Float](x []T) (sum float64, done int) {
	switch done = whole(len(x)); {
	case done == 0:
		return 0, 0
	case isSingle[T]():
		return sumSquares32(as[float32](x[:done])), done
	}
	return sumSquares64(as[float64](x[:done])), done
}

func axpyVector[T Float](z []T, a T, x []T) (done int) {
	switch done = whole(len(z)); {
	case done == 0:
	case isSingle[T]():
		axpy32(as[float32](z[:done]), float32(a), as[float32](x))
	default:
		axpy64(as[float64](z[:done]), float64(a), as[float64](x))
	}
	return done
}

func scaleVector[T Float](z []T, a T) (done int) {
	switch done = whole(len(z)); {
	case done == 0:
	case isSingle[T]():
		scale32(as[float32](z[:done]), float32(a))
	default:
		scale64(as[float64](z[:done]), float64(a))
	}
	return done
}

func complexDotVector[T Float](x, y []T) (re, im float64, done int) {
	switch done = whole(len(x)); {
	case done == 0:
	case isSingle[T]():
		re, im = complexDot32(as[float32](x[:done]), as[float32](y))
	default:
		re, im = complexDot64(as[float64](x[:done]), as[float64](y))
	}
	return re, im, done
}

func complexAxpyVector[T Float](z []T, a complex128, x []T) (done int) {
	switch done = whole(len(z)); {
	case done == 0:
	case isSingle[T]():
		complexAxpy32(as[float32](z[:done]), real(a), imag(a), as[float32](x))
	default:
		complexAxpy64(as[float64](z[:done]), real(a), imag(a), as[float64](x))
	}
	return done
}

func complexScaleVector[T Float](z []T, a complex128) (done int) {
	switch done = whole(len(z)); {
	case done == 0:
	case isSingle[T]():
		complexScale32(as[float32](z[:done]), real(a), imag(a), as[float32](z))
	default:
		complexScale64(as[float64](z[:done]), real(a), imag(a), as[float64](z))
	}
	return done
}

func absVector[T Float](z, x []T) (done int) {
	switch done = whole(len(z)); {
	case done == 0:
	case isSingle[T]():
		abs32(as[float32](z[:done]), as[float32](x))
	default:
		abs64(as[float64](z[:done]), as[float64](x))
	}
	return done
}

func widenVector(z []float64, x []float32) (done int) {
	if done = whole(len(z)); done > 0 {
		widen(z[:done], x)
	}
	return done
}

func maxAbsVector(x []float64) (most float64, done int) {
	if done = whole(len(x)); done == 0 {
		return 0, 0
	}
	return maxAbs(x[:done]), done
}

func hasTinyVector(x []float64) (found bool, done int) {
	done = whole(len(x))
	return done > 0 && tinyBits(x[:done]) != 0, done
}

func foldVector(f *Folded, rest, x, y []float64) (done int) {
	switch done = whole(len(x)); {
	case done == 0:
	case rest == nil && useWide && y == nil:
		f.most, f.left = foldValuesWidely(&f.counts, &f.anchors, nil, x[:done], nil)
	case rest == nil && useWide:
		f.most, f.left = foldProductsWidely(&f.counts, &f.anchors, nil, x[:done], y)
	case rest == nil && y == nil:
		f.most, f.left = foldValuesQuickly(&f.counts, &f.anchors, nil, x[:done], nil)
	case rest == nil:
		f.most, f.left = foldProductsQuickly(&f.counts, &f.anchors, nil, x[:done], y)
	case y == nil:
		f.most, f.left = foldValues(&f.counts, &f.anchors, rest, x[:done], nil)
	default:
		f.most, f.left = foldProducts(&f.counts, &f.anchors, rest, x[:done], y)
	}
	return done
}
