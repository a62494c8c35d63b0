package transport

import "errors"

// Type is an element type that a back end may reduce by itself.
type Type uint8

// The element types.
const (
	Int8 Type = iota
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float32
	Float64
	Complex64
	Complex128
)

// Size is the length of one element in bytes.
func (t Type) Size() int {
	return int([...]uint8{1, 2, 4, 8, 1, 2, 4, 8, 4, 8, 8, 16}[t])
}

// Op is a reduction that a back end may do by itself.
type Op uint8

// The reductions.
const (
	Sum Op = iota
	Prod
	Min
	Max
	LogicalAnd
	LogicalOr
	LogicalXor
	BitAnd
	BitOr
	BitXor
)

// NativeLimit is the longest buffer that the methods of [Native] take.
const NativeLimit = 1<<31 - 1

// Native is the optional fast path of a Comm that has collectives of its own.
// Where dst and src start at the same address, a reduction is in place.
type Native interface {
	// PreferNative is false where the methods below would be slow or unsafe:
	// they spin, for instance, where ranks outnumber cores. All ranks of a
	// communicator get the same answer.
	PreferNative() bool
	// Reduces reports whether this back end is trusted with op on t.
	Reduces(t Type, op Op) bool

	Barrier() error
	Bcast(buf []byte, root int) error
	Allreduce(dst, src []byte, t Type, op Op) error
	Reduce(dst, src []byte, t Type, op Op, root int) error
	// In Allgather and Alltoall, dst and src do not overlap.
	Allgather(dst, src []byte) error
	Alltoall(dst, src []byte) error
}

// ErrNoWindow is what every rank gets from OpenWindow if any was refused one.
var ErrNoWindow = errors.New("the back end has no one-sided access here")

// WindowOpener is the optional fast path of a Comm with one-sided access.
type WindowOpener interface {
	// OpenWindow is collective. The window holds buf until it is closed.
	OpenWindow(buf []byte) (Window, error)
}

// Window is memory that other ranks read and write between two fences.
// Offsets are in bytes and already checked. Get and Put own their buffers until
// the next Fence, and count as one message each in the caller's Traffic.
// Fence and Close are collective, and a Fence comes before the first access and after the last.
type Window interface {
	Get(dst []byte, rank, offset int) error
	Put(src []byte, rank, offset int) error
	Fence() error
	Close() error
}

// Guarded is a Comm whose Irecv may write past the end of a buffer that is too short for its
// message, or may not report that. IrecvGuarded is slower, and does neither.
type Guarded interface {
	IrecvGuarded(buf []byte, from, tag int) (Request, error)
}

// IrecvGuarded is an Irecv that is safe on any Comm for a message that is too long.
func IrecvGuarded(c Comm, buf []byte, from, tag int) (Request, error) {
	if guarded, ok := c.(Guarded); ok {
		return guarded.IrecvGuarded(buf, from, tag)
	}
	return c.Irecv(buf, from, tag)
}

// Threaded is a Comm that may be limited to one goroutine.
type Threaded interface {
	Concurrent() bool
}

// Sleeper is a Comm on which a rank need not poll for two things at once.
type Sleeper interface {
	// Sleep returns once a Probe for from and tag would find a message, or r is
	// about to complete. It may return sooner. r may come from any Comm of this
	// rank.
	Sleep(from, tag int, r Request) error
	// SleepAny is Sleep until any of several requests is about to complete. It may overwrite the list.
	SleepAny(requests []Request)
}

// Placed is a Comm whose ranks are processes.
type Placed interface {
	// Cores is for the ranks of the communicator that this one was derived from.
	Cores() Cores
}

// Cores says how some ranks share their machines' cores. It is the same on all of them.
type Cores struct {
	// Own is the fewest cores that any rank has to itself.
	Own int
	// Sharers is the most ranks that a machine has for each core that they may use, rounded up.
	Sharers int
}

// Lender is a Comm that is backed by an MPI communicator.
type Lender interface {
	// Lend is collective. It duplicates the communicator for other libraries, with
	// MPI's default error handler, and returns its C and Fortran handles.
	Lend() (inC uintptr, inFortran int32, free func() error, err error)
}

// Shared is the memory that one rank opens to the others in [Sharer.Share].
type Shared struct {
	Buf, Dst []byte
	Ints     []int
}

// Sharer is a Comm whose ranks have one address space.
type Sharer interface {
	// Share is collective. It runs each step on every rank's Shared, with a barrier before and after each, and adds
	// sent to this rank's Traffic.
	Share(own Shared, sent Traffic, steps ...func(all []Shared)) error
}
