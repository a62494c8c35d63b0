package kernel

import "testing"

func TestArraysStayOnTheCallersStack(t *testing.T) {
	defer func(best table) { active = best }(active)
	for _, active = range tables() {
		var sum float64
		allocations := testing.AllocsPerRun(10, func() {
			var a, b [128]float64
			var r Range[float64]
			a[0], b[0] = 1, 2
			Add(a[:], a[:], b[:])
			r.Add(a[:])
			Blend(As[uint64](b[:]), [][]uint64{As[uint64](a[:])}, As[uint64](a[:1]))
			sum = Dot(a[:], b[:])
		})
		if allocations != 0 || sum != 27 {
			t.Errorf("%s made %v allocations and the sum %v, want none and 27", Name(), allocations, sum)
		}
	}
}
