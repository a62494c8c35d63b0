package conformance

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/internal/transport/local"
)

func wave(rank, n int) []float64 {
	return fill(n, func(i int) float64 { return math.Sin(float64(i)/300 + float64(rank)) })
}

func sumOfWaves(ranks, n int) []float64 {
	sum := make([]float64, n)
	for r := range ranks {
		for i, x := range wave(r, n) {
			sum[i] += x
		}
	}
	return sum
}

func near(got, want []float64, tolerance float64) {
	equal(len(got), len(want))
	for i := range want {
		if ok := math.Abs(got[i]-want[i]) <= tolerance; !ok { // A call of assert for each value would allocate.
			assert(ok, "value %d is %v, not within %v of %v", i, got[i], tolerance, want[i])
		}
	}
}

// shrinks asserts that the busiest rank sends something, and under half of plainBytes.
func shrinks(c *skein.Comm, plainBytes int, calls func()) {
	start := c.Traffic().Bytes
	calls()
	sent := must(skein.AllreduceValue(c, c.Traffic().Bytes-start, skein.Max))
	assert(sent > 0 && sent < int64(plainBytes/2), "sent %d bytes for %d", sent, plainBytes)
}

const (
	waveLength = 60_000
	tolerance  = 1e-3
	rounding   = 1e-14
)

var within = skein.Within(codec.Abs(tolerance))

func boundedSums(c *skein.Comm) {
	const n = waveLength
	src, dst, want := wave(c.Rank(), n), make([]float64, n), sumOfWaves(c.Size(), n)
	shrinks(c, 8*n, func() { check(skein.Allreduce(c, dst, src, skein.Sum, within)) })
	near(dst, want, tolerance+rounding)
	first := slices.Clone(dst)
	check(skein.Bcast(c, first, 0))
	same(dst, first)

	clear(dst)
	shrinks(c, 8*n, func() { check(skein.WaitAll(must(skein.Iallreduce(c, dst, src, skein.Sum, within)))) })
	same(dst, first)

	clear(dst)
	shrinks(c, 8*n, func() { check(skein.Reduce(c, dst, src, skein.Sum, 1, within)) })
	if c.Rank() == 1 {
		near(dst, want, tolerance+rounding)
	}
	own := want[c.Rank()*n/c.Size():][:n/c.Size()]
	shrinks(c, 8*n/2, func() { check(skein.ReduceScatter(c, dst[:len(own)], src, skein.Sum, within)) })
	near(dst[:len(own)], own, tolerance+rounding)
	same(src, wave(c.Rank(), n))

	z := fill(n, func(i int) complex64 { return complex(float32(src[i]), 1) })
	shrinks(c, 8*n, func() { check(skein.Allreduce(c, z, z, skein.Sum, within)) })
	near(fill(n, func(i int) float64 { return float64(real(z[i])) }), want, tolerance+1e-6)
}

func boundedMoves(c *skein.Comm) {
	const n = waveLength
	rank, ranks := c.Rank(), c.Size()
	all := skein.Parts[float64]{Counts: slices.Repeat([]int{n}, ranks)}
	for r := range ranks {
		all.Values = append(all.Values, wave(r, n)...)
	}
	own, column := wave(rank, n), slices.Repeat(wave(rank, n), ranks)
	part, whole, parts := make([]float64, n), make([]float64, n*ranks), new(skein.Parts[float64])
	onRoot := map[bool][]float64{true: all.Values}[rank == 0]

	for _, move := range []struct {
		call func() error
		got  func() []float64
		want []float64
	}{
		{func() error { copy(part, own); return skein.Bcast(c, part, 1, within) }, func() []float64 { return part }, wave(1, n)},
		{func() error { copy(part, own); return skein.WaitAll(must(skein.Ibcast(c, part, 1, within))) }, func() []float64 { return part }, wave(1, n)},
		{func() error { return skein.WaitAll(must(skein.Ialltoall(c, whole, all.Values, within))) }, func() []float64 { return whole }, column},
		{func() error { return skein.Gather(c, whole, own, 0, within) }, func() []float64 { return whole[:len(onRoot)] }, onRoot},
		{func() error { return skein.Gatherv(c, parts, own, 0, within) }, func() []float64 { return parts.Values }, onRoot},
		{func() error { return skein.Scatter(c, part, all.Values, 0, within) }, func() []float64 { return part }, own},
		{func() error { return errorOf(skein.Scatterv(c, part[:0], all, 0, within)) }, func() []float64 { return part }, own},
		{func() error { return skein.Allgather(c, whole, own, within) }, func() []float64 { return whole }, all.Values},
		{func() error { return skein.Allgatherv(c, parts, own, within) }, func() []float64 { return parts.Values }, all.Values},
		{func() error { return skein.Alltoall(c, whole, all.Values, within) }, func() []float64 { return whole }, column},
		{func() error { return skein.Alltoallv(c, parts, all, within) }, func() []float64 { return parts.Values }, column},
	} {
		clear(part)
		clear(whole)
		shrinks(c, 8*n, func() { check(move.call()) })
		near(move.got(), move.want, tolerance)
	}
	same(own, wave(rank, n))

	type particle struct {
		Place [3]float64
		Phase complex128
	}
	particles := make([]particle, n/5)
	values := memory.View[float64](memory.Bytes(particles))
	copy(values, own)
	shrinks(c, 8*n, func() { check(skein.Bcast(c, particles, 1, within)) })
	near(values, wave(1, n), tolerance)
}

// Only sums and floats are ever lossy, and only when the call itself asks.
func exactOtherwise(c *skein.Comm) {
	const n = waveLength
	buf := wave(c.Rank(), n)
	check(skein.Bcast(c, buf, 1))
	same(buf, wave(1, n))
	check(skein.Allreduce(c, buf, buf, skein.Max, within))
	same(buf, wave(1, n))
	check(skein.Allreduce(c, buf, wave(c.Rank(), n), skein.Sum))
	near(buf, sumOfWaves(c.Size(), n), rounding)
	words := stamped(c.Rank(), n)
	check(skein.Bcast(c, words, 1, skein.Within(codec.Abs(1e9))))
	same(words, stamped(1, n))
	type mixed struct {
		Wide   float64
		Narrow [2]float32
	}
	mix := func(rank int) []mixed {
		return fill(n, func(i int) mixed { return mixed{float64(i+rank) / 3, [2]float32{1e-3, float32(i) / 7}} })
	}
	mixes := mix(c.Rank())
	check(skein.Bcast(c, mixes, 1, skein.Within(codec.Abs(1e9))))
	same(mixes, mix(1))
}

// compressedRecords sends structs and integers, which shrink and stay exact whatever the bound.
func compressedRecords(c *skein.Comm) {
	type record struct {
		ID    int64
		Price float64
		Cell  [2]int32
	}
	const n, size = 12_000, 24
	recordsOf := func(rank int) []record {
		return fill(n, func(i int) record {
			return record{int64(rank<<30 + 5*i), float64(i*i%9973) / 100, [2]int32{int32(i / 20), int32(-i % 7)}}
		})
	}
	next, before, loose := (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size(), skein.Within(codec.Rel(0.1))
	own, got := recordsOf(c.Rank()), make([]record, n)
	for _, start := range []func(*skein.Comm, []record, int, int, ...skein.CallOption) (skein.Request, error){skein.Isend[record], skein.Issend[record]} {
		clear(got)
		shrinks(c, size*n/2, func() {
			sent := must(start(c, own, next, 0, loose, skein.Compressed()))
			must(skein.Recv(c, got, before, 0))
			check(skein.WaitAll(sent))
		})
		same(got, recordsOf(before))
	}
	shrinks(c, size*n*c.Size()/2, func() { check(skein.Bcast(c, own, 0, loose)) })
	same(own, recordsOf(0))

	indices, all := fill(n, func(i int) int32 { return int32(c.Rank()*n+i) - 999 }), make([]int32, n*c.Size())
	shrinks(c, 4*len(all)/2, func() { check(skein.Allgather(c, all, indices, loose)) })
	same(all, fill(len(all), func(i int) int32 { return int32(i) - 999 }))
}

var withinSuite = suite{{"sums", boundedSums}, {"moves", boundedMoves}, {"exact otherwise", exactOtherwise}, {"exchange", compressedExchange}, {"other types", compressedRecords}}

func TestWithin(t *testing.T) {
	t.Setenv("SKEIN_BOUND", "abs:1")
	ranktest.Everywhere(t, []int{2, 3}, slices.Concat(withinSuite, compressedSuite, messageSuite).cases(), skein.WithMode(skein.Always))
}

func TestExactSumsRepeatWhileAutoLearns(t *testing.T) {
	ctx := local.WithNetwork(t.Context(), local.Network{RanksPerHost: 2})
	err := skein.RunLocal(ctx, 7, func(c *skein.Comm) error {
		src, first, dst := wave(c.Rank(), 20_000), make([]float64, 20_000), make([]float64, 20_000)
		check(skein.Allreduce(c, first, src, skein.Sum))
		for range 20 {
			check(skein.Allreduce(c, dst, src, skein.Sum))
			same(dst, first)
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestReport(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report.json")
	t.Setenv("SKEIN_REPORT", path)
	check(skein.RunLocal(t.Context(), 3, func(c *skein.Comm) error {
		check(skein.Bcast(c, wave(0, waveLength), 0, within))
		return c.Close()
	}, skein.WithMode(skein.Always), skein.WithLevel(codec.Dense)))
	var got report.Document
	check(json.Unmarshal(must(os.ReadFile(path)), &got))
	if z := got.Calls["bcast"].Compressed; z.Calls != 3 || z.WireBytes == 0 || z.WireBytes > z.RawBytes/2 {
		t.Errorf("the report has %+v", z)
	}
}
