package conformance

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/skein-hpc/skein"
)

var reductionSuite = suite{
	{"every operation", everyOperation},
	{"long vectors", longVectors},
	{"special floats", specialFloats},
	{"rank order", rankOrder},
	{"whole objects", wholeObjects},
	{"non-blocking collectives", nonBlockingCollectives},
	{"one value", oneValue},
	{"summary", summary},
}

type integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr
}

type celsius float32

func truth[T integer | ~float32 | ~float64](b bool) T {
	if b {
		return 1
	}
	return 0
}

func orderedModels[T integer | ~float32 | ~float64]() map[skein.Op]func(a, b T) T {
	return map[skein.Op]func(a, b T) T{
		skein.Sum: func(a, b T) T { return a + b }, skein.Prod: func(a, b T) T { return a * b },
		skein.Min: func(a, b T) T { return min(a, b) }, skein.Max: func(a, b T) T { return max(a, b) },
		skein.LogicalAnd: func(a, b T) T { return truth[T](a != 0 && b != 0) },
		skein.LogicalOr:  func(a, b T) T { return truth[T](a != 0 || b != 0) },
		skein.LogicalXor: func(a, b T) T { return truth[T]((a != 0) != (b != 0)) },
	}
}

func integers[T integer](c *skein.Comm) {
	models := orderedModels[T]()
	models[skein.BitAnd] = func(a, b T) T { return a & b }
	models[skein.BitOr] = func(a, b T) T { return a | b }
	models[skein.BitXor] = func(a, b T) T { return a ^ b }
	// All bit patterns, so that sums wrap and the top bit matters.
	againstModels(c, models, func(r, i int) T { return T(rand.NewPCG(uint64(r), uint64(i)).Uint64()) * T(min((r+i)%3, 1)) })
}

func everyOperation(c *skein.Comm) {
	for _, run := range []func(*skein.Comm){
		integers[int], integers[int8], integers[int16], integers[int32], integers[int64], integers[uintptr],
		integers[uint], integers[uint8], integers[uint16], integers[uint32], integers[uint64],
	} {
		run(c)
	}
	small := func(r, i int) float64 { return float64((r*7+i*3)%5 - 2) }
	againstModels(c, orderedModels[float64](), small)
	againstModels(c, orderedModels[celsius](), func(r, i int) celsius { return celsius(small(r, i)) })
	complexes[complex64](c, func(r, i int) complex64 { return complex64(complex(small(r, i), small(i, r))) })
	complexes[complex128](c, func(r, i int) complex128 { return complex(small(r, i), small(i, r)) })
}

func complexes[T complex64 | complex128](c *skein.Comm, value func(r, i int) T) {
	againstModels(c, map[skein.Op]func(a, b T) T{skein.Sum: func(a, b T) T { return a + b }, skein.Prod: func(a, b T) T { return a * b }}, value)
	refused(errorOf(skein.AllreduceValue(c, T(1), skein.Max)), "Max", "complex")
}

func againstModels[T skein.Number](c *skein.Comm, models map[skein.Op]func(a, b T) T, value func(r, i int) T) {
	for op := skein.Sum; op <= skein.BitXor; op++ {
		if model := models[op]; model != nil {
			againstModel(c, 70, op, model, value)
		}
	}
}

// againstModel compares every kind of reduction with a serial loop.
func againstModel[T skein.Number](c *skein.Comm, n int, op skein.Op, model func(a, b T) T, value func(r, i int) T) {
	upTo := func(ranks int) []T {
		return fill(n, func(i int) T {
			acc := value(0, i)
			if op >= skein.LogicalAnd && op <= skein.LogicalXor && acc != 0 {
				acc = 1
			}
			for r := 1; r < ranks; r++ {
				acc = model(acc, value(r, i))
			}
			return acc
		})
	}
	input := fill(n, func(i int) T { return value(c.Rank(), i) })
	src, dst, all, root := slices.Clone(input), make([]T, n), upTo(c.Size()), (n+int(op))%c.Size()

	check(skein.Allreduce(c, dst, src, op))
	same(dst, all)
	copy(dst, src)
	check(skein.Allreduce(c, dst, dst, op))
	same(dst, all)
	copy(dst, src)
	check(skein.Reduce(c, dst, dst, op, root))
	if c.Rank() == root {
		same(dst, all)
	} else {
		same(dst, input)
	}
	check(skein.Scan(c, dst, src, op))
	same(dst, upTo(c.Rank()+1))
	copy(dst, src)
	check(skein.Exscan(c, dst, dst, op))
	if c.Rank() > 0 {
		same(dst, upTo(c.Rank()))
	} else {
		same(fill(n, func(i int) T { return model(dst[i], src[i]) }), upTo(1))
	}
	start := func(r int) int { return n * r * r / (c.Size() * c.Size()) }
	own := all[start(c.Rank()):start(c.Rank()+1)]
	check(skein.ReduceScatter(c, dst[:len(own)], src, op))
	same(dst[:len(own)], own)
	same(src, input)
}

func longVectors(c *skein.Comm) {
	for _, n := range []int{0, 1, 4099, 140_001} {
		value := func(r, i int) float32 { return float32((r + 1) * (i % 1000)) }
		againstModel(c, n, skein.Sum, func(a, b float32) float32 { return a + b }, value)
		againstModel(c, n, skein.Max, func(a, b float32) float32 { return max(a, b) }, value)
	}
	check(skein.Allreduce[int](c, nil, nil, skein.Sum))
}

func specialFloats(c *skein.Comm) {
	negativeZero := math.Copysign(0, -1)
	assert(math.Signbit(must(skein.AllreduceValue(c, negativeZero, skein.Sum))), "a sum of -0 lost its sign")
	for nan := range c.Size() {
		x := 1.0
		if c.Rank() == nan {
			x = math.NaN()
		}
		assert(math.IsNaN(must(skein.AllreduceValue(c, x, skein.Max))), "Max dropped rank %d's NaN", nan)
	}
	sum := must(skein.AllreduceValue(c, []float64{1e16, 1, -1e16, 1, 1}[c.Rank()%5], skein.Sum))
	same(must(skein.AllgatherValue(c, sum)), slices.Repeat([]float64{sum}, c.Size()))
	if below := must(skein.ExscanValue(c, []float64{1, 1e17}[min(c.Rank(), 1)], skein.Sum)); c.Rank() < 2 {
		equal(below, float64(c.Rank()))
	}
}

type matrix [2][2]uint32

func multiply(acc, x []matrix) {
	for k, b := range x {
		a := acc[k]
		for i := range 4 {
			acc[k][i/2][i%2] = a[i/2][0]*b[0][i%2] + a[i/2][1]*b[1][i%2]
		}
	}
}

func rankOrder(c *skein.Comm) {
	for _, n := range []int{1, 2500} {
		of := func(r int) []matrix {
			return fill(n, func(i int) matrix { return matrix{{uint32(r + 2), uint32(i)}, {1, uint32(r * r)}} })
		}
		upTo := func(ranks int) []matrix {
			acc := of(0)
			for r := 1; r < ranks; r++ {
				multiply(acc, of(r))
			}
			return acc
		}
		all, src := upTo(c.Size()), of(c.Rank())
		for _, inPlace := range []bool{false, true} {
			run := func(reduce func(dst, src []matrix) error) []matrix {
				dst := slices.Clone(src)
				check(reduce(dst, map[bool][]matrix{true: dst, false: src}[inPlace]))
				return dst
			}
			same(run(func(dst, src []matrix) error { return skein.AllreduceFunc(c, dst, src, multiply) }), all)
			same(run(func(dst, src []matrix) error { return skein.ScanFunc(c, dst, src, multiply) }), upTo(c.Rank()+1))
			same(run(func(dst, src []matrix) error { return skein.ExscanFunc(c, dst, src, multiply) }), upTo(c.Rank()))
			for root := range c.Size() {
				got := run(func(dst, src []matrix) error { return skein.ReduceFunc(c, dst, src, multiply, root) })
				same(got, map[bool][]matrix{true: all, false: src}[c.Rank() == root])
			}
		}
		same(src, of(c.Rank()))
	}
}

func wholeObjects(c *skein.Comm) {
	const n = 100_001
	object := slices.Repeat([]uint64{1}, n)
	check(skein.AllreduceFunc(c, object, object, func(acc, x []uint64) {
		equal([2]int{len(acc), len(x)}, [2]int{n, n})
		acc[n-1] += x[n-1]
	}, skein.Whole()))
	equal(object[n-1], uint64(c.Size()))
}

func nonBlockingCollectives(c *skein.Comm) {
	before, after := ring(c)
	sums, product := fill(20_000, func(i int) int { return i }), []matrix{{{1, 1}, {0, 1}}}

	// Rank 0 starts them before the others may, so starting cannot have blocked.
	if c.Rank() > 0 {
		must(skein.Recv[byte](c, nil, before, 0))
	}
	barrier := must(c.Ibarrier())
	first := must(skein.Iallreduce(c, sums, sums, skein.Sum))
	second := must(skein.IallreduceFunc(c, product, product, multiply))
	queuedBarrier := must(c.Ibarrier())
	if after > 0 {
		_, over, _ := barrier.Test()
		assert(!over, "a barrier was over before rank %d had entered it", after)
		check(skein.Send[byte](c, nil, after, 0))
	}
	for over := false; !over; {
		_, over, _ = first.Test()
	}
	equal(must(skein.AllreduceValue(c, 1, skein.Sum)), c.Size())
	check(skein.WaitAll(queuedBarrier, second, first, barrier))
	same(sums, fill(len(sums), func(i int) int { return i * c.Size() }))
	equal(product[0], matrix{{1, uint32(c.Size())}, {0, 1}})
}

func oneValue(c *skein.Comm) {
	r, p := c.Rank(), c.Size()
	ranks, last := fill(p, func(i int) int { return i }), p-1
	equal(must(skein.AllreduceValue(c, r+1, skein.Sum)), p*(p+1)/2)
	equal(must(skein.ScanValue(c, r+1, skein.Sum)), (r+1)*(r+2)/2)
	equal(must(skein.ExscanValue(c, r+1, skein.Sum)), r*(r+1)/2)
	equal(must(skein.ReduceValue(c, r, skein.Min, last)), map[bool]int{true: 0, false: r}[r == last])
	equal(must(skein.BcastValue(c, particle{ID: int32(r)}, last)).ID, int32(last))
	equal(must(skein.AllgatherValue(c, r)), ranks)
	equal(must(skein.GatherValue(c, r, last)), map[bool][]int{true: ranks}[r == last])
	equal(must(skein.ScatterValue(c, ranks, last)), r)
}

func summary(c *skein.Comm) {
	p := float64(c.Size())
	got := must(skein.Summarize(c, 1e9+float64(c.Rank()+1)))
	want := skein.Summary{Min: 1e9 + 1, Mean: 1e9 + (p+1)/2, Max: 1e9 + p}
	if p > 1 {
		want.StdDev = math.Sqrt(p * (p + 1) / 12)
	}
	equal(got, want)
	huge := math.MaxFloat64
	equal(must(skein.Summarize(c, huge)), skein.Summary{Min: huge, Mean: huge, Max: huge})
}
