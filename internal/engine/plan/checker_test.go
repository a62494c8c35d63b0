package plan

import (
	"cmp"
	"fmt"
	"slices"
)

// The checker runs the plans of all ranks on symbols, in the least forgiving way: one
// round at a time, and no round ends before its messages have been received. A wider
// window or a buffer only lets steps run sooner. It proves that
//
//   - sends and receives pair up, in length too, and nothing waits in a circle;
//   - a slot is written before it is read, and is not named after its last step;
//   - no round touches output that another has, or input that has been overwritten;
//   - rounds that could be confused by their tags are a window apart;
//   - every result holds each of its terms once, and the shares of the bound add up;
//   - a private message is read once, by its peer;
//   - ranks that get the same result get the same bits.

// A run is bytes that have the same history.
type run struct {
	from, to            int
	terms               uint64 // the sum of a key for each input in it, and of how far that has moved
	count               int    // of those inputs
	absolute, pointwise float64
	bits                uint64 // a hash of all roundings and additions; in a joined run, summed over its bytes
	joined              bool
}

// values is runs in order.
type values []run

func mix(a, b uint64) uint64 {
	x := (a*0x9e3779b97f4a7c15 ^ b) * 0xbf58476d1ce4e5b9
	return (x ^ x>>29) * 0x94d049bb133111eb
}

func key(rank, part int) uint64 { return mix(uint64(rank)+1, uint64(part)+1) }

func (r run) digest() uint64 {
	if r.joined {
		return r.bits
	}
	return r.bits * uint64(r.to-r.from)
}

func (r run) moved(by int) run {
	r.from, r.to, r.terms = r.from+by, r.to+by, r.terms-uint64(by*r.count)
	return r
}

func (v values) find(offset int) int {
	i, _ := slices.BinarySearchFunc(v, offset+1, func(r run, end int) int { return cmp.Compare(r.to, end) })
	return i
}

// read gives a stretch, with offsets from its start.
func (v values) read(offset, length int) (got values) {
	at, end := offset, offset+length
	for i := v.find(offset); at < end; i++ {
		demand(i < len(v) && v[i].from <= at, "byte %d is read before it is written", at)
		r := v[i]
		demand(!r.joined || r.from == at && r.to <= end, "a joined message is cut")
		r.from, r.to = at, min(r.to, end)
		got, at = append(got, r.moved(-offset)), r.to
	}
	return got
}

func (v values) write(offset int, w values) values {
	end := offset + w[len(w)-1].to
	i, j := v.find(offset), v.find(end)
	var runs values
	if i < len(v) && v[i].from < offset {
		runs = append(runs, v[i])
		runs[0].to = offset
	}
	for _, r := range w {
		runs = append(runs, r.moved(offset))
	}
	if j < len(v) {
		v[j].from = max(v[j].from, end)
	}
	return slices.Replace(v, i, j, runs...)
}

func (v values) rounded(s Share, encoding uint64) values {
	v = slices.Clone(v)
	for i := range v {
		v[i].absolute, v[i].pointwise, v[i].bits = v[i].absolute+s.Absolute, v[i].pointwise+s.Pointwise, mix(v[i].bits, encoding)
	}
	return v
}

func add(a, b values) (sum values) {
	for _, x := range a {
		for _, y := range b.read(x.from, x.to-x.from) {
			y = y.moved(x.from)
			sum = append(sum, run{
				y.from, y.to, x.terms + y.terms, x.count + y.count,
				x.absolute + y.absolute, max(x.pointwise, y.pointwise), mix(x.bits, y.bits), false,
			})
		}
	}
	return sum
}

// join keeps one run, so that the memory of a proof stays linear in the ranks.
func join(a, b values) values {
	if len(a) == 0 {
		return b
	}
	x := a[0]
	demand(len(a) == 1 && len(b) == 1 && x.to%Granule == 0, "a message is joined after %d bytes", x.to)
	y := b[0].moved(x.to)
	demand(x.terms == y.terms, "messages are joined out of order")
	return values{{0, y.to, x.terms, x.count, max(x.absolute, y.absolute), max(x.pointwise, y.pointwise), x.digest() + y.digest(), true}}
}

func demand(ok bool, format string, args ...int) {
	if !ok {
		list := make([]any, len(args))
		for i, arg := range args {
			list[i] = arg
		}
		panic(fmt.Sprintf(format, list...))
	}
}

type content struct {
	values
	share    Share
	encoding uint64
	total    int
	sender   *machine
	reader   *int // of a private message; it is -1 once that has been read
}

func (c *content) checkPrivacy(rank int, s *Step, other content) {
	demand(s.Op != Join || other.reader == nil, "a private message is joined")
	if c.reader != nil && (s.Op == Decode || s.Op == Add) {
		demand(*c.reader == rank, "a private message is read twice, or by another rank")
		*c.reader = -1
	}
}

type mailbox struct{ from, to, tag int }

// machine is one rank.
type machine struct {
	Plan
	round            Round
	next, step, seen int // seen counts the rounds that were not empty
	slots            []content
	outputs, earlier []values // earlier is what past rounds wrote
	written          []Region
	unreceived       int
	received         bool
	lastUse          map[[2]int]int // by peer and tag
	work             int            // bytes that it encoded and decoded
	peers            map[int]bool   // other hosts
}

type proof struct {
	ranks     []machine
	mail      map[mailbox][]content
	ready     []*machine
	encodings uint64
	readers   []*int
	inPlace   bool
	origins   [][]uint64               // in Neighbors, the key of the input that each rank's outputs should hold
	tamper    func(rank int, r *Round) // to test the checker
}

func (p *proof) prove(specs []Spec) (err error) {
	var m *machine
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("rank %d, round %d, step %d: %v", m.Rank, m.next-1, m.step, problem)
		}
	}()
	p.ranks, p.mail = make([]machine, len(specs)), map[mailbox][]content{}
	for rank, s := range specs {
		p.ranks[rank] = machine{
			Plan: New(s), outputs: make([]values, len(s.Out)), earlier: make([]values, len(s.Out)),
			lastUse: map[[2]int]int{}, peers: map[int]bool{},
		}
		p.ready = append(p.ready, &p.ranks[rank])
	}
	for len(p.ready) > 0 {
		m, p.ready = p.ready[0], p.ready[1:]
		p.advance(m)
	}
	for rank := range p.ranks {
		m = &p.ranks[rank]
		demand(m.step == len(m.round.Steps), "it waits for ever to receive")
		demand(m.unreceived == 0, "%d messages are never received", m.unreceived)
	}
	for _, reader := range p.readers {
		demand(*reader < 0, "rank %d never reads a private message", *reader)
	}
	for rank := range p.ranks {
		m = &p.ranks[rank]
		p.checkResults(m)
	}
	return nil
}

func (p *proof) advance(m *machine) {
	for {
		for ; m.step < len(m.round.Steps); m.step++ {
			if !p.do(m, &m.round.Steps[m.step]) {
				return
			}
		}
		if m.unreceived > 0 || m.next == m.Rounds {
			return
		}
		for _, r := range m.written {
			m.earlier[r.Part] = m.earlier[r.Part].write(r.Offset, values{{to: r.Length}})
		}
		m.Build(&m.round, m.next)
		if p.tamper != nil {
			p.tamper(m.Rank, &m.round)
		}
		m.next, m.step, m.written, m.received = m.next+1, 0, nil, false
		m.slots = make([]content, len(m.round.Slots))
		m.seen += min(len(m.round.Steps), 1)
		for _, r := range m.round.RangeInputs {
			demand(r.Space == Input, "a range is taken from what is not an input")
			p.read(m, r)
		}
	}
}

func (v values) touches(r Region) bool {
	i := v.find(r.Offset)
	return i < len(v) && v[i].from < r.Offset+r.Length
}

// alias is the part of the output that is the same memory as a part of the input.
func (m *machine) alias(part int) (int, bool) {
	switch m.Pattern {
	case ReduceScatter:
		return 0, part == m.Rank
	case Allgather, Gather:
		return m.Rank, len(m.Out) > 0
	case Scatter:
		return 0, part == m.Root
	case Neighbors:
		return 0, false
	default:
		return part, len(m.Out) > 0
	}
}

func (p *proof) read(m *machine, r Region) values {
	switch r.Space {
	case Input:
		demand(r.Offset+r.Length <= m.In[r.Part], "it reads past the input")
		if part, ok := m.alias(r.Part); ok && p.inPlace {
			demand(!m.outputs[part].touches(r), "input is read after it has been overwritten")
		}
		return values{{to: r.Length, terms: key(m.Rank, r.Part) + uint64(r.Offset), count: 1, bits: key(m.Rank, r.Part)}}
	case Output:
		demand(!m.earlier[r.Part].touches(r), "it reads another round's output")
		return m.outputs[r.Part].read(r.Offset, r.Length)
	default:
		return m.slots[r.slot()].read(r.Offset, r.Length)
	}
}

func (m *machine) write(r Region, v values) {
	demand(v[len(v)-1].to == r.Length, "%d bytes go into %d", v[len(v)-1].to, r.Length)
	if r.Space == Scratch {
		demand(r.Offset+r.Length <= m.round.Slots[r.Part].Bytes, "it writes past a scratch buffer")
		m.slots[r.Part].values = m.slots[r.Part].write(r.Offset, v)
		return
	}
	demand(r.Space == Output && r.Offset+r.Length <= m.Out[r.Part], "it writes outside the output")
	demand(!m.earlier[r.Part].touches(r), "it writes another round's output")
	m.outputs[r.Part], m.written = m.outputs[r.Part].write(r.Offset, v), append(m.written, r)
}

// do reports false if the step must wait.
func (p *proof) do(m *machine, s *Step) bool {
	for _, slot := range s.Uses() {
		demand(slot == 0 || m.step <= m.round.Slots[slot].Last, "slot %d is used after it is free", int(slot))
	}
	message, other := &m.slots[s.Message], m.slots[s.Other]
	if s.Op == Send || s.Op == Decode || s.Op == Add {
		demand(message.values != nil && message.values[len(message.values)-1].to == m.round.Slots[s.Message].Bytes, "a message is not whole")
	}
	message.checkPrivacy(m.Rank, s, other)
	var from values
	if s.From.Length > 0 {
		if from = p.read(m, s.From); s.Other != 0 {
			from = from.rounded(other.share, other.encoding)
		}
	}
	switch s.Op {
	case Wrap:
		*message = content{values: from, total: s.Total}
	case Encode:
		p.encodings++
		*message = content{values: from.rounded(s.Share, p.encodings), share: s.Share, encoding: p.encodings, total: s.Total}
		if s.Private {
			message.reader = new(s.Peer)
			p.readers = append(p.readers, message.reader)
		}
	case Join:
		*message = content{values: join(message.values, other.values), encoding: other.encoding, total: s.Total}
	case Send:
		demand(!m.Direct || !m.received, "a direct plan sends after it has received")
		m.meet(s.Peer)
		box := mailbox{m.Rank, s.Peer, m.round.Tag}
		message.sender, m.unreceived = m, m.unreceived+1
		p.mail[box], p.ready = append(p.mail[box], *message), append(p.ready, &p.ranks[s.Peer])
	case Receive:
		return p.receive(m, s)
	case Decode:
		m.write(s.Into, message.values)
	case Add:
		if s.Last {
			m.write(s.Into, add(message.values, from))
		} else {
			m.write(s.Into, add(from, message.values))
		}
	case Copy:
		m.write(s.Into, from)
	}
	if message.encoding != 0 && (s.Op == Encode || s.Op == Decode || s.Op == Add) {
		m.work += m.round.Slots[s.Message].Bytes
	}
	return true
}

func (p *proof) receive(m *machine, s *Step) bool {
	box := mailbox{s.Peer, m.Rank, m.round.Tag}
	queue := p.mail[box]
	if len(queue) == 0 {
		return false
	}
	got := queue[0]
	if p.mail[box] = queue[1:]; len(queue) == 1 {
		delete(p.mail, box)
	}
	m.meet(s.Peer)
	length, room := got.values[len(got.values)-1].to, m.round.Slots[s.Message].Bytes
	demand(length == room && got.total == s.Total, "%d of %d bytes come where %d of %d are expected", length, got.total, room, s.Total)
	m.slots[s.Message], m.received = got, true
	if got.sender.unreceived--; got.sender.unreceived == 0 {
		p.ready = append(p.ready, got.sender)
	}
	return true
}

func (m *machine) meet(peer int) {
	demand(peer != m.Rank && m.round.Tag >= 0 && m.round.Tag < Tags, "it meets rank %d under tag %d", peer, m.round.Tag)
	use := [2]int{peer, m.round.Tag}
	last, used := m.lastUse[use]
	demand(!used || last == m.seen || m.seen-last >= m.Window, "rounds that share a window share a tag with rank %d", peer)
	if m.lastUse[use] = m.seen; m.Hosts.Of[peer] != m.host() {
		m.peers[m.Hosts.Of[peer]] = true
	}
}

// wanted gives the terms of a part of a rank's output.
func (p *proof) wanted(m *machine, part int) (terms uint64, count int) {
	switch m.Pattern {
	case Neighbors:
		return p.origins[m.Rank][part], 1
	case Bcast:
		return key(m.Root, 0), 1
	case Allgather, Gather:
		return key(part, 0), 1
	case Alltoall:
		return key(part, m.Rank), 1
	case Scatter:
		return key(m.Root, m.Rank), 1
	case ReduceScatter:
		part = m.Rank
	default:
	}
	for rank := range m.Hosts.Ranks() {
		terms += key(rank, part)
	}
	return terms, m.Hosts.Ranks()
}

func (p *proof) checkResults(m *machine) {
	const slack = 1 + 1e-12 // the executor's margin for rounding is far wider
	for part, bytes := range m.Out {
		terms, count := p.wanted(m, part)
		var digest, first uint64
		for _, r := range m.outputs[part].read(0, bytes) {
			demand(r.terms == terms && r.count == count, "bytes %d to %d of part %d hold the wrong terms", r.from, r.to, part)
			demand(r.absolute <= slack && r.pointwise <= slack, "bytes %d to %d of part %d exceed the bound", r.from, r.to, part)
			digest += r.digest()
		}
		if m.Pattern == Allreduce || m.Pattern == Bcast || m.Pattern == Allgather {
			for _, r := range p.ranks[0].outputs[part] {
				first += r.digest()
			}
			demand(digest == first, "the bits of part %d differ from rank 0's", part)
		}
	}
}
