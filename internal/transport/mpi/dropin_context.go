//go:build cgo && linux

package mpi

import (
	"slices"
	"sync"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

// No context takes the first or the last reservedTags of the tags that every MPI has.
const reservedTags = 1024

const noTag = -1

// tagRanges hands out ranges of the private communicator's tags, each named by its first tag.
type tagRanges struct {
	length, largestTag int

	mu   sync.Mutex
	next int
	free []int
}

// take gives the first tag of a free range, or noTag if there is none.
func (n *tagRanges) take() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	if last := len(n.free) - 1; last >= 0 {
		first := n.free[last]
		n.free = n.free[:last]
		return first
	}
	first := max(n.next, reservedTags)
	if first <= transport.MaxTag && first+n.length-1 > transport.MaxTag-reservedTags {
		first = transport.MaxTag + 1
	}
	if first+n.length-1 > n.largestTag {
		return noTag
	}
	n.next = first + n.length
	return first
}

func (n *tagRanges) give(first int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.free = append(n.free, first)
}

// Context carries the messages of one group on the private communicator, in a range of tags that keeps them apart from
// all others. Each rank picks the range that it receives in, so no two ranks need have the same one free. It can send
// and receive only after [Context.Agree].
type Context struct {
	*Group
	dropIn    *DropIn
	handle    uintptr // of the program's communicator, for the collective methods
	meanwhile func()
	firstTags []int32 // by rank

	copies int       // the number of copies that have been made of the communicator
	spares [][]int32 // the firstTags that have been agreed for its next copies
}

// NewContext makes a context, and does not communicate. Its collective methods work on the program's own communicator,
// so they belong inside the program's blocking calls. They call meanwhile as they wait.
func (d *DropIn) NewContext(group *Group, handle uintptr, meanwhile func()) *Context {
	return &Context{Group: group, dropIn: d, handle: handle, meanwhile: meanwhile}
}

// Agree has the ranks tell one another their ranges of tags. It is collective, and reports false on all ranks if any
// has no range left.
func (c *Context) Agree() (bool, error) {
	agreed, err := c.exchange(1)
	if len(agreed) > 0 {
		c.firstTags = agreed[0]
	}
	return c.firstTags != nil, err
}

// mostSpares is the most contexts that are agreed at once for a communicator's copies.
const mostSpares = 32

// AgreeAsCopy is Agree for a copy of parent, made just now. A parent that is copied often
// agrees on several contexts at once, so that most copies cost no message.
func (c *Context) AgreeAsCopy(parent *Context) (_ bool, err error) {
	if parent.copies++; len(parent.spares) == 0 {
		parent.spares, err = c.exchange(min(parent.copies, mostSpares))
	}
	if len(parent.spares) > 0 {
		c.firstTags, parent.spares = parent.spares[0], parent.spares[1:]
	}
	return c.firstTags != nil, err
}

// exchange picks ranges for n contexts, and gathers the first tags of all ranks. It leaves out the contexts for which
// some rank had no range.
func (c *Context) exchange(n int) (agreed [][]int32, err error) {
	own, all := make([]int32, n), make([]int32, n*len(c.members))
	for i := range own {
		own[i] = int32(c.dropIn.tagRanges.take())
	}
	err = allgather(c.dropIn.world.Library, c.collective, c.handle, c.Rank, memory.Bytes(all), memory.Bytes(own))
	for i, first := range own {
		tags := make([]int32, len(c.members))
		for rank := range tags {
			tags[rank] = all[rank*n+i]
		}
		if err == nil && !slices.Contains(tags, noTag) {
			agreed = append(agreed, tags)
		} else if first != noTag {
			c.dropIn.tagRanges.give(int(first))
		}
	}
	return agreed, err
}

// Close gives this rank's tags back. It must have received all that was sent to it.
func (c *Context) Close() {
	for _, tags := range append(c.spares, c.firstTags) {
		if tags != nil {
			c.dropIn.tagRanges.give(int(tags[c.Rank]))
		}
	}
	c.firstTags, c.spares = nil, nil
}

// FirstTags gives the first tag of each rank's range, once the ranks have agreed. It must not be changed.
func (c *Context) FirstTags() []int32 { return c.firstTags }

// Max is collective, and replaces each value by its largest over the ranks.
func (c *Context) Max(values []int64) error { return c.allreduce(values, abi.Max) }

// Sum is collective, and replaces each value by its sum over the ranks.
func (c *Context) Sum(values []int64) error { return c.allreduce(values, abi.Sum) }

func (c *Context) allreduce(values []int64, op abi.Handle) error {
	return allreduce(c.dropIn.world.Library, c.collective, c.handle, values, op)
}

func (c *Context) collective(f libmpi.Function, args ...uintptr) error {
	w := c.dropIn.world
	request, err := w.New(f, args...)
	for done := false; err == nil && !done; c.meanwhile() {
		done, err = c.dropIn.Test(request)
	}
	return err
}

// Isend is as [transport.Comm]'s.
func (c *Context) Isend(buf []byte, to, tag int) (transport.Request, error) {
	return c.dropIn.world.Isend(buf, c.members[to], int(c.firstTags[to])+tag)
}

// Issend is as [transport.Comm]'s.
func (c *Context) Issend(buf []byte, to, tag int) (transport.Request, error) {
	return c.dropIn.world.Issend(buf, c.members[to], int(c.firstTags[to])+tag)
}

// Irecv takes no wildcards, and its status has the private communicator's source and tag.
func (c *Context) Irecv(buf []byte, from, tag int) (transport.Request, error) {
	return c.dropIn.world.Irecv(buf, c.members[from], int(c.firstTags[c.Rank])+tag)
}
