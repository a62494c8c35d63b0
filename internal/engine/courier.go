package engine

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/executor"
	"github.com/skein-hpc/skein/internal/engine/plan"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/plain"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// Courier turns point-to-point messages into parcels and back. The front door sends them, on
// the program's own tags. Any number of goroutines may use it.
type Courier struct {
	job   *Job
	mark  [MarkBytes]byte
	rank  int
	hosts *topology.Hosts // of the world
}

// NewCourier is collective, and follows [Job.Measure].
func (j *Job) NewCourier(world transport.Comm) (*Courier, error) {
	c := &Courier{job: j, rank: world.Rank(), hosts: world.Hosts()}
	_, _ = rand.Read(c.mark[:]) // It cannot fail.
	return c, plain.New(world).Bcast(c.mark[:], 0)
}

// Outgoing is a message that is about to be sent.
type Outgoing struct {
	Buffer
	Width  int // as in Data
	Bound  codec.Bound
	Peer   int    // in the world
	Ticket uint32 // for the label
	// Leased says that the caller counts down leases. Otherwise Pack does.
	Leased bool
}

// Pack makes a parcel in room, which has [ParcelRoom] bytes, and counts the send. The parcel is nil
// if the original should go. So should as many more of its size as the lease says, without a Pack.
func (c *Courier) Pack(room []byte, m *Outgoing) (parcel []byte, lease int, err error) {
	j := c.job
	e := newEncoder(j, config.Send, m.Bound, wholeFloats(m.Width, m.Length))
	e.apply(j.selector.MessageEffort(m.Length, e.executor.Width, e.executor.Bound))
	e.enableHistory(j, &Request{Call: config.Send, Bytes: m.Length, Bound: e.executor.Bound})
	var start time.Time
	if j.counters != nil {
		start = time.Now()
	}
	if !e.effort.Raw && m.Length <= LongestMessage {
		parcel, err = c.pack(room, m, &e)
		lease = j.selector.ObserveMessage(e.effort, e.values, e.frames, e.seconds(), m.Leased)
	}
	if j.counters == nil {
		return parcel, lease, err
	}
	tally := report.Tally{Calls: 1, Bytes: int64(m.Length), Time: time.Since(start)}
	var traffic report.Traffic
	if c.hosts.Of[m.Peer] != c.hosts.Of[c.rank] {
		traffic = report.Traffic{Plain: tally.Bytes, Sent: int64(cmp.Or(len(parcel), m.Length)), Messages: 1}
	}
	j.counters.AddTraffic(config.Send, traffic, tally.Time)
	if parcel == nil {
		j.counters.AddPassed(config.Send, report.DidNotPay, tally)
	} else {
		j.counters.AddCompressed(config.Send, report.Compressed{Tally: tally, Raw: tally.Bytes, Wire: int64(len(parcel)), Bound: e.bound})
	}
	return parcel, lease, err
}

// pack leaves the figures of its work in e.
func (c *Courier) pack(room []byte, m *Outgoing, e *encoder) ([]byte, error) {
	pool, run := c.job.pool, plan.PieceBytes(m.Length)&^7
	ranges := newRangeFinder(e.executor.Bound, e.executor.Width)
	if m.Length > run {
		if err := ranges.sample(pool, m.Buffer); err != nil {
			return nil, err
		}
	}
	p := newPipeline(*e, c.job.workers, (m.Length+run-1)/run)
	defer p.release()
	// A piece is encoded where it would lie if none of those still under way shrank, and then moved down.
	end, wordBytes, slot := headerBytes, cmp.Or(e.executor.Width, 8), executor.Room(run)
	conclude := func(o *work) error {
		frames, rest := room[:end+len(o.frames)], o.from.bytes
		if len(o.frames) > 0 {
			if rest = rest[len(o.piece.values):]; !memory.Same(frames[end:], o.frames) {
				copy(frames[end:], o.frames)
			}
		}
		if len(rest) > 0 {
			frames = executor.Wrap(frames, rest)
		}
		end = len(frames)
		return nil
	}
	for at, place := 0, end; at < m.Length && p.err == nil; at, place = at+run, place+slot {
		if p.makeRoom(conclude); p.concluded == p.started {
			place = end
		}
		o := work{op: plan.Encode, from: viewOf(pool, m.Buffer, at, min(run, m.Length-at)), frames: room[place:place:min(place+slot, len(room))]}
		p.err = cmp.Or(p.err, o.from.load())
		ranges.widen(o.from.bytes[:ranges.share(len(o.from.bytes))])
		// A message of bytes may end in the middle of a word.
		what := &o.piece
		what.values, what.private = o.from.bytes[:len(o.from.bytes)&^(wordBytes-1)], true
		what.Peer, what.Total, what.Offset, what.Margin = m.Peer, m.Length, at, mostWrapping(m.Length, run)
		what.precision, what.bound = e.precision(plan.Share{Absolute: 1, Pointwise: 1}, ranges.interval, 0)
		p.add(&o)
	}
	err := p.finish(conclude)
	*e = p.encoder
	label := Label{Bytes: m.Length, Ticket: m.Ticket, frames: end - headerBytes}
	if err != nil || label.length() >= m.Length {
		return nil, err
	}
	return c.seal(room, label), nil
}

var errShortParcel = errors.New("its frames end early")

// Unpack writes the original of a parcel, or as much as fits. The parcel may lie in the buffer.
func (c *Courier) Unpack(into Buffer, parcel []byte, l Label) error {
	if counters := c.job.counters; counters != nil {
		defer func(start time.Time) { counters.AddTraffic(config.Send, report.Traffic{}, time.Since(start)) }(time.Now())
	}
	pool, frames := c.job.pool, parcel[headerBytes:][:l.frames]
	if into.overlaps(parcel) {
		block := pool.Take(len(frames))
		defer block.Release()
		frames = block.Bytes[:copy(block.Bytes, frames)]
	}
	c.job.checkAlarm(frames)
	p := newPipeline(newEncoder(c.job, config.Send, codec.Bound{}, 0), c.job.workers, l.Bytes/plan.PieceBytes(l.Bytes))
	defer p.release()
	conclude := func(o *work) error {
		if at := o.into.offset; o.into.block != nil && at < into.Length {
			return into.WriteAt(o.into.bytes[:min(len(o.into.bytes), into.Length-at)], at)
		}
		return nil
	}
	for at := 0; at < l.Bytes && p.err == nil; { // History needs even the frames that do not fit.
		first, bytes := executor.FirstFrame(frames)
		if p.makeRoom(conclude); bytes <= 0 || bytes > l.Bytes-at {
			p.err = cmp.Or(p.err, errShortParcel)
			break
		}
		o := work{op: plan.Decode, frames: first}
		if into.Scattered == nil && at+bytes <= into.Length {
			o.into = view{bytes: into.Bytes[at : at+bytes]}
		} else {
			block := pool.Take(bytes)
			o.into = view{bytes: block.Bytes[:bytes], block: block, offset: at}
		}
		p.add(&o)
		at, frames = at+bytes, frames[len(first):]
	}
	if err := p.finish(conclude); err != nil {
		return fmt.Errorf("a compressed message is damaged: %w", err)
	}
	return nil
}
