package phase

import (
	"cmp"
	"slices"

	"github.com/skein-hpc/skein"
)

// parcel is the bytes for, or from, one rank.
type parcel struct {
	rank int
	data []byte
}

// parcels keeps the buffers of earlier phases beyond its length, for reuse.
type parcels []parcel

func (p *parcels) add(rank int) *parcel {
	*p = slices.Grow(*p, 1)[:len(*p)+1]
	added := &(*p)[len(*p)-1]
	added.rank, added.data = rank, added.data[:0]
	return added
}

// outbox is what this rank sends in a phase.
type outbox struct {
	parcels   parcels
	byRank    map[int]int // places in parcels
	last      int         // the place that was written last
	unmatched []skein.Request
	matched   int // how many of those are not, any more
	barrier   skein.Request
	inBarrier bool
}

func (o *outbox) find(rank int) *parcel {
	if o.last >= len(o.parcels) || o.parcels[o.last].rank != rank {
		place, ok := o.byRank[rank]
		if !ok {
			return nil
		}
		o.last = place
	}
	return &o.parcels[o.last]
}

func (o *outbox) open(rank int) *parcel {
	if p := o.find(rank); p != nil {
		return p
	}
	o.byRank[rank] = len(o.parcels)
	return o.parcels.add(rank)
}

// send starts synchronous sends, whose completion tells that they have been
// matched. What this rank wrote to itself goes straight to its inbox.
func (o *outbox) send(c *skein.Comm, tag int, in *inbox) error {
	start := skein.Issend[byte]
	if c.Size() <= fewRanks {
		start = skein.Isend[byte]
		o.addressAll(c)
	}
	for i := range o.parcels {
		p := &o.parcels[i]
		if p.rank == c.Rank() {
			own := in.parcels.add(p.rank)
			own.data, p.data = p.data, own.data
			continue
		}
		r, err := start(c, p.data, p.rank, tag)
		if err != nil {
			return err
		}
		o.unmatched = append(o.unmatched, r)
	}
	return nil
}

// awaited is what the end of the phase waits for next: each send in turn, and
// then a barrier. Once that is over, every rank's sends have been matched.
func (o *outbox) awaited(c *skein.Comm) (r *skein.Request, err error) {
	if o.matched < len(o.unmatched) {
		return &o.unmatched[o.matched], nil
	}
	if !o.inBarrier {
		o.barrier, err = c.Ibarrier()
		o.inBarrier = err == nil
	}
	return &o.barrier, err
}

func (o *outbox) reset() {
	clear(o.byRank)
	*o = outbox{parcels: o.parcels[:0], byRank: o.byRank, unmatched: o.unmatched[:0]}
}

// inbox is what this rank has received in a phase and still holds.
type inbox struct {
	parcels  parcels
	shown    int
	heard    uint // a bit for each of a few ranks
	complete bool // no more will come
}

// accept adds the next message to the inbox, or finds that there is none.
func (x *Messenger) accept() error {
	p := x.in.parcels.add(skein.NoRank)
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
	x.in.parcels = x.in.parcels[:len(x.in.parcels)-1]
	return err
}

// advance makes the next message current, or ends the phase and reports false.
func (x *Messenger) advance() (bool, error) {
	in := &x.in
	x.current.parcel, x.current.read = parcel{rank: skein.NoRank}, 0
	if x.unordered && in.shown == len(in.parcels) {
		in.parcels, in.shown = in.parcels[:0], 0
	}
	for !in.complete && (!x.unordered || len(in.parcels) == 0) {
		if err := x.accept(); err != nil {
			return false, err
		}
	}
	if in.shown == len(in.parcels) {
		x.state, *in = idle, inbox{parcels: in.parcels[:0]}
		x.out.reset()
		return false, nil
	}
	if in.shown == 0 {
		slices.SortFunc(in.parcels, func(a, b parcel) int { return cmp.Compare(a.rank, b.rank) })
	}
	x.current.parcel = in.parcels[in.shown]
	in.shown++
	return true, nil
}
