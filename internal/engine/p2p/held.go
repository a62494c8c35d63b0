package p2p

import (
	"slices"

	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

// A probe learns the length of a parcel's original only by receiving the parcel. So it takes
// that off the transport's queue, with all that its sender sent before it, and holds them.
// Every receive looks among those first, which keeps the order of matches.

// pattern is the source and the tag of a receive or a probe.
type pattern struct{ from, tag int }

func (p pattern) accepts(s transport.Status) bool {
	return (p.from == s.Source || p.from == transport.AnySource) && (p.tag == s.Tag || p.tag == transport.AnyTag)
}

// letter is a message that is off the transport's queue.
type letter struct {
	comm    *Comm
	status  transport.Status  // of what travels
	claimed transport.Message // until it is fetched
	block   *channel.Block    // afterwards
	err     error             // of the fetch
}

var idleLetters memory.FreeList[letter]

func (c *Comm) newLetter(m transport.Message, s transport.Status) *letter {
	l := idleLetters.Take(func() *letter { return new(letter) })
	*l = letter{comm: c, status: s, claimed: m}
	return l
}

func (l *letter) recycle() {
	if l.err == nil { // Otherwise the transport may still be writing the block.
		l.block.Release()
	}
	*l = letter{}
	idleLetters.Put(l)
}

// fetch gives what travelled.
func (l *letter) fetch() ([]byte, error) {
	if l.block == nil {
		l.block = l.comm.office.Pool.Take(l.status.Bytes)
		l.err, l.claimed = l.claimed.Recv(l.block.Bytes[:l.status.Bytes]), nil
	}
	return l.block.Bytes[:l.status.Bytes], l.err
}

// describe gives the status of the original.
func (l *letter) describe() (transport.Status, error) {
	s := l.status
	if !l.comm.mayBeParcel(s) {
		return s, nil
	}
	came, err := l.fetch()
	if err == nil {
		s.Bytes = l.comm.originalBytes(came)
	}
	return s, err
}

// receive delivers the letter, which must not be used again.
func (l *letter) receive(buf []byte) (transport.Status, error) {
	defer l.recycle()
	if s := l.status; l.block == nil && s.Bytes <= len(buf) {
		return l.comm.arrived(buf, s, l.claimed.Recv(buf[:s.Bytes]))
	}
	came, err := l.fetch()
	if err != nil {
		return l.status, err
	}
	return l.comm.deliver(buf, came, l.status)
}

// Recv implements [transport.Message].
func (l *letter) Recv(buf []byte) error {
	_, err := l.receive(buf)
	return err
}

// find gives the place of the first held letter that p accepts, or -1. It needs the lock.
func (c *Comm) find(p pattern) int {
	return slices.IndexFunc(c.held, func(l *letter) bool { return p.accepts(l.status) })
}

// take removes the first held letter that p accepts, if there is one. It needs the lock.
func (c *Comm) take(p pattern) *letter {
	i := c.find(p)
	if i < 0 {
		return nil
	}
	l := c.held[i]
	c.held = slices.Delete(c.held, i, i+1)
	return l
}

// enter reports false if p accepts a held letter. Otherwise none that it accepts will be held until leave.
func (c *Comm) enter(p pattern) bool {
	c.mu.Lock()
	entered := c.find(p) < 0
	if entered {
		c.waiting = append(c.waiting, p)
	}
	c.mu.Unlock()
	return entered
}

// takeOrEnter takes a held letter, or gives nil and has entered.
func (c *Comm) takeOrEnter(p pattern) (l *letter) {
	for l == nil && !c.enter(p) {
		c.mu.Lock()
		l = c.take(p)
		c.mu.Unlock()
	}
	return l
}

// describeHeld describes the first held letter that p accepts, if there is one.
func (c *Comm) describeHeld(p pattern) (s transport.Status, found bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := c.find(p); i >= 0 {
		s, err = c.held[i].describe()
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

// holdNext holds a rank's oldest message, unless there is none, or another goroutine is about to find it.
func (c *Comm) holdNext(from int) (bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, found, err := c.Comm.Probe(from, transport.AnyTag, false)
	if !found || err != nil || slices.ContainsFunc(c.waiting, func(p pattern) bool { return p.accepts(s) }) {
		return false, err
	}
	m, s, err := c.Comm.Mprobe(from, s.Tag, false)
	if m != nil {
		c.held = append(c.held, c.newLetter(m, s))
	}
	return m != nil, err
}
