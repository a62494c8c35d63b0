package vecop

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/skein-hpc/skein/internal/lifetime"
	"github.com/skein-hpc/skein/internal/memory"
)

// Vector is this rank's part of a distributed vector, in the caller's memory.
// It serves any [Space] that cuts vectors in the same places as the one that made it.
type Vector[T Scalar] struct {
	strided[T]
	layout   *layout
	mappings []*lifetime.Mapping // the halo arrays' memory that holds its elements, which Close unmaps
}

// vector makes a vector of elements in the caller's memory.
func (s *Space[T]) vector(elements strided[T]) *Vector[T] {
	v := &Vector[T]{strided: elements, layout: s.layout}
	v.watch(elements.data)
	if elements.scattered != nil {
		for _, piece := range elements.scattered.pieces {
			v.watch(piece.data)
		}
	}
	return v
}

func (v *Vector[T]) watch(data []T) {
	if m := lifetime.MappingOf(memory.Bytes(data)); m != nil && !slices.Contains(v.mappings, m) {
		v.mappings = append(v.mappings, m)
	}
}

// New makes a vector of zeros. It is not collective.
func (s *Space[T]) New() *Vector[T] {
	return &Vector[T]{strided: newStrided(make([]T, s.local), s.local, 1), layout: s.layout}
}

// Wrap makes a vector of data, which holds exactly this rank's elements, without
// copying. It is not collective.
func (s *Space[T]) Wrap(data []T) (*Vector[T], error) {
	if len(data) != s.local {
		return nil, fmt.Errorf("vecop: Wrap: the slice holds %d elements, and rank %d's part of a vector holds %d", len(data), s.rank, s.local)
	}
	return s.vector(newStrided(data, s.local, 1)), nil
}

// WrapStrided makes a vector of every stride'th element of data, without copying.
// As in BLAS, a negative stride takes the same elements as its opposite, in reverse
// order. A stride of zero repeats the one value in data, and such a vector can only
// be read. It is not collective.
func (s *Space[T]) WrapStrided(data []T, stride int) (*Vector[T], error) {
	if err := checkStride(len(data), s.local, stride); err != nil {
		return nil, fmt.Errorf("vecop: WrapStrided: %w", err)
	}
	return s.vector(newStrided(data, s.local, stride)), nil
}

// Data is the slice that holds this rank's elements, or nil if they are in several.
// It is not collective.
func (v *Vector[T]) Data() []T { return v.data }

// Stride is the distance from one element to the next in Data. It is not collective.
func (v *Vector[T]) Stride() int { return v.stride }

// LocalLen is the number of elements on this rank. It is not collective.
func (v *Vector[T]) LocalLen() int { return v.n }

// strided is n elements of a slice.
type strided[E Scalar | int] struct {
	data             []E
	n, first, stride int
	// low and high are the addresses at which the elements begin and end.
	low, high uintptr
	// scattered is set for a vector made of pieces. data is then nil, and stride is 0.
	scattered *scattered[E]
}

// checkStride fails unless a slice of the given length holds n elements at stride.
func checkStride(length, n, stride int) error {
	switch {
	case n == 0:
		return nil
	case stride == 0 && length != 1:
		return fmt.Errorf("a stride of 0 repeats one value, and the slice holds %d", length)
	case length == 0 || stride != 0 && uint(n-1) > uint(length-1)/uint(abs(stride)):
		return fmt.Errorf("a slice of %d is too short for %d elements at a stride of %d", length, n, stride)
	}
	return nil
}

func newStrided[E Scalar | int](data []E, n, stride int) strided[E] {
	v := strided[E]{data: data, n: n, stride: stride}
	if n == 0 {
		return v
	}
	span := (n - 1) * abs(stride)
	if stride < 0 {
		v.first = span
	}
	v.low = reflect.ValueOf(&data[0]).Pointer()
	v.high = v.low + uintptr((span+1)*memory.SizeOf[E]())
	return v
}

func abs(n int) int { return max(n, -n) }

func (v *strided[E]) at(k int) E { return v.data[v.first+k*v.stride] }

// gather copies the elements from k on into dst.
func (v *strided[E]) gather(dst []E, k int) {
	data, at, stride := v.data, v.first+k*v.stride, v.stride
	if stride == 1 {
		copy(dst, data[at:])
		return
	}
	for i := range dst {
		dst[i] = data[at+i*stride]
	}
}

// scatter copies src over the elements from k on.
func (v *strided[E]) scatter(src []E, k int) {
	data, at, stride := v.data, v.first+k*v.stride, v.stride
	for i, e := range src {
		data[at+i*stride] = e
	}
}

// same reports whether v and w are the same elements in the same order.
func (v *strided[E]) same(w *strided[E]) bool {
	return v.low == w.low && v.n == w.n && (v.stride == w.stride || v.n == 1) && v.scattered.same(w.scattered)
}

// shares reports whether v and w have an element in common.
func (v *strided[E]) shares(w *strided[E]) bool {
	return v.low < w.high && w.low < v.high && v.meets(w)
}

// meets reports whether v and w, whose address ranges overlap, have an element in common. Interleaved columns of a
// matrix have none.
func (v *strided[E]) meets(w *strided[E]) bool {
	switch {
	case v.scattered != nil:
		return v.scattered.shares(w)
	case w.scattered != nil:
		return w.scattered.shares(v)
	}
	size := uintptr(memory.SizeOf[E]())
	vStep, wStep := uintptr(max(abs(v.stride), 1))*size, uintptr(max(abs(w.stride), 1))*size
	if vStep == wStep {
		return (max(v.low, w.low)-min(v.low, w.low))%vStep == 0
	}
	for a := v.low; a < min(v.high, w.high); a += vStep {
		if a >= w.low && (a-w.low)%wStep == 0 {
			return true
		}
	}
	return false
}
