//go:build !amd64 || purego

package vecmath

// Without kernels, every element is left to the loops in Go.

func sumVector[T Float]([]T) (sum float64, done int)        { return 0, 0 }
func dotVector[T Float](_, _ []T) (sum float64, done int)   { return 0, 0 }
func sumSquaresVector[T Float]([]T) (sum float64, done int) { return 0, 0 }
func axpyVector[T Float]([]T, T, []T) (done int)            { return 0 }
func scaleVector[T Float]([]T, T) (done int)                { return 0 }
func maxAbsVector([]float64) (most float64, done int)       { return 0, 0 }
func hasTinyVector([]float64) (found bool, done int)        { return false, 0 }
func foldVector(_ *Folded, _, _, _ []float64) (done int)    { return 0 }
func absVector[T Float](_, _ []T) (done int)                { return 0 }
func widenVector([]float64, []float32) (done int)           { return 0 }

func complexDotVector[T Float](_, _ []T) (re, im float64, done int) { return 0, 0, 0 }
func complexAxpyVector[T Float]([]T, complex128, []T) (done int)    { return 0 }
func complexScaleVector[T Float]([]T, complex128) (done int)        { return 0 }
