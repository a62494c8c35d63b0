package local

import (
	"context"
	"sync"
	"time"
)

// Network simulates a cluster. The zero value is one host.
type Network struct {
	// RanksPerHost is the number of consecutive ranks on each host. Zero means one
	// if the links are paced, and otherwise all.
	RanksPerHost int
	// BitsPerSecond paces each host's link, in each direction. Zero is unpaced.
	BitsPerSecond float64
}

type networkKey struct{}

// WithNetwork makes the jobs that are run under the returned context simulate n.
func WithNetwork(ctx context.Context, n Network) context.Context {
	return context.WithValue(ctx, networkKey{}, n)
}

// links holds the time until which each host's link is busy, in each direction.
type links struct {
	Network
	mu      sync.Mutex
	out, in []time.Time
}

func newLinks(n Network, ranks int) *links {
	switch {
	case n.RanksPerHost > 0:
	case n.BitsPerSecond > 0:
		n.RanksPerHost = 1
	default:
		n.RanksPerHost = ranks
	}
	hosts := (ranks + n.RanksPerHost - 1) / n.RanksPerHost
	return &links{Network: n, out: make([]time.Time, hosts), in: make([]time.Time, hosts)}
}

func (l *links) host(rank int) int { return rank / l.RanksPerHost }

// reserve books the links between two ranks for a message, and returns the time
// at which it will have arrived, or zero if it needs no paced link.
func (l *links) reserve(from, to, bytes int) time.Time {
	if l.BitsPerSecond == 0 || l.host(from) == l.host(to) {
		return time.Time{}
	}
	now, length := time.Now(), time.Duration(float64(bytes)*8/l.BitsPerSecond*float64(time.Second))
	out, in := &l.out[l.host(from)], &l.in[l.host(to)]
	l.mu.Lock()
	defer l.mu.Unlock()
	*out = later(*out, now).Add(length)
	*in = later(*in, now).Add(length)
	return later(*out, *in)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
