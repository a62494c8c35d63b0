package channel

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// A loop is a wire that delivers each rank's sends to the other of two, in order for each tag.
type loop struct {
	unreceived  map[int][]*transfer // by tag
	lengths     []int               // of all the sends
	synchronous int                 // how many of them wait for their receives
}

// A transfer is a send, or a receive that takes the oldest send with its tag when it is tested.
type transfer struct {
	loop *loop // nil for a send
	buf  []byte
	tag  int
	done bool
}

func (l *loop) Isend(buf []byte, _, tag int) (transport.Request, error) {
	send := &transfer{buf: buf}
	l.unreceived[tag], l.lengths = append(l.unreceived[tag], send), append(l.lengths, len(buf))
	return send, nil
}

func (l *loop) Issend(buf []byte, to, tag int) (transport.Request, error) {
	l.synchronous++
	return l.Isend(buf, to, tag)
}

func (l *loop) Irecv(buf []byte, _, tag int) (transport.Request, error) {
	return &transfer{loop: l, buf: buf, tag: tag}, nil
}

func (r *transfer) Test() (transport.Status, bool, error) {
	if r.loop == nil || len(r.loop.unreceived[r.tag]) == 0 {
		return transport.Status{}, r.done, nil
	}
	send := r.loop.unreceived[r.tag][0]
	r.loop.unreceived[r.tag], send.done = r.loop.unreceived[r.tag][1:], true
	if len(send.buf) > len(r.buf) {
		return transport.Status{}, true, &transport.TruncatedError{Bytes: len(send.buf), Room: len(r.buf)}
	}
	return transport.Status{Bytes: copy(r.buf, send.buf)}, true, nil
}

func (r *transfer) Wait() (transport.Status, error) {
	return transport.Status{}, errors.New("it waited")
}

// A pair is the channels of rank 0, which sends, and of rank 1.
type pair struct {
	loop
	sender, receiver Channel
	outbox           Outbox
}

func newPair(hosts *topology.Hosts) *pair {
	p := &pair{loop: loop{unreceived: map[int][]*transfer{}}}
	p.sender, p.receiver = New(p, NewPool(false), 0, hosts), New(p, NewPool(false), 1, hosts)
	return p
}

func (p *pair) send(e Envelope, frames []byte, form Form) error {
	m := p.sender.pool.NewMessage(e)
	defer m.Release()
	m.Frames = append(m.Frames, frames...)
	_, err := p.sender.Send(&p.outbox, &m, Address{Peer: 1, Form: form})
	return err
}

func (p *pair) receive(want Envelope, form Form) (m Message, arrived bool, err error) {
	var r Receipt
	if err = p.receiver.Expect(&r, Address{Form: form}, want); err == nil {
		arrived, err = p.receiver.Collect(&r, &m, false)
	}
	return m, arrived, err
}

func TestAMessageArrivesWholeInFragments(t *testing.T) {
	apart, together := topology.Even(2, 1), topology.Even(1, 2)
	for _, c := range []struct {
		hosts            *topology.Hosts
		form             Form
		bytes, transfers int
	}{
		{apart, Fragments, 0, 1}, {apart, Fragments, FragmentBytes - envelopeBytes, 1}, {apart, Fragments, FragmentBytes - envelopeBytes + 1, 2},
		{apart, Fragments, 300_000, 5}, {together, Fragments, 300_000, 2}, {apart, Whole, 300_000, 1},
	} {
		p, frames, e := newPair(c.hosts), make([]byte, c.bytes), Envelope{Total: 1 << 40, Plain: c.bytes, Low: -1.5, High: 2}
		_, _ = rand.NewChaCha8([32]byte{}).Read(frames)
		sendErr := p.send(e, frames, c.form)
		m, arrived, err := p.receive(Envelope{Total: e.Total, Plain: e.Plain}, c.form)
		if !arrived || m.Envelope != e || !bytes.Equal(m.Frames, frames) || len(p.lengths) != c.transfers {
			t.Errorf("%d bytes went as %v, and arrived (%v) with %+v: %v", c.bytes, p.lengths, arrived, m.Envelope, errors.Join(sendErr, err))
		}
	}
}

func TestLengthsThatDisagreeAreAnError(t *testing.T) {
	want := Envelope{Total: 4000, Plain: 1000}
	for _, sent := range []Envelope{{Total: 4004, Plain: 1000}, {Total: 4000, Plain: 996}, {Total: 40_000, Plain: 10_000}} {
		p := newPair(topology.Even(2, 1))
		sendErr := p.send(sent, make([]byte, sent.Plain), Fragments)
		if _, arrived, err := p.receive(want, Fragments); arrived || !strings.Contains(fmt.Sprint(err), "lengths disagree") {
			t.Errorf("%+v gave %v", sent, errors.Join(sendErr, err))
		}
	}
}

func TestASenderWaitsOnceForEachCredit(t *testing.T) {
	const messages, length = 1000, 16<<10 - envelopeBytes - bookkeepingBytes
	for ranks, want := range map[int]int{2: messages / 65, 64: messages / 17, 10_000: messages / 9} {
		p := newPair(topology.Even(ranks, 1))
		for range messages {
			if err := p.send(Envelope{Plain: length}, make([]byte, length), Fragments); err != nil {
				t.Fatal(err)
			}
		}
		if p.synchronous != want {
			t.Errorf("among %d ranks %d sends were synchronous, not %d", ranks, p.synchronous, want)
		}
	}
}

func TestASendKeepsItsMemoryUntilItCompletes(t *testing.T) {
	p, e := newPair(topology.Even(2, 1)), Envelope{Plain: 100}
	p.outbox.Epoch = 3
	if err := errors.Join(p.send(e, make([]byte, 100), Fragments), p.outbox.Reap(false)); err != nil {
		t.Fatal(err)
	}
	sent := p.unreceived[0][0].buf
	if memory.Overlap(p.sender.pool.Take(capacity(100)).Bytes, sent) || !p.outbox.Holds(3) || p.outbox.Holds(2) {
		t.Error("a send that is under way lost its memory, or its epoch")
	}
	_, _, err := p.receive(e, Fragments)
	if err = errors.Join(err, p.outbox.Reap(false)); err != nil || p.outbox.Holds(3) || !memory.Same(p.sender.pool.Take(capacity(100)).Bytes, sent) {
		t.Errorf("a send that completed kept its memory: %v", err)
	}
}

func TestSizeClassesWasteLittle(t *testing.T) {
	lengths := map[int]int{}
	for bytes := 0; bytes < 1<<30; bytes += bytes/50 + 1 {
		class, length := sizeClass(bytes)
		if other, seen := lengths[class]; length < bytes || length > max(bytes+bytes/4, 512) || seen && other != length {
			t.Fatalf("%d bytes get a block of %d in class %d, which also has blocks of %d", bytes, length, class, other)
		}
		lengths[class] = length
	}
}

func TestAPoolKeepsLimitedIdleMemory(t *testing.T) {
	pool, blocks := NewPool(true), make([]*Block, 2*offHeapIdleBytes>>20)
	for i := range blocks {
		blocks[i] = pool.Take(1 << 20)
	}
	for _, b := range blocks {
		b.Release()
	}
	if idle := pool.idleBytes.Load(); idle != offHeapIdleBytes {
		t.Errorf("%d bytes are idle", idle)
	}
}

// FuzzEnvelope gives a receiver any head and tail. What it accepts must be what was expected, and what was sent.
func FuzzEnvelope(f *testing.F) {
	for _, plain := range []int{0, 100, FragmentBytes} {
		p := newPair(topology.Even(2, 1))
		if err := p.send(Envelope{Total: 1 << 20, Plain: plain}, make([]byte, plain), Fragments); err != nil {
			f.Fatal(err)
		}
		for _, cut := range []int{0, 1, envelopeBytes} {
			head := p.unreceived[0][0].buf
			f.Add(head[:len(head)-cut], make([]byte, envelopeBytes), uint16(plain))
			f.Add(head, make([]byte, envelopeBytes-cut), uint16(plain))
		}
	}
	f.Fuzz(func(t *testing.T, head, tail []byte, plain uint16) {
		p, want := newPair(topology.Even(2, 1)), Envelope{Total: 1 << 20, Plain: int(plain)}
		p.unreceived[0], p.unreceived[1] = []*transfer{{buf: head}}, []*transfer{{buf: tail}}
		m, arrived, _ := p.receive(want, Fragments)
		if arrived && (m.Total != want.Total || m.Plain != want.Plain || len(head) < envelopeBytes || !bytes.HasPrefix(append(head[envelopeBytes:len(head):len(head)], tail...), m.Frames)) {
			t.Errorf("it accepted %+v with %d bytes of frames, from a head of %d and a tail of %d", m.Envelope, len(m.Frames), len(head), len(tail))
		}
	})
}
