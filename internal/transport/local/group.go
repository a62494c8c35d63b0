package local

import (
	"cmp"
	"slices"
	"sync"

	"github.com/skein-hpc/skein/internal/transport"
)

// group is what the ranks of one communicator share.
type group struct {
	world   *world
	members []int // each rank's number in the world
	hosts   []int
	ends    []Comm
	posts   []post

	_      [64]byte
	mu     sync.Mutex
	rounds []round // the meetings that some rank has entered and some has not
	held   int     // meetings that all have entered
}

// post is where a rank leaves an argument of a collective, and finds its result.
type post struct {
	color, key int
	split      *Comm
	window     []byte
	windows    [][]byte
}

// round is one meeting.
type round struct {
	arrived   int
	waiting   *request
	first     int
	signature transport.Signature // the first rank's
	mismatch  *transport.MismatchError
	fault     *transport.RankError
}

func newGroup(w *world, members []int) *group {
	n := len(members)
	g := &group{world: w, members: members, hosts: make([]int, n), ends: make([]Comm, n), posts: make([]post, n)}
	for rank, member := range members {
		g.hosts[rank] = w.links.host(member)
		end := &g.ends[rank]
		end.group, end.process, end.rank = g, &w.ranks[member], rank
	}
	transport.NumberHosts(g.hosts)
	return g
}

// Ibarrier implements [transport.Comm].
func (c *Comm) Ibarrier() (transport.Request, error) { return c.Meet(transport.Signature{}, nil) }

func (c *Comm) barrier() error {
	_, err := wait(c.Ibarrier())
	return err
}

// Meet implements [transport.Meeter].
func (c *Comm) Meet(s transport.Signature, fault error) (transport.Request, error) {
	if err := c.world.err(); err != nil {
		return nil, err
	}
	r := c.newRequest(meeting, nil, 0, 0)
	c.mu.Lock()
	r.tag = c.met
	c.met++
	if r.tag-c.held == len(c.rounds) {
		c.rounds = append(c.rounds, round{first: c.rank, signature: s})
	}
	this := &c.rounds[r.tag-c.held]
	this.enter(r, s, fault)
	if this.arrived < len(c.ends) {
		c.mu.Unlock()
		return r, nil
	}
	waiting, verdict := this.waiting, this.verdict()
	c.rounds = slices.Delete(c.rounds, 0, 1)
	c.held++
	c.mu.Unlock()

	for waiting != nil {
		next := waiting.next
		waiting.err = verdict
		waiting.match()
		waiting = next
	}
	return r, nil
}

func (m *round) enter(r *request, s transport.Signature, fault error) {
	rank := r.owner.rank
	m.arrived++
	r.next, m.waiting = m.waiting, r
	if fault != nil && (m.fault == nil || rank < m.fault.Rank) {
		m.fault = &transport.RankError{Rank: rank, Err: fault}
	}
	if s != m.signature && m.mismatch == nil {
		m.mismatch = &transport.MismatchError{Ranks: [2]int{m.first, rank}, Signatures: [2]transport.Signature{m.signature, s}}
	}
}

func (m *round) verdict() error {
	switch {
	case m.fault != nil:
		return m.fault
	case m.mismatch != nil:
		return m.mismatch
	}
	return nil
}

// absent lists the ranks that have not entered a meeting.
func (g *group) absent(meeting int) []int {
	g.mu.Lock()
	defer g.mu.Unlock()
	var ranks []int
	for rank := range g.ends {
		if g.ends[rank].met <= meeting {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

// lead runs work on rank 0 once all ranks have written their posts, and returns
// once all can read what it wrote.
func (c *Comm) lead(work func()) error {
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
	mine := &c.posts[c.rank]
	mine.color, mine.key = color, key
	if err := c.lead(c.divide); err != nil || color < 0 {
		return nil, err
	}
	split := mine.split
	mine.split = nil
	return split, nil
}

func (g *group) divide() {
	colors := map[int][]int{}
	for rank := range g.posts {
		if color := g.posts[rank].color; color >= 0 {
			colors[color] = append(colors[color], rank)
		}
	}
	for _, ranks := range colors {
		slices.SortStableFunc(ranks, func(a, b int) int { return cmp.Compare(g.posts[a].key, g.posts[b].key) })
		members := make([]int, len(ranks))
		for i, rank := range ranks {
			members[i] = g.members[rank]
		}
		part := newGroup(g.world, members)
		for i, rank := range ranks {
			g.posts[rank].split = &part.ends[i]
		}
	}
}
