package plan

// reduceScatter gives each rank the sum of its own part. A rank's lane is its index on its host. On every other host,
// the leader of that lane sends the rank that host's term.
func (p *Plan) reduceScatter() {
	p.cutParts(p.In, p.Hosts.Ranks())
	p.build = builder.reduceScatterRound
}

func (b builder) reduceScatterRound(i int) {
	hosts, host := b.Hosts.Count(), b.host()
	b.eachOwner(1, func(owner, lane int) {
		in := b.input(owner).piece(b.piece, i)
		b.noteInput(in)
		if leader := b.leader(host, lane); leader != b.Rank {
			b.send(b.wrap(in, b.In[owner]), leader)
		}
	})
	var own Region
	b.eachOwner(1, func(owner, lane int) {
		if b.leader(host, lane) != b.Rank {
			return
		}
		if term := b.combine(b.input(owner).piece(b.piece, i), b.In[owner]); owner == b.Rank {
			own = term
		} else {
			b.sendEncoded(term, b.In[owner], Share{1 / float64(hosts-1), 1}, owner)
		}
	})
	sum, lane := b.output(0).piece(b.piece, i), b.place(b.Rank)
	for shift := 1; shift < hosts; shift++ {
		own = b.addFrom(sum, own, b.leader(b.hostAt(-shift), lane), b.Out[0])
	}
}

// eachOwner visits every rank, with its lane. It goes round the hosts in the given direction and ends with this one,
// so that all links are busy at once.
func (b builder) eachOwner(direction int, visit func(owner, lane int)) {
	for shift := 1; shift <= b.Hosts.Count(); shift++ {
		for lane, owner := range b.Hosts.Members[b.hostAt(direction*shift)] {
			visit(owner, lane)
		}
	}
}

// allgather sends each part once to each other host, where the leader of its lane passes the message on. All ranks
// decode the same bytes.
func (p *Plan) allgather() {
	p.cutParts(p.Out, p.Hosts.Count())
	p.build = builder.allgatherRound
}

func (b builder) allgatherRound(i int) {
	in, host := b.input(0).piece(b.piece, i), b.host()
	b.noteInput(in)
	own := b.encodeForAll(in, b.In[0])
	for shift := 1; shift < b.Hosts.Count(); shift++ {
		b.send(own, b.leader(b.hostAt(shift), b.place(b.Rank)))
	}
	b.sendLocally(own)
	b.keep(b.output(b.Rank).piece(b.piece, i), in, own)

	for shift := range b.Hosts.Count() {
		owners := b.Hosts.Members[b.hostAt(-shift)]
		for lane, owner := range owners {
			if shift > 0 && b.leader(host, lane) == b.Rank {
				out := b.output(owner).piece(b.piece, i)
				m := b.receive(owner, out.Length, b.Out[owner])
				b.sendLocally(m)
				b.decode(out, m)
			}
		}
		for lane, owner := range owners {
			if leader := b.leader(host, lane); leader != b.Rank {
				b.fetch(b.output(owner).piece(b.piece, i), leader, b.Out[owner])
			}
		}
	}
}
