package kernel

import "math"

// Block is the number of values that share a Predictor.
const Block = 256

// Predictor says which differences are taken of a block of values.
type Predictor = uint8

// The predictors.
const (
	None       Predictor = iota
	Delta                // the difference at the stride
	DeltaTwice           // that difference, twice
	Plane                // the difference at the stride, then at the row
	Row                  // the difference at the row
	Predictors           // how many there are
)

// Limits of a Shape.
const (
	MaxStride = 7
	MinRow    = 8
)

// Shape is the distances at which values resemble each other: Stride between
// those of one component, and Row between rows.
//
// Its methods work on values[from:to], a multiple of Block long, and read the
// Row+MaxStride+1 values before. All arithmetic wraps.
type Shape struct{ Stride, Row int }

// check panics unless the shape is legal and everything that it reads is in values.
func (s Shape) check(values []int32, from, to int) {
	if s.Stride < 1 || s.Stride > MaxStride || s.Row < MinRow || (to-from)%Block != 0 {
		panic("kernel: illegal shape")
	}
	_ = values[from-s.Row-MaxStride-1 : to : len(values)]
}

// Choose sets the best predictor of each block, judged by a quarter of its values.
func (s Shape) Choose(dst []Predictor, values []int32, from, to int) {
	s.check(values, from, to)
	dst = dst[:(to-from)/Block]
	if active.choose != nil {
		active.choose(first(dst), first(values[from:]), to-from, s.Stride, s.Row)
		return
	}
	for b := range dst {
		var costs [Predictors]uint32
		for lane := range 16 {
			start := from + b*Block + lane/8*128 + lane%8 + 24
			for p, union := range s.unions(values, start) {
				costs[p] += math.Float32bits(float32(int32(2*union+1))) >> 19
			}
		}
		dst[b] = None
		for p := range Predictors {
			if min(costs[p], math.MaxUint16) < min(costs[dst[b]], math.MaxUint16) {
				dst[b] = p
			}
		}
	}
}

// unions ORs the magnitudes of each predictor's residuals at four places.
func (s Shape) unions(v []int32, start int) (u [Predictors]uint32) {
	for i := start; i < start+128; i += 32 {
		left, up := v[i-s.Stride], v[i-s.Row]
		d := v[i] - left
		u[None] |= abs32(v[i])
		u[Delta] |= abs32(d)
		u[DeltaTwice] |= abs32(d - left + v[i-2*s.Stride])
		u[Plane] |= abs32(d - up + v[i-s.Row-s.Stride])
		u[Row] |= abs32(v[i] - up)
	}
	return u
}

// lags gives the distances of a predictor's two differences; zero is no difference.
func (s Shape) lags(p Predictor) (a, b int) {
	switch p {
	case Delta:
		return s.Stride, 0
	case DeltaTwice:
		return s.Stride, s.Stride
	case Plane:
		return s.Stride, s.Row
	case Row:
		return s.Row, 0
	default:
		return 0, 0
	}
}

// Predict sets dst[from:to] to the residuals of values[from:to], and the start of
// widths to their Widths.
func (s Shape) Predict(dst []int32, widths []uint8, values []int32, from, to int, p Predictor, ahead Ahead) {
	s.check(values, from, to)
	out, in, widths := dst[from:to], values[from:to], widths[:(to-from)/Group]
	a, b := s.lags(p)
	if difference := active.difference(a, b); difference != nil {
		difference(first(out), first(widths), first(in), len(in), a, b, ahead.from(), ahead.pace(len(in)))
		return
	}
	switch {
	case a == 0:
		copy(out, in)
	case b == 0:
		for i, left := range values[from-a : to-a] {
			out[i] = in[i] - left
		}
	default:
		up, corner := values[from-b:to-b], values[from-a-b:to-a-b]
		for i, left := range values[from-a : to-a] {
			out[i] = in[i] - left - up[i] + corner[i]
		}
	}
	Widths(widths, out)
}

// difference returns the assembly that Predict uses for lags a and b, or nil.
func (t *table) difference(a, b int) func(dst *int32, widths *uint8, src *int32, n, a, b int, ahead *byte, pace int) {
	switch {
	case a == 0:
		return t.differenceNever
	case b == 0:
		return t.differenceOnce
	default:
		return t.differenceTwice
	}
}

// Restore turns the residuals in values[from:to] back into values.
func (s Shape) Restore(values []int32, from, to int, p Predictor, ahead Ahead) {
	s.check(values, from, to)
	a, b := s.lags(p)
	switch sum := active.sum(p, s.Stride); {
	case a == 0:
	case sum != nil:
		sum(first(values[from:]), to-from, max(a, b), &scanMoves[s.Stride].back[0][0], ahead.from(), ahead.pace(to-from))
	case b == 0:
		for i := from; i < to; i++ {
			values[i] += values[i-a]
		}
	default:
		for i := from; i < to; i++ {
			values[i] += values[i-b] - values[i-a-b] + values[i-a]
		}
	}
}

type summer = func(values *int32, n, lag int, table *int8, ahead *byte, pace int)

// sum returns the assembly that Restore uses, or nil. There are versions for a
// stride of 1, of 2 to 4, and of more.
func (t *table) sum(p Predictor, stride int) summer {
	switch kind := (stride + 1) / 3; p {
	case Delta:
		return [...]summer{t.sumUnit, t.sumShort, t.sumStrided}[kind]
	case DeltaTwice:
		return [...]summer{t.sumTwiceUnit, t.sumTwiceShort, t.sumTwiceStrided}[kind]
	case Plane:
		return [...]summer{t.sumPlaneUnit, t.sumPlaneShort, t.sumPlaneStrided}[kind]
	default:
		return t.sumRow
	}
}

// A scanMove holds the shuffles for a prefix sum at one stride: where each lane
// of a vector finds the sums that it continues.
type scanMove struct {
	back  [2][8]int8 // the lanes one and two strides back
	carry [8]int8    // the lane of the previous vector
	turn  [8][4]int8 // for strides up to 4: a byte shuffle, within each half, that turns one vector's carry into the next one's
}

var scanMoves = func() (moves [MaxStride + 1]scanMove) {
	for stride := int8(1); stride <= MaxStride; stride++ {
		m := &moves[stride]
		for lane := range int8(8) {
			m.back[0][lane], m.back[1][lane], m.carry[lane] = lane-stride, lane-2*stride, 8-stride+lane%stride
			source := (m.carry[lane] + 4*stride - lane&4) % stride
			for j := range int8(4) {
				m.turn[lane][j] = 4*source + j
			}
		}
	}
	return moves
}()
