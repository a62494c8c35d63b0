package mesh

import (
	"fmt"
	"math/bits"
	"slices"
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

// run is count indices from first, which a rank owns at consecutive positions of its array. With the position asking,
// it is instead a rank's question for the runs that overlap those indices.
type run struct{ first, count, rank, position int }

const asking = -1

func (r *run) holds(index int) bool { return uint(index-r.first) < uint(r.count) }

func firstOf(r *run) uint64 { return uint64(r.first) }

// find returns the first of the ascending runs that ends after index, or their number.
func find(runs []run, index int) int {
	return sort.Search(len(runs), func(i int) bool { return index-runs[i].first < runs[i].count })
}

// questions covers the needed indices by aligned blocks of about the mean length of a run, or of a page if that is
// shorter. So a rank that needs many values of a few runs asks few questions, and an answer mostly holds few runs that
// are not needed.
func (d directory) questions(needed []int, meanRun, rank int) []run {
	shift := uint(bits.Len(uint(min(max(meanRun, 1), d.page)))-1) & 63
	var blocks []int
	var recent [64]int // blocks plus 1, by their low bits
	for _, index := range needed {
		if block := index >> shift; recent[uint(block)%64] != block+1 {
			recent[uint(block)%64], blocks = block+1, append(blocks, block)
		}
	}
	blocks = slices.Compact(sortByKey(blocks, func(block *int) uint64 { return uint64(*block) }))
	asked := make([]run, 0, len(blocks))
	for i, block := range blocks {
		if i > 0 && blocks[i-1] == block-1 {
			asked[len(asked)-1].count += 1 << shift
		} else {
			asked = append(asked, run{block << shift, 1 << shift, rank, asking})
		}
	}
	return asked
}

// lookUp sends this rank's runs and questions to their homes, and returns the answers, ascending. That takes two phases.
// fault is what this rank found wrong as a home, which no other rank knows yet.
func (d directory) lookUp(m *phase.Messenger, owned, asked []run) (found []run, fault, err error) {
	entries, homes := make([]run, 0, len(owned)+len(asked)+4), make([]int, 0, len(owned)+len(asked)+4)
	for _, list := range [][]run{owned, asked} {
		for _, r := range list {
			for r.count > 0 {
				n := min(r.count, d.page-r.first%d.page)
				entries, homes = append(entries, run{r.first, n, r.rank, r.position}), append(homes, d.home(r.first))
				if r.first, r.count = r.first+n, r.count-n; r.position != asking {
					r.position += n
				}
			}
		}
	}
	if entries, err = route(m, entries, homes); err != nil {
		return nil, nil, err
	}
	runs, fault := ownedOnce(entries)
	answers, readers := answer(entries, runs)
	found, err = route(m, answers, readers)
	return sortByKey(found, firstOf), fault, err
}

// ownedOnce returns the entries that are not questions, ascending. If they overlap, that is an error, and the later
// ones are cut short so that the questions can still be answered.
func ownedOnce(entries []run) (runs []run, err error) {
	all := sortByKey(slices.DeleteFunc(slices.Clone(entries), func(r run) bool { return r.position == asking }), firstOf)
	runs = all[:min(1, len(all))]
	for _, b := range all[len(runs):] {
		a := &runs[len(runs)-1]
		if common := a.count - (b.first - a.first); common > 0 {
			if err == nil {
				err = fmt.Errorf("index %d is owned twice: at position %d on rank %d, and at position %d on rank %d",
					b.first, a.position+b.first-a.first, a.rank, b.position, b.rank)
			}
			b.first, b.count, b.position = b.first+common, b.count-common, b.position+common
		}
		if b.count > 0 {
			runs = append(runs, b)
		}
	}
	return runs, err
}

// answer lists the runs that overlap each reader's questions, once each. A reader's questions come together, ascending.
func answer(entries, runs []run) (answers []run, readers []int) {
	reader, next := -1, 0
	for _, q := range entries {
		if q.position != asking {
			continue
		}
		if q.rank != reader {
			reader, next = q.rank, 0
		}
		for next += find(runs[next:], q.first); next < len(runs) && runs[next].first-q.first < q.count; next++ {
			answers, readers = append(answers, runs[next]), append(readers, reader)
		}
	}
	return answers, readers
}
