package history

// A key finds an entry in an index. What its number is depends on the index.
type key struct {
	peer   *peer
	number uint64
}

// An index is a hash table whose chains run through the entries. A running program has mostly evicted history from the
// processor's cache, so time goes by the cache lines that are touched. A look-up here touches one slot and the entry
// itself, and a peer's consecutive ids have neighbouring slots.
type index struct {
	slots []*entry // a power of two, and at least twice count
	count int
	which int // of an entry's chains
}

// The indexes of a store.
const (
	byName = iota
	byContent
	byBucket
	indexes
)

// A chain is an entry's place in one index.
type chain struct {
	number uint64
	next   *entry
}

func (x *index) slot(k key) **entry {
	return &x.slots[(k.number+k.number>>32+uint64(k.peer.rank)*0x9e3779b1)&uint64(len(x.slots)-1)]
}

// link is what points to the entry with a key, or the nil at the end of its chain.
func (x *index) link(k key) **entry {
	link := x.slot(k)
	for e := *link; e != nil && (e.chains[x.which].number != k.number || e.peer != k.peer); e = *link {
		link = &e.chains[x.which].next
	}
	return link
}

func (x *index) find(k key) *entry {
	if x.count == 0 {
		return nil
	}
	return *x.link(k)
}

// put enters an entry under a number, in the place of any entry of the same peer that has it.
func (x *index) put(number uint64, e *entry) {
	if 2*x.count >= len(x.slots) {
		x.grow()
	}
	link, added := x.link(key{e.peer, number}), chain{number: number}
	if old := *link; old != nil {
		added.next = old.chains[x.which].next
	} else {
		x.count++
	}
	e.chains[x.which], *link = added, e
}

// remove takes an entry out, if it is in.
func (x *index) remove(e *entry) {
	if x.count == 0 {
		return
	}
	if link := x.link(key{e.peer, e.chains[x.which].number}); *link == e {
		*link, x.count = e.chains[x.which].next, x.count-1
	}
}

func (x *index) grow() {
	old := x.slots
	x.slots = make([]*entry, max(2*len(old), 16))
	for _, e := range old {
		for e != nil {
			c := &e.chains[x.which]
			next, slot := c.next, x.slot(key{e.peer, c.number})
			c.next, *slot, e = *slot, e, next
		}
	}
}
