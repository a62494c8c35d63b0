// Package channel carries messages between ranks: their envelopes, their fragments,
// and the credit that bounds what a slow receiver must hold. It knows nothing of
// collectives, or of what is in a frame.
package channel

import (
	"math"

	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// Wire is the part of a [transport.Comm] that a channel needs.
type Wire interface {
	Isend(buf []byte, to, tag int) (transport.Request, error)
	Issend(buf []byte, to, tag int) (transport.Request, error)
	Irecv(buf []byte, from, tag int) (transport.Request, error)
}

// Form is how a message is cut into transfers. Both ends use the same form.
type Form uint8

// The forms. For an address's tag t, a head travels on the wire's tag 2t, and tails on 2t+1.
const (
	// Fragments is a first transfer, the head, and some tails. The tails move only when the receiver has seen the
	// head.
	Fragments Form = iota
	// Whole is one transfer, which completes without any more calls by a receiver that has posted it.
	Whole
)

// Address is the other end of a message.
type Address struct {
	Peer, Tag int
	Form      Form
}

const (
	// FragmentBytes is the longest fragment between hosts. It is under the 64 KiB eager limit of Open MPI's TCP transport. A longer
	// one would wait for a reply that queues behind the data going the other way.
	FragmentBytes      = 63 << 10
	localFragmentBytes = 256 << 10

	// A rank may have to hold about unaskedBytes of messages whose receives it has not posted. Each peer's credit is
	// its share of that.
	unaskedBytes            = 16 << 20
	leastCredit, mostCredit = 128 << 10, 1 << 20
	// MPI keeps about bookkeepingBytes beside each such message.
	bookkeepingBytes = 512
)

// Channel is one rank's end of a communicator. One goroutine uses it at a time.
// After an error, transfers may be in flight, and their memory is never reused.
type Channel struct {
	wire        Wire
	pool        *Pool
	rank        int
	hosts       *topology.Hosts
	unconfirmed map[int]int // by peer, the bytes since the last send that waited for its receive
}

// New makes this rank's end of a channel. It does not communicate.
func New(wire Wire, pool *Pool, rank int, hosts *topology.Hosts) Channel {
	return Channel{wire: wire, pool: pool, rank: rank, hosts: hosts}
}

// Remote reports whether a peer is on another host.
func (c *Channel) Remote(peer int) bool { return c.hosts.Of[peer] != c.hosts.Of[c.rank] }

// FragmentsIn is the number of transfers in which this many bytes go to another host.
func FragmentsIn(bytes float64) float64 { return math.Ceil(bytes / FragmentBytes) }

func (c *Channel) fragment(a Address) int {
	switch {
	case a.Form != Fragments:
		return math.MaxInt32
	case c.Remote(a.Peer):
		return FragmentBytes
	}
	return localFragmentBytes
}

// spend charges a message to a peer's credit. If that has run out, the message must be sent synchronously: its
// completion shows that the peer has received those before it.
func (c *Channel) spend(peer, bytes int) (mustWait bool) {
	if c.unconfirmed == nil {
		c.unconfirmed = map[int]int{}
	}
	bytes += c.unconfirmed[peer] + bookkeepingBytes
	if mustWait = bytes > min(max(unaskedBytes/c.hosts.Ranks(), leastCredit), mostCredit); mustWait {
		bytes = 0
	}
	c.unconfirmed[peer] = bytes
	return mustWait
}

// finish tests a request, or waits for it.
func finish(r transport.Request, wait bool) (transport.Status, bool, error) {
	if !wait {
		return r.Test()
	}
	status, err := r.Wait()
	return status, true, err
}
