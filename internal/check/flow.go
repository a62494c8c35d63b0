package check

import (
	"fmt"

	"github.com/skein-hpc/skein/internal/memory"
)

// typeMessage follows each of the program's messages, and tells the receiver its type.
type typeMessage struct {
	comm, tag uint64
	id        TypeID
}

// flowKey names a flow: the messages with one communicator, source, destination and tag, which
// arrive in the order sent. The ranks are numbered as in the whole job.
type flowKey struct {
	comm          uint64
	from, to, tag int
}

// flow is the sender's or the receiver's record of a flow.
type flow struct {
	balance int      // messages sent, less those received
	last    TypeID   // of the last message sent
	early   []TypeID // from type messages that arrived before their receives finished

	// Receives that overlap may finish in any order, so their types are compared as a set.
	surplus map[TypeID]int // for each type, messages sent as it, less those received as it
	asBytes int            // messages received as bytes, which match any type
}

// flow finds or makes a flow's record. The caller holds r.mu.
func (r *Rank) flow(key flowKey) *flow {
	f := r.flows[key]
	if f == nil {
		f = new(flow)
		r.flows[key] = f
	}
	return f
}

// nextType returns the type of a flow's next message, which must have been sent. The caller holds r.mu.
func (r *Rank) nextType(key flowKey) (TypeID, error) {
	f := r.flow(key)
	for len(f.early) == 0 {
		if key.from == key.to {
			r.sentToSelf.Wait()
			continue
		}
		if _, err := r.private.Recv(memory.Bytes(r.incoming[:]), key.from, typeTag); err != nil {
			return TypeID{}, err
		}
		m := r.incoming[0]
		other := r.flow(flowKey{m.comm, key.from, key.to, int(m.tag)})
		other.early = append(other.early, m.id)
	}
	next := f.early[0]
	if len(f.early) == 1 {
		f.early = f.early[:0]
	} else {
		f.early = f.early[1:]
	}
	return next, nil
}

// record counts one message's type at the sender and at the receiver, for compare.
func (f *flow) record(sent, received TypeID) {
	if received == bytesID {
		f.asBytes++
	}
	if f.surplus == nil {
		f.surplus = map[TypeID]int{}
	}
	f.surplus[sent]++
	f.surplus[received]--
}

// compare fails unless the types recorded since its last call match in some order.
func (f *flow) compare(key flowKey) error {
	var sent, received TypeID
	unmatched := -f.asBytes
	for id, n := range f.surplus {
		switch {
		case id == bytesID:
		case n > 0:
			sent, unmatched = id, unmatched+n
		case n < 0:
			received = id
		}
	}
	clear(f.surplus)
	if f.asBytes = 0; unmatched <= 0 {
		return nil
	}
	return fmt.Errorf("rank %d sent %v with tag %d, and rank %d received it as %v", key.from, sent, key.tag, key.to, received)
}
