package local

import (
	"slices"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

// round is the state of one barrier that not all ranks have entered.
type round struct {
	arrived   int
	waiting   *request
	first     int
	signature transport.Signature // that of the first rank to enter
	mismatch  *transport.MismatchError
	fault     *transport.RankError
}

// Ibarrier implements [transport.Comm].
func (c *Comm) Ibarrier() (transport.Request, error) {
	return c.CheckedBarrier(transport.Signature{}, nil)
}

func (c *Comm) barrier() error {
	_, err := wait(c.Ibarrier())
	return err
}

// CheckedBarrier implements [transport.BarrierChecker].
func (c *Comm) CheckedBarrier(s transport.Signature, fault error) (transport.Request, error) {
	if err := c.world.err(); err != nil {
		return nil, err
	}
	r := c.newRequest(inBarrier, nil, c.rank, 0)
	c.enterBarrier(r, s, fault, nil)
	return r, nil
}

// CheckedAllreduce implements [transport.BarrierChecker].
func (c *Comm) CheckedAllreduce(s transport.Signature, dst, src []byte, op transport.Combiner) error {
	if err := c.world.err(); err != nil {
		return err
	}
	r := c.newRequest(inBarrier, nil, c.rank, 0)
	copy(memory.Bytes(r.operand[:]), src)
	r.buf = memory.Bytes(r.operand[:])[:len(src)]
	c.enterBarrier(r, s, nil, op)
	if err := r.await(); err != nil {
		return err
	}
	if r.err == nil {
		copy(dst, r.buf)
	}
	_, err := r.finish()
	return err
}

// enterBarrier enters this rank's next barrier. The last rank to enter
// completes all ranks' requests.
func (c *Comm) enterBarrier(r *request, s transport.Signature, fault error, op transport.Combiner) {
	c.mu.Lock()
	r.tag = c.entered
	c.entered++
	if r.tag-c.completed == len(c.rounds) {
		c.rounds = append(c.rounds, round{first: c.rank, signature: s})
	}
	this := &c.rounds[r.tag-c.completed]
	this.enter(r, s, fault)
	if this.arrived < len(c.ends) {
		c.mu.Unlock()
		return
	}
	waiting, verdict := this.waiting, this.verdict()
	c.rounds = slices.Delete(c.rounds, 0, 1)
	c.completed++
	c.mu.Unlock()

	if op != nil && verdict == nil {
		c.combine(waiting, op)
	}
	for waiting != nil {
		next := waiting.next
		waiting.err = verdict
		waiting.match()
		waiting = next
	}
}

// combine reduces the operands of all ranks' requests, which are linked in
// list, pairwise in rank order. It gives each request the result.
func (g *group) combine(list *request, op transport.Combiner) {
	all := g.byRank
	for r := list; r != nil; r = r.next {
		all[r.peer] = r
	}
	for step := 1; step < len(all); step *= 2 {
		for i := 0; i+step < len(all); i += 2 * step {
			op.Combine(all[i].buf, all[i].buf, all[i+step].buf, false)
		}
	}
	for _, r := range all[1:] {
		copy(r.buf, all[0].buf)
	}
}

func (m *round) enter(r *request, s transport.Signature, fault error) {
	rank := r.peer
	m.arrived++
	r.next, m.waiting = m.waiting, r
	if fault != nil && (m.fault == nil || rank < m.fault.Rank) {
		m.fault = &transport.RankError{Rank: rank, Err: fault, Culprit: &r.owner.members[rank]}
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

// absent lists the ranks that have not entered the barrier with the given
// number.
func (g *group) absent(barrier int) []int {
	g.mu.Lock()
	defer g.mu.Unlock()
	var ranks []int
	for rank := range g.ends {
		if g.ends[rank].entered <= barrier {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}
