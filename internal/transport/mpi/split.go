//go:build cgo && linux

package mpi

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/memory/libc"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

// Split implements [transport.Comm]. It works out the members itself, which gives their hosts, lets colors and keys
// exceed a C int, and shows when a plain copy will do.
func (c *comm) Split(color, key int) (transport.Comm, error) {
	type choice struct{ color, key int }
	choices := make([]choice, c.Size())
	if err := c.allgather(memory.Bytes(choices), memory.Bytes([]choice{{color, key}})); err != nil {
		return nil, err
	}
	if color < 0 {
		_, err := c.New(libmpi.CommSplit, c.handle, uintptr(c.Constant(abi.Undefined)), 0)
		return nil, err
	}
	var members []int
	for rank, choice := range choices {
		if choice.color == color {
			members = append(members, rank)
		}
	}
	slices.SortStableFunc(members, func(a, b int) int { return cmp.Compare(choices[a].key, choices[b].key) })

	var err error
	part := &comm{family: c.family, rank: slices.Index(members, c.rank), hosts: c.hosts.Select(members)}
	if len(members) == c.Size() && slices.IsSorted(members) {
		part.handle, err = c.duplicate()
	} else {
		part.handle, err = c.New(libmpi.CommSplit, c.handle, uintptr(members[0]), uintptr(part.rank))
	}
	if err != nil {
		return nil, fmt.Errorf("MPI refused a new communicator (MPICH's limit is 2046 in a process, "+
			"and each open Comm takes two, so close those that are no longer needed): %w", err)
	}
	return part, nil
}

// duplicate copies the communicator. That runs no callbacks, since the communicator is Skein's own and has no
// attributes.
func (c *comm) duplicate() (uintptr, error) {
	if !c.crowded() || !c.Spins() {
		return c.New(libmpi.CommDup, c.handle)
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	handle := new(uintptr)
	pinner.Pin(handle)
	err := await(c.Port, libmpi.CommIdup, c.handle, uintptr(unsafe.Pointer(handle)))
	return *handle, err
}

// allgather gathers src from every rank into dst, and yields the processor while it waits.
func (c *comm) allgather(dst, src []byte) error {
	return allgather(c.Library, func(f libmpi.Function, args ...uintptr) error { return await(c.Port, f, args...) }, c.handle, c.rank, dst, src)
}

// collective makes a non-blocking call and waits for it.
type collective func(libmpi.Function, ...uintptr) error

// allgather is for setting up. It sums vectors that are zero but for each rank's own part, since Open MPI's Iallgather
// connects every rank to every other, and each connection then slows every wait.
func allgather(l *libmpi.Library, call collective, handle uintptr, rank int, dst, src []byte) error {
	words := make([]int64, (len(dst)+7)/8)
	copy(memory.Bytes(words)[rank*len(src):], src)
	err := allreduce(l, call, handle, words, abi.Sum)
	copy(dst, memory.Bytes(words))
	return err
}

// allreduce always works on a copy off Go's heap, since it may run before the ranks know whether it must.
func allreduce(l *libmpi.Library, call collective, handle uintptr, values []int64, op abi.Handle) error {
	buf, err := allocate(8 * len(values))
	if err != nil {
		return err
	}
	defer libc.Free(buf)
	copy(memory.View[int64](buf), values)
	err = call(libmpi.Iallreduce, uintptr(l.Constant(abi.InPlace)), addressOf(buf), uintptr(len(values)), l.Handle(abi.Int64), l.Handle(op), handle)
	copy(values, memory.View[int64](buf))
	return err
}

// await makes a non-blocking call and waits for it.
func await(p *libmpi.Port, f libmpi.Function, args ...uintptr) error {
	request, err := p.New(f, args...)
	if err != nil {
		return err
	}
	r := p.Finish(request, false, true)
	return p.Check(f, r.Code())
}

// addressOf is only for a buffer that is pinned, or not on Go's heap.
func addressOf(buf []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(buf))) }
