package vecop

import (
	"fmt"
	"math"
)

// parameters gives the components of the task's two scalars.
func (j *job[T]) parameters() (a, b []float64) {
	w := &j.space.work
	pair := viewAs[T](w.second.take(wordsFor[T](2)))
	pair[0], pair[1] = j.a, j.b
	both := components(&w.third, pair)
	return both[:width[T]()], both[width[T]():]
}

// Ascending sets element i to start + i.
func Ascending[T Scalar](z *Vector[T], start T) (t Task[T]) {
	t.transform("Ascending", ascending[T]{}, z)
	t.a = start
	return t
}

type ascending[T Scalar] struct{ indexed }

func (ascending[T]) Run(j *job[T]) error {
	start, _ := j.parameters()
	if isSingle[T]() {
		ascend(viewAs[float32](j.Out[0]), start, j.Offset)
	} else {
		ascend(viewAs[float64](j.Out[0]), start, j.Offset)
	}
	return nil
}

// ascend sets the components of the elements from index first on, given those of the start.
func ascend[F Real](z []F, start []float64, first int) {
	re := start[0]
	if len(start) == 1 {
		for i := range z {
			z[i] = F(re + float64(first+i))
		}
		return
	}
	im := F(start[1])
	for i := range len(z) / 2 {
		z[2*i], z[2*i+1] = F(re+float64(first+i)), im
	}
}

// Random sets z to values that are uniform from low up to, but not including, high.
// Each depends only on the key and its index, so the vector is the same however it
// is cut. The components of a complex value are independent, and each has its own
// bounds. The values are not fit for cryptography.
func Random[T Scalar](z *Vector[T], key uint64, low, high T) (t Task[T]) {
	t.transform("Random", random[T]{}, z)
	t.a = low
	t.checked = true
	t.b, t.whole = high, key
	return t
}

type random[T Scalar] struct{ indexed }

func (random[T]) Check(j *job[T]) error {
	low, high := j.parameters()
	for k := range low {
		if !finite(low[k]) || !finite(high[k]) || low[k] > high[k] {
			return fmt.Errorf("the bounds %v and %v are not finite and in order", j.a, j.b)
		}
	}
	return nil
}

func (random[T]) Run(j *job[T]) error {
	low, high := j.parameters()
	w := len(low)
	z := j.space.work.first.take(j.Len * w)
	for k := range w {
		stream := scramble(scramble(j.whole) + uint64(k))
		last := math.Nextafter(high[k], low[k])
		if isSingle[T]() {
			last = float64(math.Nextafter32(float32(high[k]), float32(low[k])))
		}
		for i := range j.Len {
			u := float64(scramble(stream^scramble(uint64(j.Offset+i)))>>11) * 0x1p-53
			// The conversions forbid a fused multiply-add.
			v := float64(low[k]*(1-u)) + float64(high[k]*u)
			z[i*w+k] = min(max(v, low[k]), last)
		}
	}
	setComponents(j.Out[0], z)
	return nil
}

// scramble is one step of the generator SplitMix64, from the state x.
func scramble(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
