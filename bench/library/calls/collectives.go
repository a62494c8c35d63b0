package main

import (
	"slices"

	"github.com/skein-hpc/skein"
)

const plainLoop = "a loop"

// between is the plain form of a collective: loops over the ranks' own buffers, with a barrier before and after each.
func (r *rank) between(loops ...func()) func() {
	return func() {
		for _, loop := range loops {
			check(r.c.Barrier())
			loop()
		}
		check(r.c.Barrier())
	}
}

func (r *rank) partOf(s []float64, rank int) []float64 { return s[rank*r.part:][:r.part] }

func add(acc, x []float64) {
	for i, v := range x[:len(acc)] {
		acc[i] += v
	}
}

// sumPart adds this rank's part of every src into its part of into.
func (r *rank) sumPart(into *rank) func() {
	return func() {
		clear(r.partOf(into.dst, r.me))
		for _, peer := range r.all {
			add(r.partOf(into.dst, r.me), r.partOf(peer.src, r.me))
		}
	}
}

// scanPart does this rank's part of every rank's scan. Rank i's result ends with the src of rank i-lag.
func (r *rank) scanPart(lag int) func() {
	return r.between(func() {
		clear(r.partOf(r.all[0].dst, r.me))
		for i, peer := range r.all[lag:] {
			into := r.partOf(peer.dst, r.me)
			copy(into, r.partOf(r.all[i].src, r.me))
			if i > 0 {
				add(into, r.partOf(r.all[i+lag-1].dst, r.me))
			}
		}
	})
}

func (r *rank) gatherPart() { copy(r.partOf(r.all[0].dst, r.me), r.src) }

func (r *rank) scatterPart() { copy(r.dst, r.partOf(r.all[0].src, r.me)) }

func (r *rank) copyFirst() {
	if r.me > 0 {
		copy(r.dst, r.all[0].dst)
	}
}

func (r *rank) transpose() {
	for from, peer := range r.all {
		copy(r.partOf(r.dst, from), r.partOf(peer.src, r.me))
	}
}

func await(r skein.Request, err error) {
	check(err)
	must(r.Wait())
}

var collectiveRows = []row{
	{"`Bcast`", plainLoop, func(r *rank) (_, _ func()) {
		return func() { check(skein.Bcast(r.c, r.dst, 0)) }, r.between(r.copyFirst)
	}},
	{"`Gather`", plainLoop, func(r *rank) (_, _ func()) {
		return func() { check(skein.Gather(r.c, r.dst, r.src[:r.part], 0)) }, r.between(r.gatherPart)
	}},
	{"`Gatherv`", plainLoop, func(r *rank) (_, _ func()) {
		dst := &skein.Parts[float64]{Values: r.dst}
		return func() { check(skein.Gatherv(r.c, dst, r.src[:r.part], 0)) }, r.between(r.gatherPart)
	}},
	{"`Scatter`", plainLoop, func(r *rank) (_, _ func()) {
		return func() { check(skein.Scatter(r.c, r.dst[:r.part], r.src, 0)) }, r.between(r.scatterPart)
	}},
	{"`Scatterv`", plainLoop, func(r *rank) (_, _ func()) {
		src := skein.Parts[float64]{Values: r.src, Counts: slices.Repeat([]int{r.part}, r.size)}
		return func() { must(skein.Scatterv(r.c, r.dst[:0], src, 0)) }, r.between(r.scatterPart)
	}},
	{"`Allgather`", plainLoop, func(r *rank) (_, _ func()) {
		return func() { check(skein.Allgather(r.c, r.dst, r.src[:r.part])) }, r.between(r.gatherPart, r.copyFirst)
	}},
	{"`Allgatherv`", "`Allgather` twice", func(r *rank) (_, _ func()) {
		dst, counts := &skein.Parts[float64]{Values: r.dst}, make([]int, r.size)
		return func() { check(skein.Allgatherv(r.c, dst, r.src[:r.part])) }, func() {
			check(skein.Allgather(r.c, counts, counts[r.me:][:1]))
			check(skein.Allgather(r.c, r.dst, r.src[:r.part]))
		}
	}},
	{"`Alltoall`", plainLoop, func(r *rank) (_, _ func()) {
		return func() { check(skein.Alltoall(r.c, r.dst, r.src)) }, r.between(r.transpose)
	}},
	{"`Alltoallv` to one rank", "a phase", func(r *rank) (_, _ func()) {
		dst, src := &skein.Parts[float64]{Values: r.dst}, skein.Parts[float64]{Values: r.src, Counts: make([]int, r.size)}
		src.Counts[r.right] = len(r.src)
		return func() { check(skein.Alltoallv(r.c, dst, src)) }, r.wholePhase()
	}},
	{"`Reduce`", plainLoop, func(r *rank) (_, _ func()) {
		return func() { check(skein.Reduce(r.c, r.dst, r.src, skein.Sum, 0)) }, r.between(r.sumPart(r.all[0]))
	}},
	{"`Allreduce`", plainLoop, func(r *rank) (_, _ func()) {
		return func() { check(skein.Allreduce(r.c, r.dst, r.src, skein.Sum)) }, r.between(r.sumPart(r.all[0]), r.copyFirst)
	}},
	{"`IallreduceFunc`", plainLoop, func(r *rank) (_, _ func()) {
		return func() { await(skein.IallreduceFunc(r.c, r.dst, r.src, add)) }, r.between(r.sumPart(r.all[0]), r.copyFirst)
	}},
	{"`ReduceScatter`", plainLoop, func(r *rank) (_, _ func()) {
		return func() { check(skein.ReduceScatter(r.c, r.dst[:r.part], r.src, skein.Sum)) }, r.between(r.sumPart(r))
	}},
	{"`Scan`", plainLoop, func(r *rank) (_, _ func()) {
		return func() { check(skein.Scan(r.c, r.dst, r.src, skein.Sum)) }, r.scanPart(0)
	}},
	{"`Exscan`", plainLoop, func(r *rank) (_, _ func()) {
		return func() { check(skein.Exscan(r.c, r.dst, r.src, skein.Sum)) }, r.scanPart(1)
	}},
	{"`AllreduceValue`, `Agree`, `Ibarrier`", "three barriers", func(r *rank) (_, _ func()) {
		return func() {
			must(skein.AllreduceValue(r.c, 1, skein.Sum))
			check(r.c.Agree(nil))
			await(r.c.Ibarrier())
		}, r.between(func() {}, func() {})
	}},
	{"`AllreduceFunc`", plainLoop, func(r *rank) (_, _ func()) {
		return func() { check(skein.AllreduceFunc(r.c, r.dst, r.src, add)) }, r.between(r.sumPart(r.all[0]), r.copyFirst)
	}},
	{"`ReduceFunc`", plainLoop, func(r *rank) (_, _ func()) {
		return func() { check(skein.ReduceFunc(r.c, r.dst, r.src, add, 0)) }, r.between(r.sumPart(r.all[0]))
	}},
	{"`ScanFunc`", plainLoop, func(r *rank) (_, _ func()) {
		return func() { check(skein.ScanFunc(r.c, r.dst, r.src, add)) }, r.scanPart(0)
	}},
	{"`ExscanFunc`", plainLoop, func(r *rank) (_, _ func()) {
		return func() { check(skein.ExscanFunc(r.c, r.dst, r.src, add)) }, r.scanPart(1)
	}},
	{"`MinLoc`", "two `Allreduce`", func(r *rank) (_, _ func()) {
		least, ranks := make([]skein.Located[float64], len(r.src)), make([]int, len(r.src))
		return func() { check(skein.AllreduceFunc(r.c, least, least, skein.MinLoc)) }, func() {
			check(skein.Allreduce(r.c, r.dst, r.src, skein.Min))
			check(skein.Allreduce(r.c, ranks, ranks, skein.Min))
		}
	}},
	{"`Ibcast`", plainLoop, func(r *rank) (_, _ func()) {
		return func() { await(skein.Ibcast(r.c, r.dst, 0)) }, r.between(r.copyFirst)
	}},
	{"`Ialltoall`", plainLoop, func(r *rank) (_, _ func()) {
		return func() { await(skein.Ialltoall(r.c, r.dst, r.src)) }, r.between(r.transpose)
	}},
	{"the seven other calls on one value", "seven pairs of barriers", func(r *rank) (_, _ func()) {
		pair, ranks := r.between(func() {}), make([]int, r.size)
		return func() {
				must(skein.BcastValue(r.c, 1, 0))
				must(skein.ReduceValue(r.c, 1, skein.Sum, 0))
				must(skein.ScanValue(r.c, 1, skein.Sum))
				must(skein.ExscanValue(r.c, 1, skein.Sum))
				must(skein.GatherValue(r.c, 1, 0))
				must(skein.AllgatherValue(r.c, 1))
				must(skein.ScatterValue(r.c, r.src[:r.size], 0))
			}, func() {
				for range 7 {
					pair()
				}
				r.group.members = slices.Clone(ranks) // AllgatherValue's result is a new slice too.
			}
	}},
	{"`BcastEncoded`, `GatherEncoded`", "`Bcast` twice, `Gatherv`", func(r *rank) (_, _ func()) {
		return func() {
				must(skein.BcastEncoded(r.c, r.src, 0))
				must(skein.GatherEncoded(r.c, r.src[:r.part], 0))
			}, func() {
				check(skein.Bcast(r.c, make([]float64, must(skein.BcastValue(r.c, len(r.src), 0))), 0))
				check(skein.Gatherv(r.c, new(skein.Parts[float64]), r.src[:r.part], 0))
			}
	}},
	{"`Get`, `Fence`", plainLoop, func(r *rank) (_, _ func()) {
		w := must(skein.NewWindow(r.c, r.src))
		return func() { check(w.Get(r.dst, r.left, 0)); check(w.Fence()) },
			func() { copy(r.dst, r.all[r.left].src); check(r.c.Barrier()) }
	}},
	{"`Summarize`", "three `AllreduceValue`", func(r *rank) (_, _ func()) {
		return func() { must(skein.Summarize(r.c, 1)) }, func() {
			for _, op := range []skein.Op{skein.Min, skein.Max, skein.Sum} {
				must(skein.AllreduceValue(r.c, 1.0, op))
			}
		}
	}},
	{"`Put`, `Fence`", plainLoop, func(r *rank) (_, _ func()) {
		w := must(skein.NewWindow(r.c, r.dst))
		return func() { check(w.Put(r.src, r.right, 0)); check(w.Fence()) },
			func() { copy(r.all[r.right].dst, r.src); check(r.c.Barrier()) }
	}},
}
