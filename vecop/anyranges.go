package vecop

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/skein-hpc/skein"
)

// NewSpaceInRanges is [NewSpace] for a rank whose elements lie in any ranges, such as the blocks of a block-cyclic
// vector. Each range is its first global index and the one past its last. The rank's part of a vector holds the ranges
// one after another, in the order given. All the ranks' ranges together hold each index from 0 to the vector's last
// exactly once. It is collective, and its messages do not grow with the number of ranges.
func NewSpaceInRanges[T Scalar](c *skein.Comm, ranges [][2]int) (*Space[T], error) {
	s, err := newSpace(c, func(s *Space[T]) error { return s.cutInRanges(c, ranges) })
	return s, wrap("NewSpaceInRanges", err)
}

// ownRange is consecutive elements of a vector, and the position of the first in this rank's part.
type ownRange struct {
	span
	at int
}

func (r ownRange) end() int { return r.first + r.n }

// digest is the range's term of layout.cuts.
func (r ownRange) digest(rank int) hash { return hash(0).add(rank).add(r.first).add(r.n).add(r.at) }

// joinRanges checks a rank's ranges, drops the empty ones and joins those that continue each other.
func joinRanges(ranges [][2]int) (own []ownRange, local int, err error) {
	for i, r := range ranges {
		n := r[1] - r[0]
		switch last := len(own) - 1; {
		case r[0] < 0 || r[1] < r[0]:
			return nil, 0, fmt.Errorf("range %d runs from %d to %d, and must start at 0 or later and not run backwards", i, r[0], r[1])
		case n == 0:
		case last >= 0 && own[last].end() == r[0]:
			own[last].n += n
		default:
			own = append(own, ownRange{span{r[0], n}, local})
		}
		local += n
	}
	return own, local, nil
}

func (s *Space[T]) cutInRanges(c *skein.Comm, ranges [][2]int) error {
	own, local, err := joinRanges(ranges)
	// Ranges cover 0 to n exactly once if each ends where just one other starts, apart from one that starts at 0 and
	// one that ends at n. So the hashes of their ends, less those of their starts, cancel but for those two.
	sums := []uint64{uint64(local), 0, 0}
	for _, r := range own {
		sums[1] += scramble(uint64(r.end())) - scramble(uint64(r.first))
		sums[2] += uint64(r.digest(s.rank))
	}
	if c != nil {
		if err = c.Agree(err); err == nil {
			err = skein.Allreduce(c, sums, sums, skein.Sum)
		}
	}
	if err != nil {
		return err
	}
	if sums[1] != scramble(sums[0])-scramble(0) {
		return findFault(c, s.rank, own)
	}
	s.local, s.global, s.cuts = local, int(sums[0]), hash(sums[2])
	if len(own) > 0 {
		s.offset = own[0].first
	}
	if len(own) > 1 {
		s.groups = groupRanges(own)
	}
	return nil
}

// findFault names the first index that the ranks' ranges do not hold exactly once. It is collective.
func findFault(c *skein.Comm, rank int, own []ownRange) error {
	type holding struct{ first, end, rank int }
	var holdings []holding
	for _, r := range own {
		holdings = append(holdings, holding{r.first, r.end(), rank})
	}
	if c != nil {
		var all skein.Parts[holding]
		if err := skein.Allgatherv(c, &all, holdings); err != nil {
			return err
		}
		holdings = all.Values
	}
	slices.SortStableFunc(holdings, func(a, b holding) int { return cmp.Compare(a.first, b.first) })
	var last holding
	for _, next := range holdings {
		if next.first < last.end {
			return fmt.Errorf("index %d is in a range of rank %d and in one of rank %d", next.first, last.rank, next.rank)
		}
		if next.first > last.end {
			break
		}
		last = next
	}
	return fmt.Errorf("index %d is in no rank's ranges, and later ones are", last.end)
}

// groupRanges sorts the ranges by index, and cuts and gathers them into groups of at most chunkLen elements that are
// consecutive in the rank's part.
func groupRanges(own []ownRange) (groups [][]ownRange) {
	slices.SortFunc(own, func(a, b ownRange) int { return cmp.Compare(a.first, b.first) })
	room, next := 0, 0
	for _, r := range own {
		for r.n > 0 {
			if room == 0 || r.at != next {
				groups, room = append(groups, nil), chunkLen
			}
			n := min(r.n, room)
			groups[len(groups)-1] = append(groups[len(groups)-1], ownRange{span{r.first, n}, r.at})
			r = ownRange{span{r.first + n, r.n - n}, r.at + n}
			room, next = room-n, r.at
		}
	}
	return groups
}

// groupsIn is the groups that may hold global indices from lo up to hi.
func (s *Space[T]) groupsIn(lo, hi int) [][]ownRange {
	groups := s.groups[:sort.Search(len(s.groups), func(i int) bool { return s.groups[i][0].first >= hi })]
	return groups[sort.Search(len(groups), func(i int) bool { return groups[i][len(groups[i])-1].end() > lo }):]
}

// passOverRanges is the pass of a rank that holds several ranges.
func (b *batch[T]) passOverRanges() {
	for _, group := range b.space.groupsIn(b.lo, b.hi) {
		for i := range b.jobs {
			if err := b.jobs[i].runOnGroup(group); err != nil {
				b.fail(&b.jobs[i], err)
				return
			}
		}
	}
}

func (j *job[T]) runOnGroup(group []ownRange) error {
	if _, needed := j.op.(indexUser); !needed && !j.windowed && !j.ranged {
		last := group[len(group)-1]
		return j.runAt(group[0].at, last.at+last.n, 0)
	}
	for _, r := range group {
		if lo, hi := max(r.first, j.lo), min(r.end(), j.hi); lo < hi {
			if err := j.runAt(lo-r.first+r.at, hi-r.first+r.at, lo+j.shift); err != nil {
				return err
			}
		}
	}
	return nil
}
