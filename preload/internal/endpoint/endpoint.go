// Package endpoint finds out, for the socket layer, at which addresses the ranks' MPI libraries listen.
package endpoint

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/plain"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// Endpoint is an address and port at which a rank listens. IPv4 addresses are mapped into IPv6.
type Endpoint struct {
	Address [16]byte
	Port    uint16
	Rank    int32
}

// Remote is collective. Given this rank's endpoints, it returns those that are certain to be on
// other hosts, sorted by address and port.
func Remote(world transport.Comm, own []Endpoint) ([]Endpoint, error) {
	c, starts := plain.New(world), make([]int, world.Size()+1)
	const intBytes = 8
	if err := c.AllgatherByTree(memory.Bytes(starts[1:]), memory.Bytes([]int{len(own)}), func(rank int) int { return rank * intBytes }); err != nil {
		return nil, err
	}
	for rank := range world.Size() {
		starts[rank+1] += starts[rank]
	}
	all := make([]Endpoint, starts[world.Size()])
	err := c.AllgatherByTree(memory.Bytes(all), memory.Bytes(own), func(rank int) int { return starts[rank] * memory.SizeOf[Endpoint]() })
	if err != nil {
		return nil, err
	}
	return keepRemote(all, world.Hosts(), world.Rank()), nil
}

// keepRemote leaves out the addresses that more than one host has, as container bridges do, since a
// connection to one of those may lead anywhere.
func keepRemote(all []Endpoint, hosts *topology.Hosts, rank int) []Endpoint {
	const several = -1
	hostOf := map[[16]byte]int{}
	for _, e := range all {
		if host, seen := hostOf[e.Address]; seen && host != hosts.Of[e.Rank] {
			hostOf[e.Address] = several
		} else {
			hostOf[e.Address] = hosts.Of[e.Rank]
		}
	}
	all = slices.DeleteFunc(all, func(e Endpoint) bool {
		address, host := netip.AddrFrom16(e.Address).Unmap(), hostOf[e.Address]
		return host == several || host == hosts.Of[rank] || address.IsLoopback() || address.Is6() && address.IsLinkLocalUnicast()
	})
	slices.SortFunc(all, func(a, b Endpoint) int {
		return cmp.Or(slices.Compare(a.Address[:], b.Address[:]), cmp.Compare(a.Port, b.Port))
	})
	return all
}

// Exercise is collective. Each rank sends a message to a rank of the next host and gets one back, so
// that every rank's transport has been seen at work between hosts.
func Exercise(world transport.Comm, tag int) error {
	hosts, rank := world.Hosts(), world.Rank()
	host := hosts.Of[rank]
	members, place := hosts.Members[host], slices.Index(hosts.Members[host], rank)
	next, previous := hosts.Members[(host+1)%hosts.Count()], hosts.Members[(host+hosts.Count()-1)%hosts.Count()]
	partners := []int{next[place%len(next)]}
	for i := place; i < len(previous); i += len(members) {
		partners = append(partners, previous[i])
	}
	var sends []transport.Request
	for _, partner := range partners {
		send, err := world.Isend(nil, partner, tag)
		if err != nil {
			return err
		}
		sends = append(sends, send)
	}
	for i, partner := range partners {
		if _, err := world.Recv(nil, partner, tag); err != nil {
			return err
		}
		if _, err := sends[i].Wait(); err != nil {
			return err
		}
	}
	return nil
}
