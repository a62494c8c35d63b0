// Package transport is the byte-level interface between Skein's algorithms and
// whatever moves the bytes: goroutines (package local) or MPI (package mpi).
//
// Callers check ranks and tags first, so back ends need not. Buffers may be
// empty, nil, or longer than 2 GiB.
package transport

import (
	"fmt"

	"github.com/skein-hpc/skein/internal/transport/topology"
)

const (
	// AnySource is the wildcard rank for receiving and probing.
	AnySource = -1
	// AnyTag is the wildcard tag.
	AnyTag = -1

	// MaxTag is the largest tag that every MPI must accept.
	MaxTag = 32767
)

// Comm is one rank's end of a communicator. Messages between two ranks that
// match the same receive arrive in the order sent. The point-to-point methods
// may be called from many goroutines at once, and allocate nothing in a steady
// loop. Waiting yields the processor where ranks outnumber cores.
type Comm interface {
	Rank() int
	Size() int

	// Hosts says which ranks share a host. It does not communicate.
	Hosts() *topology.Hosts

	// Send returns once buf may be reused, which may be only after the
	// receiver has matched it.
	Send(buf []byte, to, tag int) error
	// Recv returns a *TruncatedError if the message is longer than buf.
	Recv(buf []byte, from, tag int) (Status, error)
	// Sendrecv does a Send and a Recv together, so that neither blocks the other.
	Sendrecv(out []byte, to, sendTag int, in []byte, from, recvTag int) (Status, error)

	Isend(buf []byte, to, tag int) (Request, error)
	// Issend completes only after the receiver has matched the message.
	Issend(buf []byte, to, tag int) (Request, error)
	Irecv(buf []byte, from, tag int) (Request, error)

	// Probe describes the next matching message and leaves it queued. Without
	// wait, it reports false if there is none.
	Probe(from, tag int, wait bool) (Status, bool, error)
	// Mprobe is Probe, but takes the message off the queue, so that no other
	// goroutine can receive it. Without wait, the Message is nil if there is none.
	Mprobe(from, tag int, wait bool) (Message, Status, error)

	// Ibarrier is collective. It completes once every rank has called it.
	Ibarrier() (Request, error)

	// Split is collective. Ranks of one color form a communicator, ordered by
	// key and then by rank. A negative color gives nil. It copies no attributes.
	Split(color, key int) (Comm, error)

	// Traffic counts what this rank has sent through the methods above, on this
	// communicator and on all that were split from the same original one.
	Traffic() Traffic

	// Close is collective, but need not wait for the other ranks.
	Close() error
}

// Request is a transfer in progress, which owns its buffer until it completes.
// The Wait or Test that reports completion or an error recycles the Request,
// which must not be used again. One goroutine uses it at a time.
type Request interface {
	Wait() (Status, error)
	// Test does not block, but yields the processor if ranks outnumber cores.
	Test() (Status, bool, error)
}

// Completed is the Request of a send that was over as soon as it started.
type Completed struct{}

// Wait implements [Request].
func (Completed) Wait() (Status, error) { return Status{}, nil }

// Test implements [Request].
func (Completed) Test() (Status, bool, error) { return Status{}, true, nil }

// Message is a message that Mprobe has matched. It must be received, once.
type Message interface {
	Recv(buf []byte) error
}

// Status describes a message that was received or probed.
type Status struct {
	Source, Tag, Bytes int
}

// Traffic is a count of messages and of the bytes in them.
type Traffic struct {
	Messages, Bytes int64
}

// TruncatedError reports a message that was longer than the receive buffer.
// The message is consumed.
type TruncatedError struct {
	Source, Tag int
	Bytes       int // the message's length, or -1 if the back end cannot tell
	Room        int
}

func (e *TruncatedError) Error() string { return "the receive buffer is too short: " + e.Lengths() }

// Lengths compares the buffer with the message, in words.
func (e *TruncatedError) Lengths() string {
	size := "more"
	if e.Bytes >= 0 {
		size = fmt.Sprint(e.Bytes)
	}
	return fmt.Sprintf("it holds %d bytes, and rank %d sent %s", e.Room, e.Source, size)
}
