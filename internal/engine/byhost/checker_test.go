package byhost

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/transport/topology"
)

// A symbolic message holds the names of its blocks, and says which ranks' stamps have reached its sender.
type message struct {
	blocks []string
	heard  []bool
}

// machine runs one rank's plan on names.
type machine struct {
	*Plan
	next    int
	slots   []string
	heard   []bool
	waiting []Step
	latest  message
}

// checker runs all ranks' plans. A send never blocks, as in a real run, where only the end waits for sends.
type checker struct {
	*testing.T
	Spec
	hosts    *topology.Hosts
	machines []*machine
	queues   map[[2]int][]message
	crossing map[[2]int]int // messages, by the hosts at their ends
	entered  map[string]int // how often each block has entered each host
}

func check(t *testing.T, hosts *topology.Hosts, s Spec) *checker {
	t.Helper()
	c := &checker{T: t, Spec: s, hosts: hosts, queues: map[[2]int][]message{}, crossing: map[[2]int]int{}, entered: map[string]int{}}
	for rank := range hosts.Ranks() {
		m := &machine{Plan: New(hosts, rank, s), heard: make([]bool, hosts.Ranks())}
		m.slots, m.heard[rank] = make([]string, m.Slots), true
		for i := range m.Inputs {
			m.slots[i] = fmt.Sprint(rank, ":", i)
		}
		if s.Pattern.Rooted() && m.Room(64) > rootedRoom(s.Pattern, hosts.Ranks(), 64) {
			c.fail("rank %d needs more room than any root is given", rank)
		}
		c.machines = append(c.machines, m)
	}
	for moved := true; moved; {
		moved = false
		for rank, m := range c.machines {
			for ; m.next < len(m.Steps) && c.step(rank, m, m.Steps[m.next]); m.next++ {
				moved = true
			}
		}
	}
	for pair, queue := range c.queues {
		if len(queue) > 0 {
			c.fail("a message between ranks %v is not received", pair)
		}
	}
	for rank, m := range c.machines {
		c.checkEnd(rank, m)
	}
	return c
}

func (c *checker) fail(format string, args ...any) {
	c.Helper()
	c.Fatalf("%+v on hosts %v: %s", c.Spec, c.hosts.Of, fmt.Sprintf(format, args...))
}

// step reports false if the rank must wait.
func (c *checker) step(rank int, m *machine, s Step) bool {
	switch s.Action {
	case Receive:
		m.waiting = append(m.waiting, s)
	case Wait:
		for ; len(m.waiting) > 0; m.waiting = m.waiting[1:] {
			if !c.receive(rank, m, m.waiting[0]) {
				return false
			}
		}
	case Combine:
		m.slots[s.Second] = "(" + m.slots[s.First] + "+" + m.slots[s.Second] + ")"
	case Send:
		m.latest = message{heard: slices.Clone(m.heard)}
		for _, slot := range m.Lists[s.First:][:s.Count] {
			m.latest.blocks = append(m.latest.blocks, m.slots[slot])
		}
		fallthrough
	case Resend:
		pair := [2]int{rank, int(s.Peer)}
		c.queues[pair] = append(c.queues[pair], m.latest)
		if from, to := c.hosts.Of[rank], c.hosts.Of[s.Peer]; from != to {
			c.crossing[[2]int{from, to}]++
			for _, name := range m.latest.blocks {
				c.entered[fmt.Sprint(name, " in ", to)]++
			}
		}
	}
	return true
}

func (c *checker) receive(rank int, m *machine, s Step) bool {
	pair := [2]int{int(s.Peer), rank}
	if len(c.queues[pair]) == 0 {
		return false
	}
	got := c.queues[pair][0]
	c.queues[pair] = c.queues[pair][1:]
	if len(got.blocks) != int(s.Count) || slices.Contains(got.blocks, "") || int(s.Peer) == rank {
		c.fail("rank %d expects %d blocks from rank %d, and gets %q", rank, s.Count, s.Peer, got.blocks)
	}
	copy(m.slots[s.First:], got.blocks)
	for other, heard := range got.heard {
		m.heard[other] = m.heard[other] || heard
	}
	return true
}

func (c *checker) checkEnd(rank int, m *machine) {
	if m.next < len(m.Steps) || len(m.waiting) > 0 {
		c.fail("rank %d waits for ever, at step %d", rank, m.next)
	}
	fromRoot := c.Pattern == Bcast || c.Pattern == Scatter
	if fromRoot && !m.heard[c.Root] || !fromRoot && (c.Pattern != Gather || c.Varying) && slices.Contains(m.heard, false) {
		c.fail("rank %d would miss a veto: it hears from %v", rank, m.heard)
	}
	var got []string
	for _, slot := range m.Out {
		got = append(got, m.slots[slot])
	}
	want := c.wanted(rank)
	if c.Pattern == Allreduce && !c.Ordered {
		got, want = termsIn(got[0]), termsIn(want[0])
	}
	if !slices.Equal(got, want) {
		c.fail("rank %d ends with %q, and not %q", rank, got, want)
	}
}

func termsIn(sum string) []string {
	return slices.Sorted(strings.FieldsFuncSeq(sum, func(r rune) bool { return strings.ContainsRune("(+)", r) }))
}

func (c *checker) wanted(rank int) (names []string) {
	fromAll := func(part int) (names []string) {
		for from := range c.machines {
			names = append(names, fmt.Sprint(from, ":", part))
		}
		return names
	}
	switch isRoot := rank == c.Root; {
	case c.Pattern == Allreduce:
		return []string{doubling(fromAll(0), func(a, b string) string { return "(" + a + "+" + b + ")" })}
	case c.Pattern == Alltoall:
		return fromAll(rank)
	case c.Pattern == Allgather, c.Pattern == Gather && isRoot:
		return fromAll(0)
	case c.Pattern == Bcast && !isRoot:
		return []string{fmt.Sprint(c.Root, ":0")}
	case c.Pattern == Scatter:
		return []string{fmt.Sprint(c.Root, ":", rank)}
	}
	return nil
}

// doubling adds as recursive doubling does: the first terms in pairs until a power of two is left, and then all in pairs.
func doubling[T any](terms []T, add func(a, b T) T) T {
	terms = slices.Clone(terms)
	for i := 0; len(terms) > 1; i++ {
		if terms = slices.Replace(terms, i, i+2, add(terms[i], terms[i+1])); len(terms)&(len(terms)-1) == 0 {
			i = -1
		}
	}
	return terms[0]
}

func layouts() (all []*topology.Hosts) {
	for _, even := range [][2]int{{2, 2}, {2, 8}, {3, 3}, {5, 4}, {2, 70}, {37, 2}} {
		all = append(all, topology.Even(even[0], even[1]))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 60 {
		labels, hosts := make([]int, 3+random.IntN(24)), 2+random.IntN(6)
		for rank := range labels {
			labels[rank] = [...]int{rank % hosts, random.IntN(hosts), rank / hosts}[i%3]
		}
		all = append(all, topology.New(labels))
	}
	return all
}

func TestPlansAreRight(t *testing.T) {
	for i, hosts := range layouts() {
		for p := range Patterns {
			for _, flag := range []bool{false, true} {
				s := Spec{Pattern: p, Root: (7*i + 1) % hosts.Ranks(), Lanes: 1, Varying: flag, Ordered: flag}
				if flag {
					s.Lanes = 2 + i%8
				}
				check(t, hosts, s).checkEconomy()
			}
		}
	}
}

// checkEconomy checks that few messages cross between hosts, and that no block enters a host twice.
func (c *checker) checkEconomy() {
	for pair, messages := range c.crossing {
		if messages > c.Lanes {
			c.fail("%d messages go between hosts %v", messages, pair)
		}
	}
	for name, times := range c.entered {
		if times > 1 {
			c.fail("block %s enters that host %d times", name, times)
		}
	}
}

func TestPlansAreLinear(t *testing.T) {
	for _, hosts := range []*topology.Hosts{topology.Even(2, 192), topology.Even(256, 64)} {
		for p := range Patterns {
			for _, rank := range []int{0, hosts.Ranks() - 1} {
				plan := New(hosts, rank, SpecFor(hosts, Class{Pattern: p, Unit: LeastUnit, Ordered: true}))
				if size := len(plan.Steps) + len(plan.Lists) + plan.Slots; size > 40*hosts.Ranks() {
					t.Errorf("the %v of rank %d of %d has size %d", p, rank, hosts.Ranks(), size)
				}
			}
		}
	}
}
