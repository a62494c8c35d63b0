package conformance

import (
	"slices"

	"github.com/skein-hpc/skein"
)

var moveSuite = suite{
	{"equal parts", equalParts},
	{"unequal parts", unequalParts},
	{"moves in the background", func(c *skein.Comm) {
		buf, parts := stamped(c.Rank(), 50_000), stamped(c.Rank(), c.Size())
		first, second := must(skein.Ibcast(c, buf, c.Size()-1)), must(skein.Ialltoall(c, parts, parts))
		check(skein.WaitAll(second, first))
		same(buf, stamped(c.Size()-1, len(buf)))
		same(parts, fill(c.Size(), func(from int) int32 { return stamped(from, c.Size())[c.Rank()] }))
		refused(errorOf(skein.Ibcast(c, buf, -1)), "Ibcast: root -1")
	}},
}

func joined(ranks int, part func(rank int) []int32) skein.Parts[int32] {
	var p skein.Parts[int32]
	for r := range ranks {
		p.Values, p.Counts = append(p.Values, part(r)...), append(p.Counts, len(part(r)))
	}
	return p
}

func equalParts(c *skein.Comm) {
	rank, ranks := c.Rank(), c.Size()
	for i, n := range []int{0, 1, 1, 3, 20_001, 20_001} {
		root, inPlace := i%ranks, i%2 == 0
		own := stamped(rank, n)
		all := joined(ranks, func(r int) []int32 { return stamped(r, n) }).Values

		buf := slices.Clone(own)
		check(skein.Bcast(c, buf, root))
		same(buf, stamped(root, n))

		// Being in place is each rank's own choice.
		whole, part := make([]int32, n*ranks), make([]int32, n)
		if inPlace && rank%2 == 0 {
			part = whole[rank*n:][:n]
		}
		copy(part, own)
		check(skein.Gather(c, whole, part, root))
		if rank == root {
			same(whole, all)
		} else {
			clear(part)
		}
		check(skein.Scatter(c, part, whole, root))
		same(part, own)
		check(skein.Allgather(c, whole, part))
		same(whole, all)

		src := joined(ranks, func(to int) []int32 { return stamped(rank*11+to, n) }).Values
		if inPlace && rank%2 == 0 {
			whole = src
		}
		check(skein.Alltoall(c, whole, src))
		same(whole, joined(ranks, func(from int) []int32 { return stamped(from*11+rank, n) }).Values)
	}
}

func sameParts(got, want skein.Parts[int32]) {
	same(got.Counts, want.Counts)
	same(got.Values, want.Values)
}

func unequalParts(c *skein.Comm) {
	rank, ranks := c.Rank(), c.Size()
	var got skein.Parts[int32]
	for round := range 4 {
		root := round % ranks
		between := func(from, to int) []int32 {
			return stamped(from*11+to, []int{0, 1, 30_000, 5}[(from+2*to+round)%4])
		}
		all := joined(ranks, func(r int) []int32 { return between(r, 0) })

		if rank == root {
			check(skein.Gatherv(c, &got, between(rank, 0), root))
			sameParts(got, all)
		} else {
			check(skein.Gatherv(c, nil, between(rank, 0), root))
		}
		same(must(skein.Scatterv(c, []int32{-1}, got, root)), append([]int32{-1}, between(rank, 0)...))
		check(skein.Allgatherv(c, &got, between(rank, 0)))
		sameParts(got, all)
		for r, part := range got.All() {
			same(part, between(r, 0))
		}

		out := joined(ranks, func(to int) []int32 { return between(rank, to) })
		check(skein.Alltoallv(c, &got, out))
		sameParts(got, joined(ranks, func(from int) []int32 { return between(from, rank) }))
		check(skein.Alltoallv(c, &got, got)) // and back, into its own source
		sameParts(got, out)
	}
}
