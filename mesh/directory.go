package mesh

import (
	"fmt"
	"math/bits"
	"sort"

	"github.com/skein-hpc/skein/phase"
)

// directory spreads the knowledge of who owns which index over the ranks. It cuts the indices into pages of the mean
// number that a rank owns, and gives each page a home rank. If the indices run from 0 without gaps, page r is at home
// on rank r, so a rank that owns a range talks to few homes. Later pages start their round of the ranks at a hashed
// rank, so that indices with a stride do not share one home.
type directory struct{ page, ranks int }

func newDirectory(indices, ranks int) directory {
	return directory{max(1, (indices+ranks-1)/ranks), ranks}
}

func (d directory) home(index int) int {
	page := index / d.page
	if page < d.ranks {
		return page
	}
	start, _ := bits.Mul64(mix(uint64(page/d.ranks)), uint64(d.ranks))
	return (page%d.ranks + int(start)) % d.ranks
}

// mix is a multiplicative hash, whose high bits depend on all of x.
func mix(x uint64) uint64 {
	const golden = 0x9e3779b97f4a7c15 // 2^64 over the golden ratio
	x *= golden
	return (x ^ x>>32) * golden
}

// entry tells a home that a rank owns count indices from first, at consecutive positions of its array. An entry
// with a count of 0 asks for the owner of first, for the rank's ghost at that position.
type entry struct{ first, count, rank, position int }

// link joins a ghost to its owner's value.
type link struct{ owner, owned, reader, ghost int }

// links finds the links that have this rank at either end, in two phases: owners and readers write to the homes,
// and the homes answer both. fault is what this rank found wrong as a home, which no other rank knows yet.
func (d directory) links(m *phase.Messenger, owned []entry, needed []int) (links []link, fault, err error) {
	entries, homes := make([]entry, 0, len(owned)+len(needed)+2), make([]int, 0, len(owned)+len(needed)+2)
	for _, e := range owned {
		for e.count > 0 {
			n := min(e.count, d.page-e.first%d.page)
			entries, homes = append(entries, entry{e.first, n, e.rank, e.position}), append(homes, d.home(e.first))
			e.first, e.count, e.position = e.first+n, e.count-n, e.position+n
		}
	}
	rank := m.Comm().Rank()
	for ghost, index := range needed {
		entries, homes = append(entries, entry{index, 0, rank, ghost}), append(homes, d.home(index))
	}
	if entries, err = route(m, entries, homes); err != nil {
		return nil, nil, err
	}
	links, ends, fault := answer(entries)
	links, err = route(m, links, ends)
	return links, fault, err
}

// answer matches a home's questions with its owners. It returns each link once for each of the ranks at its ends.
func answer(entries []entry) (links []link, ends []int, err error) {
	count := 0
	for _, e := range entries {
		count += min(e.count, 1)
	}
	runs := make([]entry, 0, count)
	for _, e := range entries {
		if e.count > 0 {
			runs = append(runs, e)
		}
	}
	runs = sortByKey(runs, func(e *entry) uint64 { return uint64(e.first) })
	for i := 1; i < len(runs); i++ {
		if a, b := runs[i-1], runs[i]; b.first-a.first < a.count {
			return nil, nil, fmt.Errorf("index %d is owned twice: at position %d on rank %d, and at position %d on rank %d",
				b.first, a.position+b.first-a.first, a.rank, b.position, b.rank)
		}
	}
	links, ends = make([]link, 0, 2*(len(entries)-count)), make([]int, 0, 2*(len(entries)-count))
	for _, q := range entries {
		if q.count > 0 {
			continue
		}
		i := sort.Search(len(runs), func(i int) bool { return runs[i].first > q.first }) - 1
		if i < 0 || q.first-runs[i].first >= runs[i].count {
			return nil, nil, fmt.Errorf("needed[%d] on rank %d is the index %d, which no rank owns", q.position, q.rank, q.first)
		}
		l := link{runs[i].rank, runs[i].position + q.first - runs[i].first, q.rank, q.position}
		if links, ends = append(links, l), append(ends, l.reader); l.owner != l.reader {
			links, ends = append(links, l), append(ends, l.owner)
		}
	}
	return links, ends, nil
}
