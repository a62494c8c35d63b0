package local

import (
	"cmp"
	"slices"
	"sync"

	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// group is what the ranks of one communicator share.
type group struct {
	world   *world
	members []int // each rank's number in the world
	hosts   *topology.Hosts
	ends    []Comm
	slots   []slot
	shared  []transport.Shared // by rank, during a Share
	gate    shareGate

	_         [64]byte
	mu        sync.Mutex
	rounds    []round    // the barriers that some ranks have entered, but not all
	completed int        // the number of barriers that all ranks have entered
	byRank    []*request // scratch memory for the last rank to enter a barrier
}

// slot is where a rank leaves its arguments of Split or OpenWindow, and finds
// its result.
type slot struct {
	color, key int
	split      *Comm
	window     []byte
	windows    [][]byte
}

func newGroup(w *world, members []int) *group {
	n := len(members)
	g := &group{world: w, members: members, ends: make([]Comm, n), slots: make([]slot, n), byRank: make([]*request, n)}
	g.shared = make([]transport.Shared, n)
	hosts := make([]int, n)
	for rank, member := range members {
		hosts[rank] = w.links.host(member)
		end := &g.ends[rank]
		end.group, end.process, end.rank = g, &w.ranks[member], rank
		end.box.owner = end
	}
	g.hosts = topology.New(hosts)
	return g
}

// onRankZero runs work on rank 0 once all ranks have written their slots, and
// returns once all can read what it wrote.
func (c *Comm) onRankZero(work func()) error {
	if err := c.barrier(); err != nil {
		return err
	}
	if c.rank == 0 {
		work()
	}
	return c.barrier()
}

// Split implements [transport.Comm].
func (c *Comm) Split(color, key int) (transport.Comm, error) {
	mine := &c.slots[c.rank]
	mine.color, mine.key = color, key
	if err := c.onRankZero(c.divide); err != nil || color < 0 {
		return nil, err
	}
	split := mine.split
	mine.split = nil
	return split, nil
}

func (g *group) divide() {
	colors := map[int][]int{}
	for rank := range g.slots {
		if color := g.slots[rank].color; color >= 0 {
			colors[color] = append(colors[color], rank)
		}
	}
	for _, ranks := range colors {
		slices.SortStableFunc(ranks, func(a, b int) int { return cmp.Compare(g.slots[a].key, g.slots[b].key) })
		members := make([]int, len(ranks))
		for i, rank := range ranks {
			members[i] = g.members[rank]
		}
		part := newGroup(g.world, members)
		for i, rank := range ranks {
			g.slots[rank].split = &part.ends[i]
		}
	}
}
