package skein

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/skein-hpc/skein/internal/check"
	"github.com/skein-hpc/skein/internal/lifetime"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

const (
	// AnySource lets a receive or a probe match any sender.
	AnySource = -1
	// AnyTag lets a receive or a probe match any tag.
	AnyTag = -1

	// NoRank is a peer that does not exist, such as the neighbour beyond the
	// edge of a [Grid]. A transfer with it succeeds at once and moves nothing.
	NoRank = -2

	// MaxTag is the largest tag. The smallest is 0.
	MaxTag = 32767
)

// Status describes a message.
type Status struct {
	Source, Tag int
	Count       int // in values of the type that it was received or probed as
}

var fromNoRank = Status{Source: NoRank, Tag: AnyTag}

// checkSend finds what is wrong with the arguments of a send.
func (c *Comm) checkSend(e *element, to, tag int, opts []CallOption) error {
	switch err := c.usable(); {
	case err != nil:
		return err
	case e.err != nil:
		return e.err
	case tag < 0 || tag > MaxTag:
		return fmt.Errorf("tag %d is outside 0 to %d", tag, MaxTag)
	case to != NoRank && (to < 0 || to >= c.size):
		return checkRank("rank", to, c.size)
	case len(opts) > 0:
		return merge(opts).validate()
	}
	return nil
}

// checkRecv is checkSend with wildcards allowed.
func (c *Comm) checkRecv(e *element, from, tag int, opts []CallOption) error {
	if from == AnySource {
		from = 0
	}
	if tag == AnyTag {
		tag = 0
	}
	return c.checkSend(e, from, tag, opts)
}

// limit says how long a receive waits: for ever if deadline is nil.
type limit struct{ deadline context.Context }

// checkWait is checkRecv for a call that takes a [Deadline].
func (c *Comm) checkWait(e *element, from, tag int, opts []CallOption) (limit, error) {
	err := c.checkRecv(e, from, tag, nil)
	if err != nil || len(opts) == 0 {
		return limit{}, err
	}
	o := merge(opts)
	l := limit{deadline: o.deadline}
	o.deadline = nil
	return l, o.validate()
}

// received converts the result of a transport's receive or probe into the user's Status and error.
func (e *element) received(call string, s transport.Status, err error) (Status, error) {
	if err != nil {
		return Status{}, failed(call, err)
	}
	count, err := e.count(s)
	return Status{Source: s.Source, Tag: s.Tag, Count: count}, failed(call, err)
}

// Send sends buf to a rank, and returns once buf may be reused. That may be
// only when the receiver has started its receive, so two ranks that send to
// each other use [Sendrecv] or [Isend]. T is any type without pointers.
//
// Messages between two ranks that match the same receive arrive in the order
// sent, and are of any length. They are compressed as the [Mode] says:
// exactly, or floating-point and complex values [Within] a bound, whose range is the message's own.
// The receiver need not know.
func Send[T any](c *Comm, buf []T, to, tag int, opts ...CallOption) error {
	e := elementOf[T]()
	if err := c.checkSend(e, to, tag, opts); err != nil || to == NoRank {
		return failed("Send", err)
	}
	return failed("Send", c.send(memory.Bytes(buf), to, tag, e, opts))
}

func (c *Comm) send(buf []byte, to, tag int, e *element, opts []CallOption) error {
	if !c.p2p.Active() && c.bare() && c.life.Acquire() {
		err := c.user.Send(buf, to, tag)
		c.life.Release()
		return err
	}
	entry, err := c.life.Enter()
	if err != nil {
		return err
	}
	defer entry.Leave()
	if c.checker != nil || (c.p2p.Active() && c.p2p.MayCompress(len(buf), to, e.values(opts))) {
		return c.finishSend(c.startSend(buf, to, tag, e, opts, standard))
	}
	c.p2p.CountPlain(len(buf), to, false)
	return c.user.Send(buf, to, tag)
}

// bare reports whether calls need neither timing nor checking. Send and Recv then use Acquire in place of Enter,
// which spares the shortest messages the cost of an entry.
func (c *Comm) bare() bool { return c.checker == nil && c.job.counters == nil }

// sendMode says when a send may be over.
type sendMode bool

const (
	standard    sendMode = false // once its buffer is free
	synchronous sendMode = true  // once it has been matched
)

func (c *Comm) startSend(buf []byte, to, tag int, e *element, opts []CallOption, mode sendMode) (r transport.Request, err error) {
	if c.checker != nil {
		c.checker.Sending.Lock()
		defer c.checker.Sending.Unlock()
	}
	switch {
	case mode == standard:
		r, err = c.p2p.IsendValues(buf, to, tag, e.values(opts))
	case merge(opts).compressed:
		r, err = c.p2p.IssendValues(buf, to, tag, e.values(nil))
	default:
		c.p2p.CountPlain(len(buf), to, true)
		r, err = c.user.Issend(buf, to, tag)
	}
	if c.checker != nil && err == nil {
		err = c.checker.Sent(e.id, to, tag)
	}
	return r, err
}

func (c *Comm) finishSend(r transport.Request, err error) error {
	if err = wait(r, err); err != nil {
		c.checker.GiveUp()
	}
	return err
}

// Ssend is [Send], but returns only when the receiver has matched the message.
// It compresses only if it is given [Compressed].
func Ssend[T any](c *Comm, buf []T, to, tag int, opts ...CallOption) error {
	e := elementOf[T]()
	if err := c.checkSend(e, to, tag, opts); err != nil || to == NoRank {
		return failed("Ssend", err)
	}
	entry, err := c.life.Enter()
	if err != nil {
		return failed("Ssend", err)
	}
	defer entry.Leave()
	return failed("Ssend", c.finishSend(c.startSend(memory.Bytes(buf), to, tag, e, opts, synchronous)))
}

// Recv waits for a message and puts it at the start of buf. A message that is
// longer than buf gives [ErrTruncated]. A [Deadline] limits the wait.
func Recv[T any](c *Comm, buf []T, from, tag int, opts ...CallOption) (Status, error) {
	e := elementOf[T]()
	limit, err := c.checkWait(e, from, tag, opts)
	if err != nil || from == NoRank {
		return fromNoRank, failed("Recv", err)
	}
	if limit.deadline == nil && c.bare() && c.life.Acquire() {
		s, err := c.user.Recv(memory.Bytes(buf), from, tag)
		c.life.Release()
		return e.received("Recv", s, err)
	}
	entry, err := c.life.Enter()
	if err != nil {
		return fromNoRank, failed("Recv", err)
	}
	defer entry.Leave()
	s, err := c.recv(memory.Bytes(buf), check.Pattern{From: from, Tag: tag}, e, limit)
	return e.received("Recv", s, err)
}

func (c *Comm) recv(buf []byte, p check.Pattern, e *element, limit limit) (s transport.Status, err error) {
	if c.checker == nil && limit.deadline == nil {
		return c.user.Recv(buf, p.From, p.Tag)
	}
	c.checker.Expect(p)
	var message transport.Message
	if limit.deadline == nil {
		s, err = c.user.Recv(buf, p.From, p.Tag)
	} else if message, s, err = c.matchBefore(limit.deadline, p); err == nil {
		err = message.Recv(buf)
	}
	return s, c.checker.Finished(p, e.id, s, err)
}

// matchBefore waits until the deadline for a message, and matches it as MPI_Mprobe does. A message that has already
// arrived is matched even if the deadline has passed.
func (c *Comm) matchBefore(deadline context.Context, p check.Pattern) (transport.Message, transport.Status, error) {
	if deadline.Done() == nil {
		return c.user.Mprobe(p.From, p.Tag, true)
	}
	for backoff := new(lifetime.Backoff); ; c.pause(backoff) {
		passed := deadline.Err() != nil
		switch message, s, err := c.user.Mprobe(p.From, p.Tag, false); {
		case message != nil || err != nil:
			return message, s, err
		case passed:
			return nil, s, context.Cause(deadline)
		case c.life.Closed():
			return nil, s, lifetime.ErrEnded
		}
	}
}

// pause backs off between polls. Under MPI it does nothing, since MPI moves messages only while it is polled.
func (c *Comm) pause(backoff *lifetime.Backoff) {
	if c.sleeper != nil {
		backoff.Pause()
	}
}

// Sendrecv receives into dst and sends src at the same time, so that neither
// waits for the other. The two must not overlap. A bound applies to src.
func Sendrecv[T any](c *Comm, dst []T, from, recvTag int, src []T, to, sendTag int, opts ...CallOption) (Status, error) {
	const call = "Sendrecv"
	e, in, out := elementOf[T](), memory.Bytes(dst), memory.Bytes(src)
	err := c.checkRecv(e, from, recvTag, opts)
	if err == nil {
		err = c.checkSend(e, to, sendTag, nil)
	}
	switch {
	case err != nil || (from == NoRank && to == NoRank):
		return fromNoRank, failed(call, err)
	case from == NoRank:
		return fromNoRank, failed(call, c.send(out, to, sendTag, e, opts))
	}
	entry, err := c.life.Enter()
	if err != nil {
		return fromNoRank, failed(call, err)
	}
	defer entry.Leave()
	var s transport.Status
	switch p := (check.Pattern{From: from, Tag: recvTag}); {
	case to == NoRank:
		s, err = c.recv(in, p, e, limit{})
	case memory.Overlap(in, out):
		err = errOverlap
	case c.checker == nil:
		s, err = c.p2p.SendrecvValues(out, to, sendTag, in, from, recvTag, e.values(opts))
	default:
		var sent transport.Request
		if sent, err = c.startSend(out, to, sendTag, e, opts, standard); err == nil {
			s, err = c.recv(in, p, e, limit{})
			err = cmp.Or(err, c.finishSend(sent, nil))
		}
	}
	return e.received(call, s, err)
}

// Probe waits for a message and describes it as values of T, without receiving
// it. Another goroutine may receive it first; [RecvAppend] has no such race.
//
// Between ranks that may compress, a probe may have to receive a message of an odd number of bytes early, to learn
// its original length. That counts as the match that an [Ssend] waits for.
func Probe[T any](c *Comm, from, tag int) (Status, error) {
	s, _, err := c.probe("Probe", elementOf[T](), from, tag, true)
	return s, err
}

// TryProbe is [Probe], but reports false at once if there is no such message.
func TryProbe[T any](c *Comm, from, tag int) (Status, bool, error) {
	return c.probe("TryProbe", elementOf[T](), from, tag, false)
}

func (c *Comm) probe(call string, e *element, from, tag int, wait bool) (Status, bool, error) {
	if err := c.checkRecv(e, from, tag, nil); err != nil || from == NoRank {
		return fromNoRank, err == nil, failed(call, err)
	}
	entry, err := c.life.Enter()
	if err != nil {
		return fromNoRank, false, failed(call, err)
	}
	defer entry.Leave()
	s, found, err := c.user.Probe(from, tag, wait)
	status, err := e.received(call, s, err)
	return status, found, err
}

// RecvAppend waits for a message of any length, and appends it to dst.
func RecvAppend[T any](c *Comm, dst []T, from, tag int, opts ...CallOption) ([]T, Status, error) {
	dst, s, _, err := recvAppend(c, "RecvAppend", dst, from, tag, true, opts)
	return dst, s, err
}

// TryRecvAppend is [RecvAppend], but reports false at once if no such message has begun to arrive.
func TryRecvAppend[T any](c *Comm, dst []T, from, tag int, opts ...CallOption) ([]T, Status, bool, error) {
	return recvAppend(c, "TryRecvAppend", dst, from, tag, false, opts)
}

// RecvAppendUntil is [RecvAppend], but reports false once r is over and there is
// no such message. r's Wait then gives its outcome at once. It lets a rank serve
// messages while it waits, as termination detection with [Comm.Ibarrier] needs.
func RecvAppendUntil[T any](c *Comm, dst []T, from, tag int, r *Request, opts ...CallOption) ([]T, Status, bool, error) {
	const call = "RecvAppendUntil"
	if r == nil {
		return dst, fromNoRank, false, failed(call, errors.New("the request is nil"))
	}
	if err := c.checkRecv(elementOf[T](), from, tag, opts); err != nil || from == NoRank {
		return dst, fromNoRank, err == nil, failed(call, err)
	}
	r.setAwaited(true)
	defer r.setAwaited(false)
	for {
		if r.active() {
			if err := c.sleep(from, tag, r.op); err != nil {
				return dst, Status{}, false, failed(call, err)
			}
		}
		_, over, _ := r.Test()
		grown, s, found, err := recvAppend(c, call, dst, from, tag, false, opts)
		if found || over || err != nil {
			return grown, s, found, err
		}
	}
}

// sleep blocks until there is a matching message or op is about to be over. It returns at once if the transport can
// only poll.
func (c *Comm) sleep(from, tag int, op *operation) error {
	if c.sleeper == nil || !op.canSleep() {
		return nil
	}
	entry, err := c.life.Enter()
	if err != nil {
		return err
	}
	defer entry.Leave()
	return c.sleeper.Sleep(from, tag, op.transfer)
}

func recvAppend[T any](c *Comm, call string, dst []T, from, tag int, wait bool, opts []CallOption) ([]T, Status, bool, error) {
	e, p := elementOf[T](), check.Pattern{From: from, Tag: tag}
	limit, err := c.checkWait(e, from, tag, opts)
	if err == nil && !wait && limit.deadline != nil {
		err = errDeadline
	}
	if err != nil || from == NoRank {
		return dst, fromNoRank, err == nil, failed(call, err)
	}
	entry, err := c.life.Enter()
	if err != nil {
		return dst, fromNoRank, false, failed(call, err)
	}
	defer entry.Leave()
	c.checker.Expect(p)
	var message transport.Message
	var s transport.Status
	if limit.deadline == nil {
		message, s, err = c.user.Mprobe(from, tag, wait)
	} else {
		message, s, err = c.matchBefore(limit.deadline, p)
	}
	if message == nil || err != nil {
		return dst, Status{}, false, failed(call, c.checker.Received(p, e.id, nil, err))
	}
	room := (s.Bytes + e.size - 1) / e.size
	grown := slices.Grow(dst, room)[:len(dst)+room]
	status, err := e.received(call, s, c.checker.Finished(p, e.id, s, message.Recv(memory.Bytes(grown[len(dst):])[:s.Bytes])))
	if err != nil {
		return dst, status, false, err
	}
	return grown, status, true, nil
}
