//go:build cgo && linux

package mpi

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein/internal/transport"
)

// search runs searchMembers on a group, and counts the ranks of the world that it has MPI look at.
func search(t *testing.T, members []int, worldSize int) (found []int, work int) {
	t.Helper()
	found, err := searchMembers(len(members), worldSize, func(rank, low, high int) (int, error) {
		if low < 0 || high > worldSize || low >= high {
			t.Fatalf("it looks among the ranks %d to %d of %d", low, high, worldSize)
		}
		if work += high - low; low <= members[rank] && members[rank] < high {
			return members[rank], nil
		}
		return notFound, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found, work
}

func TestMembersAreFoundInLinearTime(t *testing.T) {
	for _, side := range []int{100, 400} {
		world, rng := side*side, rand.New(rand.NewPCG(1, 1))
		list := func(size int, member func(i int) int) (members []int) {
			for i := range size {
				members = append(members, member(i))
			}
			return members
		}
		for name, members := range map[string][]int{
			"a copy":         list(world, func(i int) int { return i }),
			"the reverse":    list(world, func(i int) int { return world - 1 - i }),
			"the upper half": list(world/2, func(i int) int { return world/2 + i }),
			"a column":       list(side, func(i int) int { return i*side + 7 }),
			"half of a grid": list(world/2, func(i int) int { return i/(side/2)*side + i%(side/2) }),
			"a random third": slices.Sorted(slices.Values(rng.Perm(world)[:world/3])),
		} {
			if found, work := search(t, members, world); !slices.Equal(found, members) || work > 10*world {
				t.Errorf("%s of %d ranks took %d steps; the members are right: %v", name, world, work, slices.Equal(found, members))
			}
		}
	}
}

func TestMembersAreFoundInAnyOrder(t *testing.T) {
	for _, world := range []int{1, 2, 63, 1000} {
		members := rand.New(rand.NewPCG(2, 2)).Perm(world)
		if found, _ := search(t, members, world); !slices.Equal(found, members) {
			t.Errorf("among %d ranks it found %v", world, found)
		}
		if found, _ := search(t, append(members, world), world); found != nil {
			t.Errorf("it found a rank outside a world of %d", world)
		}
	}
}

func TestTagRangesStayWithinWhatMPIAllows(t *testing.T) {
	for _, largest := range []int{transport.MaxTag, 40_000} {
		ranges, last := tagRanges{length: 17, largestTag: largest}, 0
		for first := ranges.take(); first != noTag; last, first = first, ranges.take() {
			end := first + ranges.length - 1
			if first < max(last+ranges.length, reservedTags) || end > largest || end > transport.MaxTag-reservedTags && first <= transport.MaxTag {
				t.Fatalf("up to %d it gave the tags %d to %d, after those from %d", largest, first, end, last)
			}
		}
		if ranges.give(last); last < largest-reservedTags-2*ranges.length || ranges.take() != last {
			t.Errorf("up to %d the last range starts at %d, or was not used again", largest, last)
		}
	}
}
