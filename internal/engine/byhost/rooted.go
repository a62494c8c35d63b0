package byhost

import "slices"

// wideRadix is the radix of the tree between hosts in a Gather or a Scatter. A block crosses the link once for each
// level, so the tree is shallow.
const wideRadix = 32

// rootedTrees returns the tree of one carrier for each host, and the tree within this host. The root carries for its
// own host, and different roots have different carriers elsewhere.
func (b *builder) rootedTrees(radix int) (far, near tree) {
	first, hosts := b.hosts.Of[b.Root], b.hosts.Count()
	index := slices.Index(b.hosts.Members[first], b.Root)
	membersAt := func(i int) []int { return b.hosts.Members[(first+i)%hosts] }
	far = tree{make([]int, hosts), radix, func(from, to int) (blocks []block) {
		for i := from; i < to; i++ {
			blocks = append(blocks, blocksOf(membersAt(i))...)
		}
		return blocks
	}}
	for i := range far.ranks {
		far.ranks[i] = membersAt(i)[index%len(membersAt(i))]
	}
	members := b.hosts.Members[b.host]
	index %= len(members)
	return far, localTree(slices.Concat(members[index:], members[:index]))
}

// spread brings the same blocks, which may be none, from the root to all ranks. They enter each host once.
func (b *builder) spread(blocks []block) {
	far, near := b.rootedTrees(2)
	far.blocks, near.blocks = same(blocks), same(blocks)
	b.down(far)
	b.down(near)
}

func (b *builder) bcast() {
	only := []block{{}}
	if b.rank == b.Root {
		b.start(only)
	}
	if b.spread(only); b.rank != b.Root {
		b.end(only)
	}
}

// gather ends with a message from the root to all ranks if lengths vary, since they must all hear of a veto.
func (b *builder) gather() {
	far, near := b.rootedTrees(wideRadix)
	b.start(blocksOf([]int{b.rank}))
	b.up(near, nil)
	if b.up(far, nil); b.Varying {
		b.spread(nil)
	}
	if b.rank == b.Root {
		b.end(blocksOf(b.allRanks()))
	}
}

func (b *builder) scatter() {
	far, near := b.rootedTrees(wideRadix)
	if b.rank == b.Root {
		b.start(blocksOf(b.allRanks()))
	}
	b.down(far)
	b.down(near)
	b.end(blocksOf([]int{b.rank}))
}
