package byhost

import (
	"iter"
	"slices"

	"github.com/skein-hpc/skein/internal/transport/topology"
)

// block names the data that one rank has for another. A pattern in which only one end matters leaves the other 0.
type block struct{ from, to int32 }

// builder writes one rank's plan.
type builder struct {
	Plan
	Spec
	hosts      *topology.Hosts
	rank, host int
	slots      map[block]int32
	receiving  bool    // some receive has not been waited for
	sent       []int32 // the slots of the latest Send, if no Combine has followed
}

// hold gives each block a new slot, and returns the first.
func (b *builder) hold(blocks []block) int32 {
	first := int32(b.Slots)
	for _, x := range blocks {
		b.slots[x] = int32(b.Slots)
		b.Slots++
	}
	return first
}

func (b *builder) slotsOf(blocks []block) []int32 {
	slots := make([]int32, len(blocks))
	for i, x := range blocks {
		slots[i] = b.slots[x]
	}
	return slots
}

func (b *builder) start(blocks []block) {
	b.hold(blocks)
	b.Inputs = len(blocks)
}

func (b *builder) end(blocks []block) { b.Out = b.slotsOf(blocks) }

func (b *builder) receive(peer int, blocks []block) {
	b.Steps = append(b.Steps, Step{Action: Receive, Peer: int32(peer), First: b.hold(blocks), Count: int32(len(blocks))})
	b.receiving = true
}

func (b *builder) send(peer int, blocks []block) {
	slots := b.slotsOf(blocks)
	if len(slots) > 0 && slices.Equal(slots, b.sent) {
		b.Steps = append(b.Steps, Step{Action: Resend, Peer: int32(peer), Count: int32(len(slots))})
		return
	}
	b.Steps = append(b.Steps, Step{Action: Send, Peer: int32(peer), First: int32(len(b.Lists)), Count: int32(len(slots))})
	b.Lists, b.sent = append(b.Lists, slots...), slots
}

// wait also keeps an earlier message from being sent again, since the stamp may have become a veto.
func (b *builder) wait() {
	if b.receiving {
		b.Steps = append(b.Steps, Step{Action: Wait})
		b.receiving, b.sent = false, nil
	}
}

// blocksOf names one block for each of some ranks.
func blocksOf(ranks []int) []block {
	blocks := make([]block, len(ranks))
	for i, rank := range ranks {
		blocks[i].from = int32(rank)
	}
	return blocks
}

func (b *builder) allRanks() []int {
	ranks := make([]int, b.hosts.Ranks())
	for rank := range ranks {
		ranks[rank] = rank
	}
	return ranks
}

// lane is every n-th rank of a host, from its i-th on.
func (b *builder) lane(host, i, n int) (ranks []int) {
	for members := b.hosts.Members[host]; i < len(members); i += n {
		ranks = append(ranks, members[i])
	}
	return ranks
}

// localRadix is the radix of the trees within a host. Messages there are cheap, while each level is a wait for a rank
// that may not have a core.
const localRadix = 8

// tree is a k-nomial tree over some ranks, the first of which is its root.
type tree struct {
	ranks []int
	radix int
	// blocks names what the subtree of ranks[from:to] sends up, or is sent from above.
	blocks func(from, to int) []block
}

// place returns a rank's index, its parent's and the end of its subtree. The index is negative for a rank outside the
// tree.
func (t tree) place(rank int) (index, parent, end int) {
	index, stride := slices.Index(t.ranks, rank), 1
	for stride < len(t.ranks) && index%(stride*t.radix) == 0 {
		stride *= t.radix
	}
	return index, index - index%(stride*t.radix), min(index+stride, len(t.ranks))
}

// children yields the ranges of the subtrees below the one from index to end, smallest first.
func (t tree) children(index, end int) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		for from, stride := index+1, 1; from < end; from += stride {
			if from-index == stride*t.radix {
				stride *= t.radix
			}
			if !yield(from, min(from+stride, end)) {
				return
			}
		}
	}
}

// up collects blocks at a tree's root. gathered, if not nil, follows the receipt of the children's blocks.
func (b *builder) up(t tree, gathered func()) {
	index, parent, end := t.place(b.rank)
	if index < 0 {
		return
	}
	for from, to := range t.children(index, end) {
		b.receive(t.ranks[from], t.blocks(from, to))
	}
	if b.wait(); gathered != nil {
		gathered()
	}
	if index > 0 {
		b.send(t.ranks[parent], t.blocks(index, end))
	}
}

// down hands blocks out from a tree's root, to the largest subtrees first.
func (b *builder) down(t tree) {
	index, parent, end := t.place(b.rank)
	if index < 0 {
		return
	}
	if index > 0 {
		b.receive(t.ranks[parent], t.blocks(index, end))
		b.wait()
	}
	var children [][2]int
	for from, to := range t.children(index, end) {
		children = append(children, [2]int{from, to})
	}
	for _, child := range slices.Backward(children) {
		b.send(t.ranks[child[0]], t.blocks(child[0], child[1]))
	}
}

// same is a [tree.blocks] that gives every subtree the same blocks.
func same(blocks []block) func(from, to int) []block { return func(int, int) []block { return blocks } }

// localTree is the tree over some ranks of this host, each of which has a block of its own.
func localTree(ranks []int) tree {
	return tree{ranks, localRadix, func(from, to int) []block { return blocksOf(ranks[from:to]) }}
}
