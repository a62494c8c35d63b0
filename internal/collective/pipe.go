package collective

import (
	"fmt"

	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

const (
	headTag, tailTag = 0, 1

	// Between hosts a message travels as a head and some tails, each under the
	// 64 KiB eager limit of Open MPI's TCP transport. A longer one would wait
	// for a reply that queues behind the data going the other way.
	fragmentBytes = 63 << 10
	// Within a host, only the longest pieces need a tail.
	localFragmentBytes = pieceBytes + overheadBytes
	overheadBytes      = 256 // the header, and what encoding may add to a piece
	maxFragments       = (maxPieceBytes+overheadBytes)/fragmentBytes + 1

	window      = 8 // messages in flight, in each direction
	stagedSlots = 4
)

// A pipe is the messages that one rank has in flight during one call, and all
// the scratch memory of that call.
//
// An algorithm is written as a straight sequence of sends and receives. A send
// encodes at once. A receive is only posted, and takes effect later, in order,
// when the window is full or the algorithm awaits it. So transfer overlaps with
// the codec's work, and yet timing never decides the order of anything.
//
// It cannot deadlock, even if no message is buffered, provided that the ranks
// go through one common sequence of steps, in each of which a rank expects at
// most one message and then sends fewer than window.
//
// After an error, its methods do nothing.
type pipe struct {
	session
	coder    segment.Coder
	out      [window]outgoing
	in       [window]incoming
	kept     []byte              // a message that goes to many ranks
	decoded  []byte              // a piece on its way into a sum
	partials [stagedSlots][]byte // a host's contributions
	sums     [stagedSlots][]byte // sums that are made for another rank
}

// session is the part of a pipe that lasts for one call.
type session struct {
	t transport.Comm
	*topology
	Options
	extent extent
	begun  bool // the coder has been told of this call
	stats  Stats
	err    error

	// Counts of messages. An opened one has receives posted for its tails.
	sent, posted, opened, done int

	relayTo  [4]int // ranks that get a copy of every message received
	relaying int
}

// fragments is the transfers of one message.
type fragments struct {
	requests [maxFragments]transport.Request
	n        int
}

type outgoing struct {
	buf []byte
	fragments
	posted int // receives that were posted before it
}

type incoming struct {
	buf []byte
	fragments
	header header
	from   int
	total  int
	dst    []byte
	addend segment.Term // if it has values, dst becomes their sum with the piece
}

// idlePipes grows with the number of calls that run at once in this process.
var idlePipes memory.FreeList[pipe]

func (p *pipe) release() {
	p.session = session{}
	idlePipes.Put(p)
}

func newPipe() *pipe {
	p := new(pipe)
	p.reserve(pieceBytes)
	return p
}

// reserve makes room for pieces of some bytes, before a call's first transfer. Room
// that is never touched still counts towards the garbage that Go lets pile up.
func (p *pipe) reserve(piece int) {
	messageBytes := piece + overheadBytes
	if len(p.kept) >= messageBytes {
		return
	}
	slab := memory.Bytes(make([]uint64, (2+2*window+2*stagedSlots)*messageBytes/8))
	buffer := func() (buf []byte) {
		buf, slab = slab[:messageBytes:messageBytes], slab[messageBytes:]
		return buf
	}
	p.kept, p.decoded = buffer(), buffer()
	for i := range window {
		p.out[i].buf, p.in[i].buf = buffer(), buffer()
	}
	for i := range stagedSlots {
		p.partials[i], p.sums[i] = buffer(), buffer()
	}
}

func (p *pipe) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *pipe) fragmentFor(peer int) int {
	if p.remote(peer) {
		return fragmentBytes
	}
	return localFragmentBytes
}

// track adds a transfer that has just been started to f.
func (p *pipe) track(f *fragments, r transport.Request, err error) {
	if p.fail(err); p.err == nil {
		f.requests[f.n] = r
		f.n++
	}
}

// settle waits for the transfers of f.
func (p *pipe) settle(f *fragments) {
	for i := 0; i < f.n && p.err == nil; i++ {
		_, p.err = f.requests[i].Wait()
	}
	*f = fragments{}
}

// nextBuffer is where to build the next message to be sent.
func (p *pipe) nextBuffer() []byte {
	out := &p.out[p.sent%window]
	// The peer may be waiting in the same way, for this rank to take its tails.
	for out.n > 0 && p.opened < out.posted && p.err == nil {
		p.open()
	}
	p.settle(&out.fragments)
	return out.buf
}

// transmit sends a message that lies in nextBuffer and stands for raw bytes.
func (p *pipe) transmit(to int, message []byte, raw int) {
	out := &p.out[p.sent%window]
	out.posted = p.posted
	p.sent++
	if p.remote(to) {
		p.stats.Raw += int64(raw)
		p.stats.Wire += int64(len(message))
	}
	for at, length := 0, p.fragmentFor(to); at < len(message) && p.err == nil; at += length {
		fragment := message[at:min(at+length, len(message))]
		var r transport.Request
		var err error
		switch {
		case at > 0:
			r, err = p.t.Isend(fragment, to, tailTag)
		case p.sent%window == 0 && p.sent > window:
			// Eager sends alone would let a quick rank fill a slow one's memory.
			r, err = p.t.Issend(fragment, to, headTag)
		default:
			r, err = p.t.Isend(fragment, to, headTag)
		}
		p.track(&out.fragments, r, err)
	}
}

// send sends a piece of a buffer of total bytes. Within a host it goes raw.
// An empty piece is neither sent nor expected.
func (p *pipe) send(to int, piece []byte, total int, s share) (rounding segment.Rounding) {
	if len(piece) == 0 || p.err != nil {
		return rounding
	}
	if !p.remote(to) {
		s = uncompressed
	}
	message, rounding := p.pack(p.nextBuffer(), piece, total, s)
	p.transmit(to, message, len(piece))
	return rounding
}

// forward sends a message as it is.
func (p *pipe) forward(to int, message []byte, raw int) {
	if raw > 0 && p.err == nil {
		buf := p.nextBuffer()
		p.transmit(to, buf[:copy(buf, message)], raw)
	}
}

// expect posts a receive into dst, a piece of a buffer of total bytes. With an
// addend, which may be dst, dst becomes its sum with what arrives.
func (p *pipe) expect(from int, dst, addend []byte, total int) {
	if len(dst) == 0 {
		return
	}
	if p.await(p.posted + 1 - window); p.err != nil {
		return
	}
	in := &p.in[p.posted%window]
	*in = incoming{buf: in.buf, from: from, total: total, dst: dst, addend: segment.Term{Values: addend}}
	p.posted++
	r, err := p.t.Irecv(in.buf[:p.fragmentFor(from)], from, headTag)
	p.track(&in.fragments, r, err)
}

// lastExpected may be amended until the next expect or await.
func (p *pipe) lastExpected() *incoming { return &p.in[(p.posted+window-1)%window] }

// open waits for the head of the oldest unopened message, and posts its tails.
func (p *pipe) open() {
	in := &p.in[p.opened%window]
	p.opened++
	if p.settle(&in.fragments); p.err != nil {
		return
	}
	in.header = readHeader(in.buf)
	end := headerBytes + in.header.length
	switch {
	case in.header.total != in.total:
		p.fail(fmt.Errorf("lengths disagree: rank %d has %d bytes where rank %d has %d", in.from, in.header.total, p.rank, in.total))
	case in.header.piece != len(in.dst):
		p.fail(fmt.Errorf("lengths disagree: rank %d sent a piece of %d bytes where rank %d expected %d", in.from, in.header.piece, p.rank, len(in.dst)))
	case !in.header.sound():
		p.fail(fmt.Errorf("a message from rank %d is damaged", in.from))
	}
	length := p.fragmentFor(in.from)
	for at := length; at < end && p.err == nil; at += length {
		r, err := p.t.Irecv(in.buf[at:min(at+length, end)], in.from, tailTag)
		p.track(&in.fragments, r, err)
	}
}

// await completes the first n receives of this call.
func (p *pipe) await(n int) {
	for p.done < n && p.err == nil {
		if p.opened == p.done {
			p.open()
		}
		in := &p.in[p.done%window]
		p.done++
		if p.settle(&in.fragments); p.err != nil {
			return
		}
		message := in.buf[:headerBytes+in.header.length]
		for _, rank := range p.relayTo[:p.relaying] {
			p.forward(rank, message, len(in.dst))
		}
		p.deliver(in, message)
		in.dst, in.addend = nil, segment.Term{}
	}
}

func (p *pipe) deliver(in *incoming, message []byte) {
	p.extent.merge(in.header.low, in.header.high)
	if in.addend.Values == nil {
		assign(in.dst, p.unpack(in.dst, message, in.from))
	} else {
		p.addTo(in.dst, in.addend, message, in.from)
	}
}

func (p *pipe) drain() {
	p.await(p.posted)
	for i := range p.out {
		p.settle(&p.out[(p.sent+i)%window].fragments)
	}
}

const nobody = -1

// assign is copy, free where dst is src.
func assign(dst, src []byte) {
	if !memory.Same(dst, src) {
		copy(dst, src)
	}
}
