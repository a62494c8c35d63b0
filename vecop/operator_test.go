package vecop_test

import (
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/vecop"
)

type matrix [4]uint64

func (a *matrix) times(b *matrix) {
	*a = matrix{a[0]*b[0] + a[1]*b[2], a[0]*b[1] + a[1]*b[3], a[2]*b[0] + a[3]*b[2], a[2]*b[1] + a[3]*b[3]}
}

var product = vecop.Operator[float64, matrix]{
	Name: "product", Inputs: 1,
	Identity: func(m *matrix) { m[0], m[3] = 1, 1 },
	Apply: func(m *matrix, c chunk) error {
		for _, v := range c.In[0] {
			m.times(&matrix{uint64(v), 1, 1, 0})
		}
		return nil
	},
	Combine: (*matrix).times,
}

func rankOrder(w *world, s *space, x *vector) {
	start := matrix{1, 2, 3, 5}
	want := start
	ranktest.Check(product.Apply(&want, chunk{In: [][]float64{ramp}}))
	got := start
	ranktest.Check(s.Apply(product.On(&got, x)))
	ranktest.Equal(got, want)
	for root := range w.ranks {
		if got = start; root != w.rank {
			ranktest.Check(s.Apply(product.On(nil, x).Root(root)))
			continue
		}
		ranktest.Check(s.Apply(product.On(&got, x).Root(root)))
		ranktest.Equal(got, want)
	}
}

// positives holds the sum and the number of the positive elements.
var positives = vecop.Operator[float64, vecop.State]{
	Name: "positives", Inputs: 1,
	Identity: func(s *vecop.State) { s.Reset(1, 1, 0) },
	Apply: func(s *vecop.State, c chunk) error {
		for _, v := range c.In[0] {
			if v > 0 {
				s.Floats[0] += v
				s.Ints[0]++
			}
		}
		return nil
	},
	Combine: func(s, x *vecop.State) {
		s.Floats[0] += x.Floats[0]
		s.Ints[0] += x.Ints[0]
	},
}

func stateColumns(_ *world, s *space, x *vector) {
	y, z := s.New(), s.New()
	ranktest.Check(s.Apply(vecop.Axpy(y, -1, x), vecop.Fill(z, 0.5)))
	got := []vecop.State{{}, {}, {Floats: []float64{10}, Ints: []int64{100}}}
	ranktest.Check(s.Apply(positives.On(&got[0], x), positives.On(&got[1], y), positives.On(&got[2], z)))
	for k, want := range []struct {
		sum   float64
		count int64
	}{{15, 2}, {8, 2}, {12.5, 105}} {
		ranktest.Equal(got[k].Floats, []float64{want.sum})
		ranktest.Equal(got[k].Ints, []int64{want.count})
	}
	ranktest.Refused(s.Apply(positives.On(&vecop.State{Bytes: []byte{1}}, x)), "0 floats, 0 integers and 1 bytes")
}

// list has an encoding of any length.
type list struct{ indices []int }

var errUnlucky = errors.New("unlucky")

func (l *list) MarshalBinary() ([]byte, error) {
	if slices.Contains(l.indices, 13) {
		return nil, errUnlucky
	}
	return json.Marshal(l.indices)
}

func (l *list) UnmarshalBinary(b []byte) error { return json.Unmarshal(b, &l.indices) }

func multiplesOf(n int) *vecop.Operator[float64, list] {
	return &vecop.Operator[float64, list]{
		Name: "multiples",
		Apply: func(l *list, c chunk) error {
			for i := c.Offset; i < c.Offset+c.Len; i++ {
				if i%n == 0 {
					l.indices = append(l.indices, i)
				}
			}
			return nil
		},
		Combine: func(l, x *list) { l.indices = append(l.indices, x.indices...) },
	}
}

func growingObject(w *world, s *space, x *vector) {
	// With 150, each rank's encoding fits the first slot and only their total does not.
	for _, n := range []int{5000, 150, 7, 1000} {
		var got, want list
		var sum float64
		for i := 0; i < s.Len(); i += n {
			want.indices = append(want.indices, i)
		}
		ranktest.Check(s.Start(multiplesOf(n).On(&got), vecop.Sum(&sum, x)))
		ranktest.Check(s.Finish())
		ranktest.Equal(got, want)
		ranktest.Equal(sum, 49995000.0)
	}
	if w.ranks > 1 {
		var got list
		ranktest.Refused(s.Apply(multiplesOf(13).On(&got).Window(0, 20, 0)), "rank 0: multiples: encoding the object: unlucky")
		ranktest.Equal(got, list{})
	}
}

func TestStateRoundTrip(t *testing.T) {
	floats := []float64{math.Float64frombits(0x7ff0000000000abc), math.Copysign(0, -1)}
	for mix := range 27 {
		s := vecop.State{Floats: floats[:mix%3], Ints: []int64{math.MinInt64, 1<<53 + 1}[:mix/3%3], Bytes: []byte{255, 0}[:mix/9]}
		data := ranktest.Must(s.MarshalBinary())
		var back vecop.State
		if err := back.UnmarshalBinary(data); err != nil || !slices.Equal(ranktest.Must(back.MarshalBinary()), data) ||
			!slices.Equal(back.Ints, s.Ints) || len(data) != 24+8*(mix%3+mix/3%3)+mix/9 {
			t.Fatalf("%v came back as %v, %v", s, back, err)
		}
		for n := range data {
			if new(vecop.State).UnmarshalBinary(data[:n]) == nil {
				t.Fatalf("%d of %d bytes were accepted", n, len(data))
			}
		}
		other := vecop.State{Bytes: []byte{1, 2, 3}}
		if other.UnmarshalBinary(data) == nil || !reflect.DeepEqual(other, vecop.State{Bytes: []byte{1, 2, 3}}) {
			t.Fatalf("%v was read into other counts", s)
		}
		data[7] = 0x20 // 2^61 more floats, which take 2^64 bytes
		if new(vecop.State).UnmarshalBinary(data) == nil {
			t.Fatal("a count that overflows was accepted")
		}
	}
}

func TestOperatorReadsWhatItWroteAtAnyStride(t *testing.T) {
	op := vecop.Operator[float64, float64]{
		Name: "doubleAndSum", Outputs: 1, Inputs: 7,
		Apply: func(sum *float64, c chunk) error {
			for i := range c.Len {
				c.Out[0][i] *= 2
				*sum += c.In[6][i]
			}
			return nil
		},
		Combine: func(sum, x *float64) { *sum += *x },
	}
	for _, stride := range []int{1, -2} {
		s := ranktest.Must(vecop.NewSpace[float64](nil, 3))
		x := ranktest.Must(s.WrapStrided([]float64{1, 1, 1, 1, 1}, stride))
		var sum float64
		if err := s.Apply(op.On(&sum, x, x, x, x, x, x, x, x)); err != nil || sum != 6 {
			t.Errorf("stride %d: got %v, %v", stride, sum, err)
		}
	}
}

func oneCollective(w *world, s *space, x *vector) {
	var (
		a, b  float64
		exact vecop.Exact[float64]
		state vecop.State
	)
	if w.rank == 0 { // These would wait for ever if they communicated.
		stateless := vecop.Operator[float64, struct{}]{Apply: func(*struct{}, chunk) error { return nil }}
		ranktest.Check(s.Apply(vecop.Scale(x, 2), stateless.On(nil), vecop.Sum(&a, x).Local()))
	}
	if w.ranks != 2 {
		return
	}
	before := w.comm.Traffic().Messages
	ranktest.Check(s.Apply(vecop.Sum(&a, x), vecop.NormInf(&b, x), vecop.ReproducibleDot(&exact, x, x), positives.On(&state, x)))
	ranktest.Equal(w.comm.Traffic().Messages-before, 1)
}

func TestTimers(t *testing.T) {
	runLocal(t, 2, on(worked, func(_ *world, s *space, x *vector) {
		var state vecop.State
		ranktest.Check(s.Apply(positives.On(&state, x)))
		ranktest.Equal(s.Timers(), vecop.Timers{})
		s.SetTiming(true)
		for range 100 {
			ranktest.Check(s.Apply(positives.On(&state, x)))
		}
		ranktest.Assert(min(s.Timers().Apply, s.Timers().Encode, s.Timers().Communicate) > 0, "got %+v", s.Timers())
		s.ResetTimers()
		ranktest.Equal(s.Timers(), vecop.Timers{})
	}))
}

func TestSteadyLoopDoesNotAllocate(t *testing.T) {
	const runs = 50
	loop := func(w *world, s *space, x *vector) {
		var (
			sum, one float64
			norm     vecop.Norm
			exact    vecop.Exact[float64]
			least    vecop.Element[float64]
			m        matrix
			state    vecop.State
		)
		z := ranktest.Must(s.WrapStrided(make([]float64, 2*s.LocalLen()), -2))
		alpha, terms := []float64{1, 2}, []*vector{x, z}
		sparse := vecop.Sparse[float64]{Len: 3, Count: 2, Values: []float64{9}, Indices: []int{2, 0}, IndexStride: 1}
		step := func() {
			ranktest.Check(s.Apply(vecop.Axpy(z, sum, x), vecop.Dot(&sum, x, z), vecop.Norm2(&norm, x), vecop.Min(&least, x).Root(0)))
			ranktest.Check(s.Apply(positives.On(&state, x), product.On(&m, x), vecop.Get(&one, x, 1)))
			ranktest.Check(s.Start(vecop.ReproducibleDot(&exact, x, z), vecop.Random(z, 1, 0, 1), vecop.Sqrt(z, z)))
			ranktest.Check(s.Apply(vecop.LinearCombination(z, 1, alpha, terms), vecop.SetSparse(z, &sparse), vecop.Ascending(z, 1)))
			ranktest.Check(s.Finish())
			sum = exact.Value()
		}
		step()
		if w.rank == 0 {
			ranktest.Equal(testing.AllocsPerRun(runs, step), 0.0)
			return
		}
		for range runs + 1 {
			step()
		}
	}
	if err := on(ramp, loop)(nil); err != nil {
		t.Error(err)
	}
	runLocal(t, 2, on(ramp, loop))
}
