//go:build cgo && linux

package mpi

import (
	"errors"
	"unsafe"

	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

// members gives each rank of a communicator as a rank of the world, or nil if one is outside the world.
func (d *DropIn) members(handle uintptr) (_ []int, err error) {
	l := d.world.Library
	size, err := l.Int(libmpi.CommSize, handle)
	if err != nil {
		return nil, err
	}
	var groups [2]uintptr
	for i, of := range []uintptr{handle, d.world.handle} {
		if groups[i], err = l.New(libmpi.CommGroup, of); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, l.Free(libmpi.GroupFree, groups[i])) }()
	}
	t := translator{l, groups[0], groups[1], d.world.Size()}
	if l.TranslatesByScanning() {
		return searchMembers(size, t.worldSize, t.find)
	}
	translated, err := t.translate(consecutive(0, size), t.world)
	members := make([]int, size)
	for i, rank := range translated {
		if members[i] = int(rank); members[i] == l.Constant(abi.Undefined) {
			return nil, err
		}
	}
	return members, err
}

// translator turns the ranks of a group into those of the world.
type translator struct {
	*libmpi.Library
	group, world uintptr
	worldSize    int
}

// consecutive lists the ranks from low up to high, without high.
func consecutive(low, high int) []int32 {
	ranks := make([]int32, high-low)
	for i := range ranks {
		ranks[i] = int32(low + i)
	}
	return ranks
}

func (t translator) translate(ranks []int32, into uintptr) ([]int32, error) {
	translated := make([]int32, len(ranks))
	err := t.Call(libmpi.GroupTranslateRanks, t.group, uintptr(len(ranks)), uintptr(unsafe.Pointer(&ranks[0])), into, uintptr(unsafe.Pointer(&translated[0])))
	return translated, err
}

// find is a [finder], which makes a group of the part of the world that it looks in.
func (t translator) find(rank, low, high int) (inWorld int, err error) {
	part := t.world
	if high-low < t.worldSize {
		ranks := consecutive(low, high)
		if part, err = t.New(libmpi.GroupIncl, t.world, uintptr(len(ranks)), uintptr(unsafe.Pointer(&ranks[0]))); err != nil {
			return notFound, err
		}
		defer func() { err = errors.Join(err, t.Free(libmpi.GroupFree, part)) }()
	}
	found, err := t.translate(consecutive(rank, rank+1), part)
	if int(found[0]) == t.Constant(abi.Undefined) {
		return notFound, err
	}
	return low + int(found[0]), err
}

const notFound = -1

// A finder looks for a group's rank among the world's ranks from low up to high, without high, in time
// proportional to their number. It gives the rank in the world, or notFound.
type finder func(rank, low, high int) (int, error)

// searchMembers is [DropIn.members] for an MPI that scans the world for each rank that it translates.
// It looks first where the step between the last two members leads, and then ever further from the last
// one. So it takes linear time if the group has the world's order, the reverse, or long runs of even steps.
func searchMembers(size, worldSize int, find finder) ([]int, error) {
	members, last, step := make([]int, size), -1, 1
	for rank := range members {
		found, err := searchMember(rank, last, step, worldSize, find)
		if found == notFound || err != nil {
			return nil, err
		}
		members[rank], last, step = found, found, found-last
	}
	return members, nil
}

func searchMember(rank, last, step, worldSize int, find finder) (found int, err error) {
	found = notFound
	if guess := last + step; 0 <= guess && guess < worldSize {
		found, err = find(rank, guess, guess+1)
	}
	// Making a group costs more for each rank than scanning it does, so the widest ones are not made.
	const growth, widestShare = 4, 64
	for radius := growth; found == notFound && err == nil && radius <= worldSize/widestShare; radius *= growth {
		found, err = find(rank, max(last-radius, 0), min(last+radius+1, worldSize))
	}
	if found == notFound && err == nil {
		return find(rank, 0, worldSize)
	}
	return found, err
}
