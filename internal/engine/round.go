package engine

import (
	"fmt"

	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/engine/executor"
	"github.com/skein-hpc/skein/internal/engine/plan"
)

// round is the state of a plan's round that is under way.
type round struct {
	plan.Round
	number   int // in the plan
	slots    []slot
	step     int // the next step to do
	posted   int // the steps before this one have their receives posted
	expected int // receives that are posted and not collected
	interval interval
	item     workItem // the work item of the next step, if that has begun
}

type slot struct {
	message  channel.Message
	receipt  channel.Receipt
	sender   int
	rounding segment.Rounding // what encoding did to the message's values
	scratch  *channel.Block
}

func (r *round) done() bool { return r.step == len(r.Steps) }

// A round posts at most lookAhead receives ahead of its steps, except in a direct plan, where it posts them all.
const lookAhead = 32

func (t *Task) open(r *round) {
	for len(r.slots) < len(r.Slots) {
		r.slots = append(r.slots, slot{})
	}
	r.step, r.posted, r.expected = 0, 0, 0
	t.post(r)
	for _, region := range r.RangeInputs {
		t.widenRange(region)
	}
	r.interval = t.ranges.interval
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

// waitMode says what a round does at a step that is not ready: a Receive, or a work item that a worker is running.
type waitMode uint8

const (
	dontPoll waitMode = iota // stop at a Receive without testing it
	poll                     // test it, and stop if it is not ready
	wait                     // wait at the first such step, and poll at later ones
)

// run does a round's steps as far as it can, and reports whether it did any.
func (t *Task) run(r *round, p waitMode) bool {
	first := r.step
	for ; !r.done() && !t.done(); r.step++ {
		s := &r.Steps[r.step]
		if !t.attempt(r, s, p) {
			break
		}
		p = min(p, poll)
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

// attempt does a step if it can, and reports whether the step is done.
func (t *Task) attempt(r *round, s *plan.Step, p waitMode) bool {
	switch {
	case s.Op == plan.Receive:
		return p != dontPoll && t.receive(r, s, p == wait)
	case s.Op == plan.Decode, s.Op == plan.Add, s.Op == plan.Encode && !t.effort.Raw:
		if r.item.coders == nil {
			r.item.work = t.workOf(r, s)
			t.start(&r.item)
		}
		if p == wait {
			r.item.Wait()
		}
		if !r.item.Finished() {
			return false
		}
		t.conclude(&r.item.work, &r.slots[s.Message])
	default:
		t.do(r, s)
	}
	return true
}

func (t *Task) receive(r *round, s *plan.Step, wait bool) bool {
	into := &r.slots[s.Message]
	arrived, err := t.comm.channel.Collect(&into.receipt, &into.message, wait)
	if t.fail(err); arrived {
		into.sender = s.Peer
		t.comm.job.checkAlarm(into.message.Frames)
		r.interval.merge(interval{into.message.Low, into.message.High})
		r.expected--
		t.post(r)
	}
	return arrived
}

// do does a step that needs no codec.
func (t *Task) do(r *round, s *plan.Step) {
	m, other := &r.slots[s.Message].message, &r.slots[s.Other]
	switch s.Op {
	case plan.Join:
		if m.Frames == nil {
			*m = t.comm.job.pool.NewMessage(channel.Envelope{Total: s.Total, Plain: r.Slots[s.Message].Bytes})
		}
		m.Frames, m.Low, m.High = append(m.Frames, other.message.Frames...), r.interval.low, r.interval.high
	case plan.Send:
		bytes, err := t.comm.channel.Send(&t.outbox, m, t.address(r, s))
		if t.fail(err); t.comm.channel.Remote(s.Peer) {
			t.stats.Raw, t.stats.Wire = t.stats.Raw+int64(m.Plain), t.stats.Wire+int64(bytes)
			t.messages++
		}
	case plan.Copy:
		t.copy(r, s, other.rounding)
	default:
		from := t.readable(r, s.From)
		*m = t.newMessage(r, s)
		m.Frames = executor.Wrap(m.Frames, from.bytes)
		from.release()
	}
}

func (t *Task) newMessage(r *round, s *plan.Step) channel.Message {
	return t.comm.job.pool.NewMessage(channel.Envelope{Total: s.Total, Plain: s.From.Length, Low: r.interval.low, High: r.interval.high})
}

// workOf gathers the operands of a step that needs the codec.
func (t *Task) workOf(r *round, s *plan.Step) work {
	o, m := work{op: s.Op}, &r.slots[s.Message].message
	if s.Op != plan.Decode {
		o.from = t.readable(r, s.From)
	}
	if s.Op != plan.Encode {
		o.into, o.frames = t.writable(r, s.Into), m.Frames
		o.term = segment.Term{Values: o.from.bytes, Rounding: r.slots[s.Other].rounding, Last: s.Last}
		return o
	}
	*m = t.newMessage(r, s)
	what, terms := &o.piece, 0
	if t.request.Call.IsSum() {
		terms = t.comm.hosts.Ranks()
	}
	o.frames, what.values, what.Total, what.Offset = m.Frames, o.from.bytes, s.Total, s.From.Offset
	what.precision, what.bound = t.precision(s.Share, r.interval, terms)
	if what.private = s.Private && t.effort.History; what.private {
		what.Peer = t.comm.inWorld(s.Peer)
	}
	if s.From.Space == plan.Scratch { // Every round has the same offsets there.
		what.Offset += r.number
	}
	return o
}

// conclude takes in the results of a finished work item. own is the slot of the step's message.
func (t *Task) conclude(o *work, own *slot) {
	switch {
	case o.err != nil:
		t.fail(fmt.Errorf("the data from rank %d is damaged: %w", own.sender, o.err))
	case o.op != plan.Encode:
	case len(o.frames) == 0:
		own.message.Frames = executor.Wrap(o.frames, o.from.bytes)
	default:
		own.message.Frames, own.rounding = o.frames, o.rounding
	}
	o.from.release()
	t.store(o.into)
	*o = work{}
}
