package segment

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/memory"
)

// field is a wave, which may be far from zero, with runs or specks of one
// awkward value.
func field[T kernel.Float](rng *rand.Rand, n int) []T {
	offset, rarity := []float64{0, 0, 60, 1e7}[rng.IntN(4)], []int{1 << 30, 1 << 30, 20000, 50}[rng.IntN(4)]
	awkward := []float64{0, math.Copysign(0, -1), -9999, 1e34, 1e-40, 1e-310, math.Inf(1), math.Float64frombits(0x7ff8<<48 | rng.Uint64()>>16)}
	odd, region, left := T(awkward[rng.IntN(len(awkward))]), []int{1, 40, 40000}[rng.IntN(3)], 0
	values := make([]T, n)
	for i := range values {
		if rng.IntN(rarity) == 0 {
			left = region
		}
		if values[i] = T(offset + 10*math.Sin(float64(i)/90) + rng.Float64()/10); left > 0 {
			values[i] = odd
			left--
		}
	}
	return values
}

func encoded[T kernel.Float](rng *rand.Rand, c *Coder, values []T) (body []byte, l Layout, r Rounding) {
	level, p := []Level{Fast, Fast, Dense, Fastest, Fastest}[rng.IntN(5)], Precision{Tolerance: []float64{0, 1e-6, 1e-3, 2e-3, 0.1}[rng.IntN(5)]}
	c.Begin(len(values), level)
	body, r = c.Append(nil, memory.Bytes(values), memory.SizeOf[T](), p)
	return body, LayoutOf(memory.SizeOf[T](), level), r
}

// Two ranks that swap their terms must get the same bits, so each must add what the other reads.
func TestAddIsTheSumOfWhatIsRead(t *testing.T) {
	t.Run("float32", addIsTheSum[float32])
	t.Run("float64", addIsTheSum[float64])
}

func addIsTheSum[T kernel.Float](t *testing.T) {
	rng, c, plain, compressed := rand.New(rand.NewPCG(1, 1)), new(Coder), 0, 0
	for trial := range 200 {
		n := 1 + rng.IntN([]int{600, 3 << FastBits}[trial%2])
		own, terms := field[T](rng, n), [2][]T{make([]T, n), make([]T, n)}
		ownBody, ownLayout, rounding := encoded(rng, c, own)
		body, layout, _ := encoded(rng, c, field[T](rng, n))
		if c.Read(memory.Bytes(terms[0]), ownBody, ownLayout) != nil || c.Read(memory.Bytes(terms[1]), body, layout) != nil {
			t.Fatalf("trial %d: a body cannot be read", trial)
		}
		last, want := rng.IntN(2), make([]T, n)
		kernel.Add(want, terms[last], terms[1-last])
		dst := memory.Bytes([][]T{own, make([]T, n)}[rng.IntN(2)])
		err := c.Add(dst, Term{memory.Bytes(own), rounding, last == 1}, body, layout)
		if err != nil || !bytes.Equal(dst, memory.Bytes(want)) {
			t.Fatalf("trial %d, with %+v: %v, or the sums differ", trial, rounding, err)
		}
		if rounding.plain {
			plain++
		}
		if len(body) < len(dst)/2 {
			compressed++
		}
	}
	if compressed < 40 || plain < 10 && kernel.Name() != "pure Go" {
		t.Errorf("only %d bodies were compressed, and %d terms plain", compressed, plain)
	}
}

func TestAddFailsWhereReadDoes(t *testing.T) {
	rng, c, failures := rand.New(rand.NewPCG(1, 2)), new(Coder), 0
	for trial := range 1000 {
		values := field[float32](rng, 700)
		body, layout, _ := encoded(rng, c, values)
		if body[rng.IntN(min(len(body), 40))] = byte(rng.Uint32()); trial%4 == 0 {
			body = body[:rng.IntN(len(body))]
		}
		dst := memory.Bytes(slices.Clone(values))
		readErr, addErr := c.Read(dst, body, layout), c.Add(dst, Term{Values: memory.Bytes(values)}, body, layout)
		if (readErr == nil) != (addErr == nil) {
			t.Fatalf("trial %d: Read gave %v and Add %v", trial, readErr, addErr)
		}
		if addErr != nil {
			failures++
		}
	}
	if failures < 250 {
		t.Errorf("only %d damaged bodies were refused", failures)
	}
}
