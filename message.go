package skein

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/skein-hpc/skein/internal/engine/post"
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

// received turns the outcome of a transport's receive or probe into the caller's.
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
// sent, and are of any length. Floating-point and complex values are compressed
// as the [Mode] says: exactly, or [Within] a bound, whose range is the message's own.
// The receiver need not know.
func Send[T any](c *Comm, buf []T, to, tag int, opts ...CallOption) error {
	e := elementOf[T]()
	if err := c.checkSend(e, to, tag, opts); err != nil || to == NoRank {
		return failed("Send", err)
	}
	return failed("Send", c.send(memory.Bytes(buf), to, tag, e, opts))
}

func (c *Comm) send(buf []byte, to, tag int, e *element, opts []CallOption) error {
	if counters := c.job.counters; counters != nil {
		defer counters.AddTimeSince(time.Now())
	}
	if c.post.Active() && c.post.Packs(len(buf), to, e.floats(opts)) {
		return wait(c.post.IsendFloats(buf, to, tag, e.floats(opts)))
	}
	c.post.CountPlain(len(buf), to, post.Floats{Width: e.width})
	return c.user.Send(buf, to, tag)
}

// Ssend is [Send], but returns only when the receiver has matched the message.
// It never compresses.
func Ssend[T any](c *Comm, buf []T, to, tag int, opts ...CallOption) error {
	if err := c.checkSend(elementOf[T](), to, tag, opts); err != nil || to == NoRank {
		return failed("Ssend", err)
	}
	if counters := c.job.counters; counters != nil {
		defer counters.AddTimeSince(time.Now())
	}
	c.post.CountPlain(len(memory.Bytes(buf)), to, post.Floats{})
	return failed("Ssend", wait(c.user.Issend(memory.Bytes(buf), to, tag)))
}

// Recv waits for a message and puts it at the start of buf. A message that is
// longer than buf gives [ErrTruncated].
func Recv[T any](c *Comm, buf []T, from, tag int, opts ...CallOption) (Status, error) {
	e := elementOf[T]()
	if err := c.checkRecv(e, from, tag, opts); err != nil || from == NoRank {
		return fromNoRank, failed("Recv", err)
	}
	if counters := c.job.counters; counters != nil {
		defer counters.AddTimeSince(time.Now())
	}
	s, err := c.user.Recv(memory.Bytes(buf), from, tag)
	return e.received("Recv", s, err)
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
	var s transport.Status
	switch {
	case err != nil || (from == NoRank && to == NoRank):
		return fromNoRank, failed(call, err)
	case from == NoRank:
		return fromNoRank, failed(call, c.send(out, to, sendTag, e, opts))
	}
	if counters := c.job.counters; counters != nil {
		defer counters.AddTimeSince(time.Now())
	}
	switch {
	case to == NoRank:
		s, err = c.user.Recv(in, from, recvTag)
	case memory.Overlap(in, out):
		err = errOverlap
	default:
		s, err = c.post.SendrecvFloats(out, to, sendTag, in, from, recvTag, e.floats(opts))
	}
	return e.received(call, s, err)
}

// Probe waits for a message and describes it as values of T, without receiving
// it. Another goroutine may receive it first; [RecvAppend] has no such race.
//
// Between ranks whose messages may be compressed, a probe may have to fetch one of an
// odd number of bytes. That counts as the match that an [Ssend] waits for.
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
	if counters := c.job.counters; counters != nil {
		defer counters.AddTimeSince(time.Now())
	}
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
	for {
		_, over, _ := r.Test()
		grown, s, found, err := recvAppend(c, call, dst, from, tag, false, opts)
		if found || over || err != nil {
			return grown, s, found, err
		}
		if c.sleeper != nil && r.op.transfer != nil {
			if err := c.sleeper.Sleep(from, tag, r.op.transfer); err != nil {
				return dst, Status{}, false, failed(call, err)
			}
		}
	}
}

func recvAppend[T any](c *Comm, call string, dst []T, from, tag int, wait bool, opts []CallOption) ([]T, Status, bool, error) {
	e := elementOf[T]()
	if err := c.checkRecv(e, from, tag, opts); err != nil || from == NoRank {
		return dst, fromNoRank, err == nil, failed(call, err)
	}
	if counters := c.job.counters; counters != nil {
		defer counters.AddTimeSince(time.Now())
	}
	message, s, err := c.user.Claim(from, tag, wait)
	if message == nil || err != nil {
		return dst, Status{}, false, failed(call, err)
	}
	room := (s.Bytes + e.size - 1) / e.size
	grown := slices.Grow(dst, room)[:len(dst)+room]
	status, err := e.received(call, s, message.Recv(memory.Bytes(grown[len(dst):])[:s.Bytes]))
	if err != nil {
		return dst, status, false, err
	}
	return grown, status, true, nil
}
