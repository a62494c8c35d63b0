package byhost

import (
	"cmp"
	"math/bits"
	"slices"
)

// cube is recursive doubling among some members. The first 2×extra pair off, and each pair takes one place. The places
// then combine with their neighbours, those pairs with theirs, and so on.
type cube struct{ places, extra int }

func cubeOf(members int) cube {
	places := 1 << (bits.Len(uint(members)) - 1)
	return cube{places, members - places}
}

func (c cube) place(member int) int { return max(member/2, member-c.extra) }

// first is the first member at a place.
func (c cube) first(place int) int { return place + min(place, c.extra) }

// term names a member's term as a node of the tree of sums. Each place has two leaves, and a node covers the leaves
// from block.from up to block.to.
func (c cube) term(member int) block {
	if member < 2*c.extra {
		return block{int32(member), int32(member + 1)}
	}
	return block{int32(2 * c.place(member)), int32(2*c.place(member) + 2)}
}

// reduction plans an Allreduce, or a Barrier, which is an Allreduce of no blocks.
type reduction struct {
	*builder
	terms cube
	held  []block // the partial results that this rank has
}

// merge combines as many partial results as the order allows, and returns those that are left. It calls combine, if not
// nil, for each pair.
func (r *reduction) merge(blocks []block, combine func(low, high, both block)) (left []block) {
	slices.SortFunc(blocks, func(a, b block) int { return cmp.Compare(a.from, b.from) })
	for _, high := range blocks {
		for len(left) > 0 {
			low := left[len(left)-1]
			both, length := block{low.from, max(low.to, high.to)}, high.to-high.from
			if siblings := low.to == high.from && low.to-low.from == length && low.from%(2*length) == 0; r.Ordered && !siblings {
				break
			}
			if combine != nil {
				combine(low, high, both)
			}
			left, high = left[:len(left)-1], both
		}
		left = append(left, high)
	}
	return left
}

// partials names what is left of some ranks' terms once they are combined.
func (r *reduction) partials(groups ...[]int) (blocks []block) {
	if r.Pattern == Barrier {
		return nil
	}
	for _, rank := range slices.Concat(groups...) {
		blocks = append(blocks, r.terms.term(rank))
	}
	return r.merge(blocks, nil)
}

// expect notes that some partial results are about to be received, and returns them.
func (r *reduction) expect(blocks []block) []block {
	r.held = append(r.held, blocks...)
	return blocks
}

func (r *reduction) combine() {
	r.wait()
	r.held = r.merge(r.held, func(low, high, both block) {
		r.Steps = append(r.Steps, Step{Action: Combine, First: r.slots[low], Second: r.slots[high]})
		r.slots[both], r.sent = r.slots[high], nil
	})
}

// allreduce combines within each host, then by recursive doubling between the hosts' first ranks, and hands the result
// out. If the order is fixed, terms travel side by side until they meet the ones that they must be combined with.
func (b *builder) allreduce() {
	r := &reduction{builder: b, terms: cubeOf(b.hosts.Ranks())}
	members, result := b.hosts.Members[b.host], r.partials(b.allRanks())
	b.start(r.expect(r.partials([]int{b.rank})))
	b.up(tree{members, localRadix, func(from, to int) []block {
		if members[from] == b.rank {
			return r.held
		}
		return r.expect(r.partials(members[from:to]))
	}}, r.combine)
	if b.rank == members[0] {
		r.betweenHosts(result)
	}
	b.down(tree{members, localRadix, same(result)})
	b.end(result)
}

func (r *reduction) betweenHosts(result []block) {
	members := r.hosts.Members
	c := cubeOf(len(members))
	place, paired := c.place(r.host), r.host < 2*c.extra
	if r.host != c.first(place) {
		r.send(members[r.host-1][0], r.held)
		r.receive(members[r.host-1][0], result)
		r.wait()
		return
	}
	if paired {
		r.receive(members[r.host+1][0], r.expect(r.partials(members[r.host+1])))
		r.combine()
	}
	for bit := 1; bit < c.places; bit *= 2 {
		peer, theirs := members[c.first(place^bit)][0], (place^bit)&^(bit-1)
		r.send(peer, r.held)
		r.receive(peer, r.expect(r.partials(members[c.first(theirs):c.first(theirs+bit)]...)))
		r.combine()
	}
	if paired {
		r.send(members[r.host+1][0], result)
	}
}
