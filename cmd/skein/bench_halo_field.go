package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/skein-hpc/skein/halo"
	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/data/datafile"
	"github.com/skein-hpc/skein/internal/data/sample"
)

// tiledField is real data, repeated to fill a grid of any size.
type tiledField struct {
	name   string
	values []float64
	shape  []int   // nil if unknown
	span   float64 // the range to which a rel bound applies
}

func loadTiledField(path string, shape []int) (tiledField, error) {
	f := tiledField{name: path, shape: shape}
	var data datafile.Array
	switch {
	case path != "":
		var err error
		if data, err = datafile.Read(path, 0); err != nil {
			return f, err
		}
	case shape != nil:
		return f, errors.New("--shape describes --data, which is not given")
	default:
		data.Float32 = sample.Wind()
		f.name, f.shape = sample.Name, []int{144, 73, 24}
	}
	f.values = data.Widened()
	count := 1.0
	for _, n := range f.shape {
		count *= float64(max(n, 0))
	}
	if f.shape != nil && (count != float64(len(f.values)) || len(f.shape) > halo.MaxDims) {
		return f, fmt.Errorf("--shape %v must be 1 to %d extents that multiply to the %d values of %s", shape, halo.MaxDims, len(f.values), path)
	}
	var r kernel.Range[float64]
	r.Add(f.values)
	f.span = r.Width()
	return f, nil
}

// over returns a function that gives the value at any cell or ghost of a
// periodic grid of that size.
func (f tiledField) over(size []int) func(halo.Point) float64 {
	shape := f.shape
	if shape == nil {
		shape = size
	}
	return func(p halo.Point) float64 {
		for k, n := range size {
			p[k] = (p[k] + n) % n
		}
		index := 0
		for k, n := range slices.Backward(shape) {
			index = index*n + p[k]%n
		}
		return f.values[index%len(f.values)]
	}
}
