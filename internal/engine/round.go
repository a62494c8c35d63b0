package engine

import (
	"fmt"

	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/engine/executor"
	"github.com/skein-hpc/skein/internal/engine/plan"
)

// round is one that is under way.
type round struct {
	plan.Round
	number   int // in the plan
	slots    []slot
	step     int // the next to do
	posted   int // the steps before this one have their receives posted
	expected int // receives that are posted and not collected
	extent   extent
}

type slot struct {
	message  channel.Message
	receipt  channel.Receipt
	sender   int
	rounding segment.Rounding // what encoding did to the message's values
	scratch  *channel.Block
}

func (r *round) done() bool { return r.step == len(r.Steps) }

// A round posts this many receives ahead, unless it must post them all.
const lookAhead = 32

func (t *Task) open(r *round) {
	for len(r.slots) < len(r.Slots) {
		r.slots = append(r.slots, slot{})
	}
	r.step, r.posted, r.expected = 0, 0, 0
	t.post(r)
	for _, region := range r.Surveys {
		t.surveyPiece(region)
	}
	r.extent = t.survey.extent
}

func (t *Task) address(r *round, s *plan.Step) channel.Address {
	return channel.Address{Peer: s.Peer, Tag: r.Tag, Form: t.form}
}

func (t *Task) post(r *round) {
	for ; r.posted < len(r.Steps) && (r.expected < lookAhead || t.form != channel.Fragments) && !t.done(); r.posted++ {
		if s := &r.Steps[r.posted]; s.Op == plan.Receive {
			want := channel.Envelope{Total: s.Total, Plain: r.Slots[s.Message].Bytes}
			t.fail(t.comm.channel.Expect(&r.slots[s.Message].receipt, t.address(r, s), want))
			r.expected++
		}
	}
}

// patience is what to do at a Receive.
type patience uint8

const (
	stop patience = iota
	poll
	wait // for the first, and then poll
)

// run does a round's steps as far as it can, and reports whether it did any.
func (t *Task) run(r *round, p patience) bool {
	first := r.step
	for ; !r.done() && !t.done(); r.step++ {
		s := &r.Steps[r.step]
		if s.Op != plan.Receive {
			t.do(r, s)
		} else if p == stop || !t.receive(r, s, p == wait && r.step == first) {
			break
		}
		for _, n := range s.Uses() {
			if used := &r.slots[n]; n != 0 && r.Slots[n].Last == r.step {
				used.message.Release()
				used.scratch.Release()
				used.scratch, used.rounding = nil, segment.Rounding{}
			}
		}
	}
	return r.step > first
}

func (t *Task) receive(r *round, s *plan.Step, wait bool) bool {
	into := &r.slots[s.Message]
	arrived, err := t.comm.channel.Collect(&into.receipt, &into.message, wait)
	if t.fail(err); arrived {
		into.sender = s.Peer
		r.extent.merge(extent{into.message.Low, into.message.High})
		r.expected--
		t.post(r)
	}
	return arrived
}

func (t *Task) do(r *round, s *plan.Step) {
	own, other := &r.slots[s.Message], &r.slots[s.Other]
	m := &own.message
	switch s.Op {
	case plan.Wrap, plan.Encode:
		from := t.readable(r, s.From)
		t.pack(r, s, own, from.bytes)
		from.release()
	case plan.Join:
		if m.Frames == nil {
			*m = t.comm.job.pool.NewMessage(channel.Envelope{Total: s.Total, Plain: r.Slots[s.Message].Bytes})
		}
		m.Frames, m.Low, m.High = append(m.Frames, other.message.Frames...), r.extent.low, r.extent.high
	case plan.Send:
		bytes, err := t.comm.channel.Send(&t.outbox, m, t.address(r, s))
		if t.fail(err); t.comm.channel.Remote(s.Peer) {
			t.stats.Raw, t.stats.Wire = t.stats.Raw+int64(m.Plain), t.stats.Wire+int64(bytes)
		}
	case plan.Decode:
		into := t.writable(r, s.Into)
		t.blame(own.sender, t.executor.Decode(into.bytes, m.Frames))
		t.store(into)
	case plan.Add:
		from, into := t.readable(r, s.From), t.writable(r, s.Into)
		t.blame(own.sender, t.executor.Add(into.bytes, segment.Term{Values: from.bytes, Rounding: other.rounding, Last: s.Last}, m.Frames))
		from.release()
		t.store(into)
	case plan.Copy:
		t.copy(r, s, other.rounding)
	case plan.Receive:
	}
}

func (t *Task) blame(sender int, err error) {
	if err != nil {
		t.fail(fmt.Errorf("the data from rank %d is damaged: %w", sender, err))
	}
}

// pack makes the message of a Wrap or an Encode.
func (t *Task) pack(r *round, s *plan.Step, into *slot, values []byte) {
	m := &into.message
	*m = t.comm.job.pool.NewMessage(channel.Envelope{Total: s.Total, Plain: len(values), Low: r.extent.low, High: r.extent.high})
	if s.Op == plan.Encode && !t.effort.Raw {
		m.Frames, into.rounding = t.encodeStep(m.Frames, values, r, s)
	}
	if len(m.Frames) == 0 {
		m.Frames = executor.Wrap(m.Frames, values)
	}
}

func (t *Task) encodeStep(room, values []byte, r *round, s *plan.Step) ([]byte, segment.Rounding) {
	terms := 0
	if t.request.Call.IsSum() {
		terms = t.comm.hosts.Ranks()
	}
	precision, bound := t.precision(s.Share, r.extent, terms)
	what := piece{values: values, private: s.Private && t.recall != nil}
	if what.Total, what.Offset = s.Total, s.From.Offset; what.private {
		what.Peer = t.comm.inWorld(s.Peer)
	}
	if s.From.Space == plan.Scratch { // Every round has the same offsets there.
		what.Offset += r.number
	}
	frames, rounding := t.encode(room, &what, precision, bound)
	if t.request.MeasureError && !rounding.Exact() {
		t.stats.MaxError = max(t.stats.MaxError, t.executor.LargestError(values, rounding))
	}
	return frames, rounding
}
