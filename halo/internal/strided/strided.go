// Package strided copies boxes between arrays of different shapes, and sums
// shifted copies of an array. On amd64 with AVX2 it uses generated assembly,
// which gives the same bits as the Go beside it.
package strided

import "github.com/skein-hpc/skein"

// Strides are the distances between rows and between planes, in elements.
// Neither is negative.
type Strides struct {
	Row, Plane int
}

// Shape is a box of Planes × Rows rows of Len elements, and its strides in two
// arrays. All three counts are positive.
type Shape struct {
	Len, Rows, Planes int
	Dst, Src          Strides
}

// span is the distance from the box's first element to just past its last.
func (s *Shape) span(in Strides) int {
	return (s.Planes-1)*in.Plane + (s.Rows-1)*in.Row + s.Len
}

// Simplify describes the same elements, in the same order, by as few and as long rows as it can.
func (s *Shape) Simplify() {
	if s.Dst.Plane == s.Rows*s.Dst.Row && s.Src.Plane == s.Rows*s.Src.Row {
		s.Rows, s.Planes = s.Rows*s.Planes, 1
	}
	for range 2 {
		if s.Rows == 1 || s.Dst.Row == s.Len && s.Src.Row == s.Len {
			s.Len, s.Rows, s.Planes = s.Len*s.Rows, s.Planes, 1
			s.Dst.Row, s.Src.Row = s.Dst.Plane, s.Src.Plane
		}
	}
}

func copyGo[T skein.Number](dst, src []T, s *Shape) {
	for z := range s.Planes {
		to, from := z*s.Dst.Plane, z*s.Src.Plane
		for range s.Rows {
			if s.Len == 1 {
				dst[to] = src[from]
			} else {
				copy(dst[to:to+s.Len], src[from:from+s.Len])
			}
			to, from = to+s.Dst.Row, from+s.Src.Row
		}
	}
}

// Copy copies a box from the start of src to the start of dst. The two boxes
// share no element.
func Copy[T skein.Number](dst, src []T, s *Shape) {
	copyBox(dst[:s.span(s.Dst)], src[:s.span(s.Src)], s)
}

// Add is Copy, but adds to what dst holds.
func Add[T skein.Number](dst, src []T, s *Shape) {
	const short = 4 // rows of fewer elements are added a column at a time
	for z := range s.Planes {
		to, from := dst[z*s.Dst.Plane:], src[z*s.Src.Plane:]
		if s.Len < short {
			for x := range s.Len {
				addColumn(to[x:], from[x:], s.Rows, s.Dst.Row, s.Src.Row)
			}
			continue
		}
		for y := range s.Rows {
			addRow(to[y*s.Dst.Row:][:s.Len], from[y*s.Src.Row:])
		}
	}
}

func addColumn[T skein.Number](dst, src []T, n, dstStride, srcStride int) {
	for i := range n {
		dst[i*dstStride] += src[i*srcStride]
	}
}

func addRow[T skein.Number](dst, src []T) {
	src = src[:len(dst)]
	i := 0
	for ; i < len(dst)-3; i += 4 {
		to, from := (*[4]T)(dst[i:i+4]), (*[4]T)(src[i:i+4])
		to[0], to[1], to[2], to[3] = to[0]+from[0], to[1]+from[1], to[2]+from[2], to[3]+from[3]
	}
	for ; i < len(dst); i++ {
		dst[i] += src[i]
	}
}

// Prefetch asks the processor to cache count rows of n elements from the start of data,
// and does not wait. Both counts are positive. Off amd64 it does nothing.
func Prefetch[T skein.Number](data []T, n, count, stride int) {
	prefetch(data[:(count-1)*stride+n], n, count, stride)
}

// Rows is where rows lie in an array: the first at Start, and each of the others
// Stride further on. Neither is negative.
type Rows struct {
	Start, Stride int
}

// WeightedSum sets count rows of n elements of dst, to the sum of weights[t] times
// the rows terms[t] of src. It rounds every product and adds in order. There is at
// least one term, row and element, and no element is both read and written.
func WeightedSum[T skein.Number](dst []T, out Rows, src []T, terms []Rows, weights []T, n, count int) {
	for _, in := range terms {
		_, _ = src[in.Start], src[in.Start+(count-1)*in.Stride+n-1]
	}
	weightedSum(dst[out.Start:][:(count-1)*out.Stride+n], out.Stride, src, terms, weights[:len(terms)], n, count)
}

func times[T skein.Number](a, b T) T {
	return T(a * b) //nolint:unconvert // the conversion forbids a fused multiply-add
}

func weightedSumGo[T skein.Number](dst []T, stride int, src []T, terms []Rows, weights []T, n, count int) {
	weights = weights[:len(terms)]
	for row := range count {
		out, i := dst[row*stride:][:n], 0
		for ; i+8 <= n; i += 8 {
			x, w := (*[8]T)(src[terms[0].Start+row*terms[0].Stride+i:]), weights[0]
			a, b, c, d := times(w, x[0]), times(w, x[1]), times(w, x[2]), times(w, x[3])
			e, f, g, h := times(w, x[4]), times(w, x[5]), times(w, x[6]), times(w, x[7])
			for t := 1; t < len(terms); t++ {
				x, w = (*[8]T)(src[terms[t].Start+row*terms[t].Stride+i:]), weights[t]
				a, b, c, d = a+times(w, x[0]), b+times(w, x[1]), c+times(w, x[2]), d+times(w, x[3])
				e, f, g, h = e+times(w, x[4]), f+times(w, x[5]), g+times(w, x[6]), h+times(w, x[7])
			}
			y := (*[8]T)(out[i:])
			y[0], y[1], y[2], y[3], y[4], y[5], y[6], y[7] = a, b, c, d, e, f, g, h
		}
		for ; i < n; i++ {
			sum := times(weights[0], src[terms[0].Start+row*terms[0].Stride+i])
			for t := 1; t < len(terms); t++ {
				sum += times(weights[t], src[terms[t].Start+row*terms[t].Stride+i])
			}
			out[i] = sum
		}
	}
}
