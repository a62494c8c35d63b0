// Package gonumvec converts between the vectors of vecop and those of gonum's package
// mat, without copying. It is a separate package so that only its users link gonum.
package gonumvec

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/skein-hpc/skein/vecop"
)

// Wrap makes a vector whose elements on this rank are those of v, which may be a view
// of a matrix's row or column. It is not collective.
func Wrap(s *vecop.Space[float64], v mat.RawVectorer) (*vecop.Vector[float64], error) {
	raw := v.RawVector()
	if raw.N != s.LocalLen() {
		return nil, fmt.Errorf("gonumvec: Wrap: the vector holds %d elements, and this rank's part of the space holds %d", raw.N, s.LocalLen())
	}
	if raw.N == 0 {
		return s.New(), nil
	}
	return s.WrapStrided(raw.Data, raw.Inc)
}

// VecDense gives this rank's elements of v, as an empty VecDense if there are none.
// Package mat takes only positive strides. It is not collective.
func VecDense(v *vecop.Vector[float64]) (*mat.VecDense, error) {
	var dense mat.VecDense
	n, stride := v.LocalLen(), v.Stride()
	if n == 0 {
		return &dense, nil
	}
	if v.Data() == nil {
		return nil, errors.New("gonumvec: VecDense: the vector is in several pieces, and gonum needs one slice")
	}
	if stride <= 0 {
		return nil, fmt.Errorf("gonumvec: VecDense: the stride is %d, and gonum needs a positive one", stride)
	}
	dense.SetRawVector(blas64.Vector{N: n, Inc: stride, Data: v.Data()[:(n-1)*stride+1]})
	return &dense, nil
}
