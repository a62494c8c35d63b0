package p2p

import (
	"slices"

	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

// A probe can learn the original length of a compressed message only by receiving the message early. So it takes that
// message off the transport's queue, with all that the same sender sent before it, and keeps them in a queue of
// unexpected messages. Every receive looks in that queue first, which preserves the order of matches.

// pattern is the source and the tag of a receive or a probe.
type pattern struct{ from, tag int }

func (p pattern) accepts(s transport.Status) bool {
	return (p.from == s.Source || p.from == transport.AnySource) && (p.tag == s.Tag || p.tag == transport.AnyTag)
}

// unexpected is a message that has been taken off the transport's queue before any receive asked for it.
type unexpected struct {
	comm    *Comm
	status  transport.Status  // of the message as it travels
	matched transport.Message // the transport's handle, until the message is fetched
	block   *channel.Block    // the message, once it has been fetched
	err     error             // of the fetch
}

var idleUnexpected memory.FreeList[unexpected]

func (c *Comm) newUnexpected(m transport.Message, s transport.Status) *unexpected {
	u := idleUnexpected.Take(func() *unexpected { return new(unexpected) })
	*u = unexpected{comm: c, status: s, matched: m}
	return u
}

func (u *unexpected) recycle() {
	if u.err == nil { // Otherwise the transport may still be writing the block.
		u.block.Release()
	}
	*u = unexpected{}
	idleUnexpected.Put(u)
}

// fetch receives the message from the transport, unless it has done so before, and returns it as it travelled.
func (u *unexpected) fetch() ([]byte, error) {
	if u.block == nil {
		u.block = u.comm.endpoint.Pool.Take(u.status.Bytes)
		u.err, u.matched = u.matched.Recv(u.block.Bytes[:u.status.Bytes]), nil
	}
	return u.block.Bytes[:u.status.Bytes], u.err
}

// describe gives the status of the original.
func (u *unexpected) describe() (transport.Status, error) {
	s := u.status
	if !u.comm.mayBeCompressed(s) {
		return s, nil
	}
	message, err := u.fetch()
	if err == nil {
		s.Bytes = u.comm.originalBytes(message)
	}
	return s, err
}

// receive delivers the message, which must not be used again.
func (u *unexpected) receive(buf []byte) (transport.Status, error) {
	defer u.recycle()
	if s := u.status; u.block == nil && s.Bytes <= len(buf) {
		return u.comm.arrived(buf, s, u.matched.Recv(buf[:s.Bytes]))
	}
	message, err := u.fetch()
	if err != nil {
		return u.status, err
	}
	return u.comm.deliver(buf, message, u.status)
}

// Recv implements [transport.Message].
func (u *unexpected) Recv(buf []byte) error {
	_, err := u.receive(buf)
	return err
}

// find gives the index of the first unexpected message that p accepts, or -1. The caller holds the lock.
func (c *Comm) find(p pattern) int {
	return slices.IndexFunc(c.unexpected, func(u *unexpected) bool { return p.accepts(u.status) })
}

// take removes the first unexpected message that p accepts, if there is one. The caller holds the lock.
func (c *Comm) take(p pattern) *unexpected {
	i := c.find(p)
	if i < 0 {
		return nil
	}
	u := c.unexpected[i]
	c.unexpected = slices.Delete(c.unexpected, i, i+1)
	return u
}

// enter announces that the caller is about to look for p in the transport. Until leave, no probe will take a message
// that p accepts. If such a message has been taken already, enter does nothing and reports false.
func (c *Comm) enter(p pattern) bool {
	c.mu.Lock()
	entered := c.find(p) < 0
	if entered {
		c.waiting = append(c.waiting, p)
	}
	c.mu.Unlock()
	return entered
}

// takeOrEnter removes and returns an unexpected message that p accepts. If there is none, it enters p and returns nil.
func (c *Comm) takeOrEnter(p pattern) (u *unexpected) {
	for u == nil && !c.enter(p) {
		c.mu.Lock()
		u = c.take(p)
		c.mu.Unlock()
	}
	return u
}

// describeUnexpected describes the first unexpected message that p accepts, if there is one.
func (c *Comm) describeUnexpected(p pattern) (s transport.Status, found bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := c.find(p); i >= 0 {
		s, err = c.unexpected[i].describe()
		found = err == nil
	}
	return s, found, err
}

func (c *Comm) leave(p pattern) {
	c.mu.Lock()
	last := len(c.waiting) - 1
	c.waiting[slices.Index(c.waiting, p)] = c.waiting[last]
	c.waiting = c.waiting[:last]
	c.mu.Unlock()
}

// receiveEarly moves a rank's oldest message to the queue of unexpected ones. It reports false if there is no message,
// or if another goroutine is about to find it.
func (c *Comm) receiveEarly(from int) (bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, found, err := c.Comm.Probe(from, transport.AnyTag, false)
	if !found || err != nil || slices.ContainsFunc(c.waiting, func(p pattern) bool { return p.accepts(s) }) {
		return false, err
	}
	m, s, err := c.Comm.Mprobe(from, s.Tag, false)
	if m != nil {
		c.unexpected = append(c.unexpected, c.newUnexpected(m, s))
	}
	return m != nil, err
}
