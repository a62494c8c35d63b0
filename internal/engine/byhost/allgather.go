package byhost

import "slices"

// allgather brings each block into each host once. The first rank of each lane collects the lane's blocks, shares them
// with its counterparts on the other hosts and then with the other lanes' first ranks, and hands all to its lane.
func (b *builder) allgather() {
	lanes, members := b.Lanes, b.hosts.Members[b.host]
	for _, ranks := range b.hosts.Members {
		lanes = min(lanes, len(ranks))
	}
	index, all := slices.Index(members, b.rank), blocksOf(b.allRanks())
	own := b.lane(b.host, index%lanes, lanes)
	b.start(all[b.rank : b.rank+1])
	b.up(localTree(own), nil)
	if index < lanes {
		counterparts := make([]int, b.hosts.Count())
		for host, ranks := range b.hosts.Members {
			counterparts[host] = ranks[index]
		}
		b.share(counterparts, func(host int) []int { return b.lane(host, index, lanes) })
		b.share(members[:lanes], func(lane int) (ranks []int) {
			for host := range counterparts {
				ranks = append(ranks, b.lane(host, lane, lanes)...)
			}
			return ranks
		})
	}
	b.down(tree{own, localRadix, same(all)})
	b.end(all)
}

// share is Bruck's Allgather among some ranks. The i-th of them starts with the blocks of held(i).
func (b *builder) share(ranks []int, held func(i int) []int) {
	n, index := len(ranks), slices.Index(ranks, b.rank)
	for distance := 1; distance < n; distance *= 2 {
		from := func(first int) (blocks []block) {
			for i := range min(distance, n-distance) {
				blocks = append(blocks, blocksOf(held((first+i)%n))...)
			}
			return blocks
		}
		b.receive(ranks[(index+distance)%n], from(index+distance))
		b.send(ranks[(index+n-distance)%n], from(index))
		b.wait()
	}
}
