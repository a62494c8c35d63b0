// Package topology says which ranks of a communicator share a host.
package topology

import "sync"

// Hosts says which host each rank is on. It never changes, so the ranks of one
// process can share it. Hosts are numbered from 0, in order of their lowest
// rank.
type Hosts struct {
	Of      []int   // each rank's host
	Members [][]int // each host's ranks, in order
	Most    int     // the most ranks on any one host

	apart func() *Hosts
}

// New takes a label for each rank, which is equal for ranks that share a host.
func New(labels []int) *Hosts {
	h, numbers := &Hosts{Of: make([]int, len(labels))}, map[int]int{}
	for rank, label := range labels {
		host, seen := numbers[label]
		if !seen {
			host = len(h.Members)
			numbers[label], h.Members = host, append(h.Members, nil)
		}
		h.Of[rank], h.Members[host] = host, append(h.Members[host], rank)
		h.Most = max(h.Most, len(h.Members[host]))
	}
	h.apart = sync.OnceValue(func() *Hosts { return Even(len(labels), 1) })
	return h
}

// Even returns hosts that each have ranksEach consecutive ranks.
func Even(hosts, ranksEach int) *Hosts {
	labels := make([]int, hosts*ranksEach)
	for rank := range labels {
		labels[rank] = rank / ranksEach
	}
	return New(labels)
}

// Ranks is the number of ranks.
func (h *Hosts) Ranks() int { return len(h.Of) }

// Count is the number of hosts.
func (h *Hosts) Count() int { return len(h.Members) }

// Select returns the hosts of a communicator made of the given ranks, in that
// order.
func (h *Hosts) Select(ranks []int) *Hosts {
	labels, same := make([]int, len(ranks)), len(ranks) == h.Ranks()
	for i, rank := range ranks {
		labels[i], same = h.Of[rank], same && rank == i
	}
	if same {
		return h
	}
	return New(labels)
}

// Apart returns the same ranks, each on a host of its own.
func (h *Hosts) Apart() *Hosts {
	if h.Most == 1 {
		return h
	}
	return h.apart()
}

// Compressing returns the hosts between which a compressed call encodes. If all
// ranks share one host, and the call is compressed anyway, each rank counts as
// a host.
func (h *Hosts) Compressing() *Hosts {
	if h.Count() == 1 {
		return h.Apart()
	}
	return h
}
