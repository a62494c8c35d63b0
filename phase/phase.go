// Package phase exchanges messages between ranks when no receiver knows who will
// write to it, or how much.
//
// In a phase every rank, even one with nothing to send, calls [Messenger.Begin],
// writes to any ranks through [Messenger.To], calls [Messenger.Send], and then
// reads until told that the phase is over. Memory grows with the number of a
// rank's partners, not with the number of ranks, and finding the end takes one
// non-blocking barrier, or on up to four ranks a message from each to each.
//
// The collectives of package skein may be called on the same communicator at any
// point of a phase, so long as all ranks call them at the same point.
package phase

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/skein-hpc/skein"
)

type state uint8

const (
	idle state = iota
	writing
	reading
	closed
)

var stateErrors = [...]error{
	idle:    errors.New("no phase is open: call Begin first"),
	writing: errors.New("the phase is open for writing: call Send first"),
	reading: errors.New("the phase has been sent, and must be read to its end first"),
	closed:  fmt.Errorf("the messenger cannot be used: %w", skein.ErrClosed),
}

// Messenger runs one phase at a time. Its messages never match the caller's, or those of another Messenger. One
// goroutine uses it at a time.
type Messenger struct {
	given     *skein.Comm
	private   *skein.Comm
	fromSplit *skein.Comm // the communicator that Split made for this Messenger, if any
	state     state
	unordered bool
	checking  bool // the open phase's messages carry their types
	// tag alternates between 0 and 1 from phase to phase. A fast rank may send the next phase while a slow one
	// still reads this one, but can get no further ahead.
	tag int

	out       outbox
	in        inbox
	current   Message
	types     []valueType
	firstType any // types[0].pointer
}

// New makes a Messenger between the ranks of c. It is collective.
func New(c *skein.Comm) (*Messenger, error) {
	private, err := c.Dup()
	if err != nil {
		return nil, fmt.Errorf("phase: New: %w", err)
	}
	x := &Messenger{given: c, private: private, out: outbox{byRank: map[int]int{}}}
	x.current = Message{x: x, buffer: buffer{rank: skein.NoRank}}
	return x, nil
}

// Comm is the communicator that x was given, for ranks, size and collectives.
func (x *Messenger) Comm() *skein.Comm { return x.given }

// Split makes a Messenger on a part of the ranks, as [skein.Comm.Split] does,
// or gives nil for a negative color. Closing it closes its communicator. It is collective.
func (x *Messenger) Split(color, key int) (*Messenger, error) {
	if x.state == closed {
		return nil, x.expect("Split", idle)
	}
	part, err := x.given.Split(color, key)
	if part == nil {
		return nil, failed("Split", err)
	}
	split, err := New(part)
	if err != nil {
		return nil, cmp.Or(err, part.Close())
	}
	split.fromSplit, split.unordered = part, x.unordered
	return split, nil
}

// Switch moves x to another communicator between phases, and returns the one
// that it had. It is collective on both, unless they are the same.
func (x *Messenger) Switch(c *skein.Comm) (*skein.Comm, error) {
	old := x.given
	if err := x.expect("Switch", idle); err != nil || c == old {
		return old, err
	}
	if c == nil {
		return old, failed("Switch", errors.New("the communicator is nil"))
	}
	private, err := c.Dup()
	if err != nil {
		return old, failed("Switch", err)
	}
	err = x.private.Close()
	x.given, x.private, x.tag = c, private, 0
	return old, failed("Switch", err)
}

// SetOrdered says, between phases, in what order this rank gets its messages. If ordered, which is the default, all
// are collected and then yielded by ascending sender, so that runs repeat exactly. Otherwise each is yielded as it
// arrives, and only one is held. It is not collective.
func (x *Messenger) SetOrdered(ordered bool) error {
	err := x.expect("SetOrdered", idle)
	if err == nil {
		x.unordered = !ordered
	}
	return err
}

// Begin opens a phase for writing. It does not communicate.
func (x *Messenger) Begin() error {
	err := x.expect("Begin", idle)
	if err == nil {
		x.state, x.tag, x.checking = writing, 1-x.tag, x.private.Checking()
	}
	return err
}

// Send starts to send what has been written, as one message for each rank, and does not wait.
//
// If a write of this phase was refused, as one to [skein.NoRank] is, Send returns that error again, so that no data is
// lost in silence. It has then sent the rest, and the phase is read as usual.
func (x *Messenger) Send() error {
	if err := x.expect("Send", writing); err != nil {
		return err
	}
	x.state = reading
	clear(x.out.recent[:])
	if x.checking {
		for i := range x.out.buffers {
			x.out.buffers[i].attachSpans()
		}
	}
	return failed("Send", cmp.Or(x.out.send(x.private, x.tag, &x.in), x.out.refused))
}

// Close frees what x made, and leaves the caller's communicator alone. It is
// collective, and does nothing to a nil or closed Messenger. It fails in a phase
// that has been sent and not read, since the other ranks are waiting for this one.
func (x *Messenger) Close() error {
	if x == nil || x.state == closed {
		return nil
	}
	if x.state == reading {
		return x.expect("Close", idle)
	}
	x.state, x.out, x.in = closed, outbox{}, inbox{}
	return failed("Close", cmp.Or(x.private.Close(), x.fromSplit.Close()))
}

func (x *Messenger) expect(call string, s state) error {
	if x.state == s {
		return nil
	}
	return failed(call, stateErrors[x.state])
}

func failed(call string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("phase: %s: %w", call, err)
}
