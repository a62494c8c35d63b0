package plan

import "math/bits"

// bcast passes the root's encoding down a tree. Under a bound the root's buffer is rounded too.
func (p *Plan) bcast() {
	p.piece, p.Rounds = p.cut(p.In[0], PieceBytes(p.In[0]))
	p.build = builder.bcastRound
}

func (b builder) bcastRound(i int) {
	total, out := b.In[0], b.output(0).piece(b.piece, i)
	hosts, local := b.trees()
	if b.Rank == b.Root {
		in := b.input(0).piece(b.piece, i)
		b.noteInput(in)
		m := b.encodeForAll(in, total)
		b.relay(m, hosts, local)
		b.keep(out, in, m)
		return
	}
	parent := b.inHost(local.parent())
	if local.own == 0 {
		parent = b.top(hosts.parent())
	}
	m := b.receive(parent, out.Length, total)
	b.relay(m, hosts, local)
	b.decode(out, m)
}

// tree is a complete tree, whose nodes are numbered level by level.
type tree struct{ size, fanout, own int }

func (t tree) parent() int { return max(t.own-1, 0) / t.fanout }

func (t tree) children() (from, to int) { return t.own*t.fanout + 1, min((t.own+1)*t.fanout+1, t.size) }

// trees gives the tree of the hosts, and that of this host's ranks. The first is a chain, in which each link carries
// the data once. It is binary if filling the chain would take longer than sending all the data twice.
func (b builder) trees() (hosts, local tree) {
	n, ranks := b.Hosts.Count(), len(b.local())
	hosts = tree{n, 1, (b.host() - b.Hosts.Of[b.Root] + n) % n}
	if b.Direct {
		hosts.fanout = n
	} else if n > b.Rounds+2*bits.Len(uint(n)) {
		hosts.fanout = 2
	}
	return hosts, tree{ranks, 2, (b.place(b.Rank) - b.firstPlace() + ranks) % ranks}
}

// top is the rank that receives and forwards for a node of the tree of hosts.
func (b builder) top(node int) int {
	if node == 0 {
		return b.Root
	}
	return b.leader((b.Hosts.Of[b.Root]+node)%b.Hosts.Count(), 0)
}

func (b builder) firstPlace() int {
	if b.host() == b.Hosts.Of[b.Root] {
		return b.place(b.Root)
	}
	return 0
}

func (b builder) inHost(node int) int { return b.leader(b.host(), b.firstPlace()+node) }

func (b builder) relay(m Slot, hosts, local tree) {
	for node, end := hosts.children(); node < end && local.own == 0; node++ {
		b.send(m, b.top(node))
	}
	for node, end := local.children(); node < end; node++ {
		b.send(m, b.inHost(node))
	}
}
