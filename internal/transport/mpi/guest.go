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

// Guest is the transport inside a program that has initialized MPI by itself, and
// whose communicators come and go. All its messages travel on one private copy of the world.
type Guest struct {
	world     *comm
	tagRanges tagRanges
}

// NewGuest is collective over MPI_COMM_WORLD. Each [Context] will have that many tags.
func NewGuest(l *libmpi.Library, tags int) (*Guest, error) {
	world, err := wrap(l, l.Handle(abi.CommWorld))
	if err != nil {
		return nil, err
	}
	var largest *int32
	var found int32
	err = l.Call(libmpi.CommGetAttr, l.Handle(abi.CommWorld), uintptr(l.Constant(abi.TagUB)),
		uintptr(unsafe.Pointer(&largest)), uintptr(unsafe.Pointer(&found)))
	g := &Guest{world: world, tagRanges: tagRanges{length: tags + 1, largestTag: transport.MaxTag}} // The last is for proxy requests.
	if found != 0 {
		g.tagRanges.largestTag = int(*largest)
	}
	return g, err
}

// World is the private copy, safe for buffers on Go's heap. Its user may have the 1,024
// lowest tags, and as many up to transport.MaxTag.
func (g *Guest) World() transport.Comm { return stage(g.world) }

// Raw is the handle of the private copy, whose errors are returned.
func (g *Guest) Raw() uintptr { return g.world.handle }

// OwnCores is that of [transport.Placed].
func (g *Guest) OwnCores() int { return g.world.OwnCores() }

// LargestTag is MPI_TAG_UB.
func (g *Guest) LargestTag() int { return g.tagRanges.largestTag }

// Concurrent reports whether several threads may call MPI at once.
func (g *Guest) Concurrent() bool { return g.world.Concurrent() }

// Group is the ranks of one of the program's intracommunicators. It never changes.
type Group struct {
	Rank    int
	Hosts   *topology.Hosts
	members []int // the world's rank for each
}

// InWorld is a member's rank in MPI_COMM_WORLD.
func (g *Group) InWorld(rank int) int { return g.members[rank] }

// Group does not communicate. It is nil, on all ranks, for a communicator that reaches
// outside MPI_COMM_WORLD.
func (g *Guest) Group(handle uintptr) (*Group, error) {
	members, err := g.members(handle)
	if err != nil || members == nil {
		return nil, err
	}
	return &Group{Rank: slices.Index(members, g.world.rank), Hosts: g.world.hosts.Select(members), members: members}, nil
}
