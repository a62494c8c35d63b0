//go:build cgo && linux

package mpi

import (
	"slices"
	"unsafe"

	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// DropIn is the drop-in's transport. It lives inside a program that has initialized MPI by itself, and whose
// communicators come and go. All its messages travel on one private copy of the world.
type DropIn struct {
	world     *comm
	tagRanges tagRanges
}

// NewDropIn makes the private copy, and is collective over MPI_COMM_WORLD. Each [Context] will have the given number
// of tags.
func NewDropIn(l *libmpi.Library, tags int) (*DropIn, error) {
	world, err := wrap(l, l.Handle(abi.CommWorld))
	if err != nil {
		return nil, err
	}
	var largest *int32
	var found int32
	err = l.Call(libmpi.CommGetAttr, l.Handle(abi.CommWorld), uintptr(l.Constant(abi.TagUB)),
		uintptr(unsafe.Pointer(&largest)), uintptr(unsafe.Pointer(&found)))
	d := &DropIn{world: world, tagRanges: tagRanges{length: tags + 1, largestTag: transport.MaxTag}} // The last is for proxy requests.
	if found != 0 {
		d.tagRanges.largestTag = int(*largest)
	}
	return d, err
}

// World is the private copy, made safe for buffers on Go's heap. Its user may have the lowest reservedTags tags, and
// as many that end at transport.MaxTag.
func (d *DropIn) World() transport.Comm { return stage(d.world) }

// Raw is the handle of the private copy, on which MPI returns errors.
func (d *DropIn) Raw() uintptr { return d.world.handle }

// Cores is as in [transport.Placed].
func (d *DropIn) Cores() transport.Cores { return d.world.Cores() }

// Group is the ranks of one of the program's intracommunicators. It never changes.
type Group struct {
	Rank    int
	Hosts   *topology.Hosts
	members []int // the world's rank for each
}

// InWorld is a member's rank in MPI_COMM_WORLD.
func (d *Group) InWorld(rank int) int { return d.members[rank] }

// Group describes a communicator's ranks, and does not communicate. It is nil, on all ranks, if the communicator
// reaches outside MPI_COMM_WORLD.
func (d *DropIn) Group(handle uintptr) (*Group, error) {
	members, err := d.members(handle)
	if err != nil || members == nil {
		return nil, err
	}
	return &Group{Rank: slices.Index(members, d.world.rank), Hosts: d.world.hosts.Select(members), members: members}, nil
}
