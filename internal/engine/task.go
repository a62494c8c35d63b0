package engine

import (
	"math"
	"time"

	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/engine/plan"
)

// Task is one run of a plan. It admits rounds in order, keeps a window of them under
// way, and retires them in order. Messages may arrive in any order, and no value
// depends on which.
type Task struct {
	call
	plan    plan.Plan
	in, out []Buffer
	rounds  []round // a ring of plan.Window
	outbox  channel.Outbox
	coders
}

// TaskBytes is about the most memory that the task of a call of this size holds at once.
func TaskBytes(callBytes int) int64 {
	// Each piece is encoded and received, and a receive takes at least one fragment.
	return int64(min(3*callBytes, plan.WindowBytes) + channel.FragmentBytes)
}

// call is the part of a task that is reset for each call. The rest keeps its memory when the task is recycled.
type call struct {
	comm        *Comm
	request     Request
	form        channel.Form
	inPlace     bool
	destination Buffer // where the output is moved at the end, if it could not be written in place
	ranges      rangeFinder

	built             int // the rounds of the plan that have been built
	admitted, retired int // count only the rounds that are not empty
	queued, finished  bool
	behind            *Task

	started  time.Time
	stats    Stats
	messages int64 // the number of messages that stats covers
}

func (t *Task) fail(err error) {
	if t.comm.err == nil {
		t.comm.err = err
	}
}

func (t *Task) done() bool { return t.finished || t.comm.err != nil }

// current is the task that has to advance for this one to finish: the first in the queue, or this one if it has left
// the queue.
func (t *Task) current() *Task {
	if t.queued {
		return t.comm.first
	}
	return t
}

// Progress does what can be done now, and reports whether the task is done. It never waits.
func (t *Task) Progress() bool {
	for !t.done() && t.current().advance() {
	}
	return t.done()
}

// Wait returns when the task is done.
func (t *Task) Wait() {
	for !t.Progress() {
		// Polling gains only if several rounds are under way, and the transport cannot block cheaply.
		if now := t.current(); t.comm.sleeps || t.form != channel.Fragments || now.admitted-now.retired <= 1 {
			now.block()
		}
	}
}

func (t *Task) round(n int) *round { return &t.rounds[n%t.plan.Window] }

// advance does one thing that can be done now, and reports whether there was any.
func (t *Task) advance() bool {
	// Three rounds keep the link busy. With that many under way, the oldest goes on before another is admitted, while
	// its values are in the cache.
	const lead = 3
	if t.admitted-t.retired >= lead && t.pool == nil && t.form == channel.Fragments && !t.done() && t.run(t.round(t.retired), poll) {
		t.retire()
		return true
	}
	if t.admit() {
		return true
	}
	for n := t.retired; n < t.admitted && !t.done(); n++ {
		if t.run(t.round(n), poll) {
			t.retire()
			return true
		}
		if t.form != channel.Fragments { // In a direct plan no other rank waits for the later rounds.
			break
		}
	}
	for n := t.retired; n < t.admitted && t.pool != nil; n++ {
		if t.round(n).item.TryRun() {
			return true
		}
	}
	if t.retired < t.admitted || t.built < t.plan.Rounds || t.done() {
		return false
	}
	if t.fail(t.outbox.Reap(false)); t.outbox.Holds(math.MaxInt) {
		return false
	}
	t.finish()
	return true
}

// block waits for the oldest transfer. Every rank has admitted the oldest round of
// any rank, so that one always moves.
func (t *Task) block() {
	if t.retired == t.admitted {
		t.fail(t.outbox.Reap(true))
		return
	}
	t.run(t.round(t.retired), wait)
	t.retire()
}

func (t *Task) retire() {
	for t.retired < t.admitted && t.round(t.retired).done() {
		t.retired++
	}
}

// admit begins the next round if there is room for it, and reports whether it did anything.
func (t *Task) admit() bool {
	window := t.plan.Window
	if t.comm.first != t || t.done() {
		return false
	}
	if t.built == t.plan.Rounds && t.form != channel.Fragments {
		t.comm.dequeue()
		return true
	}
	if t.built == t.plan.Rounds || t.admitted-t.retired == window {
		return false
	}
	if t.fail(t.outbox.Reap(false)); t.outbox.Holds(t.admitted - 2*window) {
		return false
	}
	r := t.round(t.admitted)
	for r.Steps = r.Steps[:0]; len(r.Steps) == 0; t.built++ {
		if t.built == t.plan.Rounds {
			return true
		}
		r.number = t.built
		t.plan.Build(&r.Round, r.number)
	}
	// The range that a round received counts from a fixed later round on, so that timing cannot change a bound.
	if t.admitted >= window {
		t.ranges.interval.merge(r.interval)
	}
	t.outbox.Epoch = t.admitted
	t.admitted++
	t.open(r)
	t.run(r, dontPoll)
	t.retire()
	return true
}

func (t *Task) finish() {
	if t.destination.Length > 0 {
		t.move(t.destination, t.out[0])
	}
	if t.queued {
		t.comm.dequeue()
	}
	t.finished = t.comm.err == nil
}
