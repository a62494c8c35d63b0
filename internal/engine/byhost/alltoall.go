package byhost

import "slices"

// link is one lane between this host and another. One rank at each end carries all blocks for the lane's ranks, so
// both directions use one connection.
type link struct {
	host        int   // the other one
	near, far   int   // the carriers
	here, there []int // the lane's ranks on the two hosts
}

// links lists this host's lanes to all others. Successive hosts get successive carriers.
func (b *builder) links() (links []link) {
	hosts := b.hosts.Count()
	for distance := 1; distance < hosts; distance++ {
		host := (b.host + distance) % hosts
		lanes := min(b.Lanes, len(b.hosts.Members[b.host]), len(b.hosts.Members[host]))
		for i := range lanes {
			here, there := b.lane(b.host, i, lanes), b.lane(host, i, lanes)
			links = append(links, link{host, here[(distance-1)%len(here)], there[(hosts-distance-1)%len(there)], here, there})
		}
	}
	return links
}

// between names the blocks that some ranks have for some others.
func between(sources, destinations []int) (blocks []block) {
	for _, from := range sources {
		for _, to := range destinations {
			blocks = append(blocks, block{int32(from), int32(to)})
		}
	}
	return blocks
}

// alltoall has three phases: to the carriers, between them, and from them. Two hosts exchange one message each way
// for each lane. A block that stays on its host travels in the first phase.
func (b *builder) alltoall() {
	self, all, members, links := []int{b.rank}, b.allRanks(), b.hosts.Members[b.host], b.links()
	b.start(between(self, all))

	// For each rank of this host: the ranks that it collects blocks for, and those whose blocks it brings this rank.
	collects, brings := map[int][]int{}, map[int][]int{}
	// For each rank of this host: the ranks whose blocks this rank brings it.
	brought := map[int][]int{}
	for _, l := range links {
		collects[l.near] = append(collects[l.near], l.there...)
		for _, to := range l.here {
			if to == b.rank {
				brings[l.near] = append(brings[l.near], b.hosts.Members[l.host]...)
			} else if l.near == b.rank {
				brought[to] = append(brought[to], b.hosts.Members[l.host]...)
			}
		}
	}
	index := slices.Index(members, b.rank)
	others := slices.Concat(members[index+1:], members[:index])
	for _, peer := range others {
		b.receive(peer, between([]int{peer}, slices.Concat(self, collects[b.rank])))
	}
	for _, peer := range others {
		b.send(peer, between(self, slices.Concat([]int{peer}, collects[peer])))
	}

	if links = slices.DeleteFunc(links, func(l link) bool { return l.near != b.rank }); len(links) > 0 {
		b.wait()
		for _, l := range links {
			b.receive(l.far, between(b.hosts.Members[l.host], l.here))
		}
		for _, l := range links {
			b.send(l.far, between(members, l.there))
		}
		b.wait()
	}

	for _, peer := range others {
		if sources := brings[peer]; sources != nil {
			b.receive(peer, between(sources, self))
		}
		if sources := brought[peer]; sources != nil {
			b.send(peer, between(sources, []int{peer}))
		}
	}
	b.end(between(all, self))
}
