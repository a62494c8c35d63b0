package phase

import (
	"cmp"
	"slices"

	"github.com/skein-hpc/skein"
)

// buffer is the bytes for, or from, one rank.
type buffer struct {
	rank  int
	data  []byte
	spans []span // in checking mode
}

// buffers is a list whose spare capacity keeps the memory of earlier phases, for reuse.
type buffers []buffer

func (p *buffers) add(rank int) *buffer {
	*p = slices.Grow(*p, 1)[:len(*p)+1]
	added := &(*p)[len(*p)-1]
	added.rank, added.data, added.spans = rank, added.data[:0], added.spans[:0]
	return added
}

// outbox is what this rank sends in a phase.
type outbox struct {
	buffers buffers
	byRank  map[int]int // each rank's index in buffers
	// recent holds buffers that have been written to, by their ranks' low bits. It is empty in checking mode, and
	// unless the phase is open for writing.
	recent    [recentRanks]*buffer
	refused   error // about the first write whose data was not taken
	sends     []skein.Request
	matched   int // how many of sends are known to have been matched
	barrier   skein.Request
	inBarrier bool
}

const recentRanks = 64

func (o *outbox) find(rank int) *buffer {
	if p := o.recent[uint(rank)%recentRanks]; p != nil && p.rank == rank {
		return p
	}
	if place, ok := o.byRank[rank]; ok {
		return &o.buffers[place]
	}
	return nil
}

func (o *outbox) open(rank int) *buffer {
	if p := o.find(rank); p != nil {
		return p
	}
	if len(o.buffers) == cap(o.buffers) { // The buffers are about to move.
		clear(o.recent[:])
	}
	o.byRank[rank] = len(o.buffers)
	return o.buffers.add(rank)
}

// compressed lets the synchronous sends compress. A phase receives every message that it probes for, so a send that a
// probe completes has been matched too.
var compressed = []skein.CallOption{skein.Compressed()}

// send starts the phase's messages. On more than fewRanks ranks the sends are synchronous, so that one completes
// only when it has been matched. What this rank wrote to itself goes straight to its inbox.
func (o *outbox) send(c *skein.Comm, tag int, in *inbox) error {
	start := skein.Issend[byte]
	if c.Size() <= fewRanks {
		start = skein.Isend[byte]
		o.addressAll(c)
	}
	for i := range o.buffers {
		p := &o.buffers[i]
		if p.rank == c.Rank() {
			own := in.buffers.add(p.rank)
			own.data, p.data = p.data, own.data
			continue
		}
		r, err := start(c, p.data, p.rank, tag, compressed...)
		if err != nil {
			return err
		}
		o.sends = append(o.sends, r)
	}
	return nil
}

// awaited returns the request that the end of the phase waits for next: each send in turn, and then a barrier. Once
// the barrier is over, every rank's sends have been matched.
func (o *outbox) awaited(c *skein.Comm) (r *skein.Request, err error) {
	if o.matched < len(o.sends) {
		return &o.sends[o.matched], nil
	}
	if !o.inBarrier {
		o.barrier, err = c.Ibarrier()
		o.inBarrier = err == nil
	}
	return &o.barrier, err
}

func (o *outbox) reset() {
	clear(o.byRank)
	*o = outbox{buffers: o.buffers[:0], byRank: o.byRank, sends: o.sends[:0]}
}

// inbox is what this rank has received in a phase and still holds.
type inbox struct {
	buffers   buffers
	delivered int
	heard     uint // on up to fewRanks ranks, a bit for each rank whose message has come
	complete  bool // no more messages will come
}

// accept adds the next message to the inbox, or finds that no more will come.
func (x *Messenger) accept() error {
	p := x.in.buffers.add(skein.NoRank)
	if x.private.Size() <= fewRanks {
		return x.acceptFromFew(p)
	}
	for !x.in.complete {
		awaited, err := x.out.awaited(x.private)
		if err != nil {
			return x.dropLast(err)
		}
		data, status, found, err := skein.RecvAppendUntil(x.private, p.data, skein.AnySource, x.tag, awaited)
		if found {
			p.rank, p.data = status.Source, data
			return nil
		}
		if err == nil {
			_, err = awaited.Wait()
		}
		if err != nil {
			return x.dropLast(err)
		}
		x.out.matched++
		x.in.complete = x.out.inBarrier
	}
	return x.dropLast(nil)
}

func (x *Messenger) dropLast(err error) error {
	x.in.buffers = x.in.buffers[:len(x.in.buffers)-1]
	return err
}

// advance makes the next message current, or ends the phase and reports false.
func (x *Messenger) advance() (bool, error) {
	in := &x.in
	x.current.buffer, x.current.read = buffer{rank: skein.NoRank}, 0
	if x.unordered && in.delivered == len(in.buffers) {
		in.buffers, in.delivered = in.buffers[:0], 0
	}
	for !in.complete && (!x.unordered || len(in.buffers) == 0) {
		if err := x.accept(); err != nil {
			return false, err
		}
	}
	if in.delivered == len(in.buffers) {
		x.state, *in = idle, inbox{buffers: in.buffers[:0]}
		x.out.reset()
		return false, nil
	}
	if in.delivered == 0 {
		slices.SortFunc(in.buffers, func(a, b buffer) int { return cmp.Compare(a.rank, b.rank) })
	}
	if x.checking {
		in.buffers[in.delivered].detachSpans()
	}
	x.current.buffer = in.buffers[in.delivered]
	in.delivered++
	return true, nil
}
