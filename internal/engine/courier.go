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
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/plain"
)

// Courier turns point-to-point messages into parcels and back. The front door sends them, on
// the program's own tags. Any number of goroutines may use it.
type Courier struct {
	job  *Job
	mark [MarkBytes]byte
}

// NewCourier is collective, and follows [Job.Measure].
func (j *Job) NewCourier(world transport.Comm) (*Courier, error) {
	c := &Courier{job: j}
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
	e := newEncoder(j, m.Bound, wholeFloats(m.Width, m.Length))
	defer e.executor.Release()
	e.apply(j.selector.MessageEffort(m.Length, e.executor.Width, e.executor.Bound))
	e.remember(j, &Request{Call: config.Send, Bytes: m.Length, Bound: e.executor.Bound})
	var start time.Time
	if j.counters != nil {
		start = time.Now()
	}
	if !e.effort.Raw && m.Length <= LongestMessage {
		parcel, err = c.pack(room, m, &e)
		lease = j.selector.ObserveMessage(e.effort, e.values, e.frames, e.time.Seconds(), m.Leased)
	}
	if j.counters == nil {
		return parcel, lease, err
	}
	tally := report.Tally{Calls: 1, Bytes: int64(m.Length), Time: time.Since(start)}
	if parcel == nil {
		j.counters.AddPassed(config.Send, report.DidNotPay, tally)
	} else {
		j.counters.AddCompressed(config.Send, report.Compressed{Tally: tally, Raw: tally.Bytes, Wire: int64(len(parcel)), Bound: e.bound})
	}
	return parcel, lease, err
}

func (c *Courier) pack(room []byte, m *Outgoing, e *encoder) ([]byte, error) {
	pool, frames, run := c.job.pool, room[headerBytes:headerBytes], plan.PieceBytes(m.Length)&^7
	what := piece{private: true}
	what.Peer, what.Total, what.Margin = m.Peer, m.Length, mostWrapping(m.Length, run)
	survey := newSurvey(e.executor.Bound, e.executor.Width)
	if m.Length > run {
		if err := survey.sample(pool, m.Buffer); err != nil {
			return nil, err
		}
	}
	for at := 0; at < m.Length; at += run {
		v := viewOf(pool, m.Buffer, at, min(run, m.Length-at))
		if err := v.load(); err != nil {
			v.release()
			return nil, err
		}
		survey.widen(v.bytes)
		precision, bound := e.precision(plan.Share{Absolute: 1, Pointwise: 1}, survey.extent, 0)
		// A message of bytes may end in the middle of a word.
		words, before := v.bytes[:len(v.bytes)&^(cmp.Or(e.executor.Width, 8)-1)], len(frames)
		what.values, what.Offset = words, at
		if frames, _ = e.encode(frames, &what, precision, bound); len(frames) == before {
			words = nil
		}
		if rest := v.bytes[len(words):]; len(rest) > 0 {
			frames = executor.Wrap(frames, rest)
		}
		v.release()
	}
	label := Label{Bytes: m.Length, Ticket: m.Ticket, frames: len(frames)}
	if label.length() >= m.Length {
		return nil, nil
	}
	return c.seal(room, label), nil
}

var errShortParcel = errors.New("its frames end early")

// Unpack writes the original of a parcel, or as much as fits. The parcel may lie in the buffer.
func (c *Courier) Unpack(into Buffer, parcel []byte, l Label) error {
	frames := parcel[headerBytes:][:l.frames]
	if into.overlaps(parcel) {
		block := c.job.pool.Take(len(frames))
		defer block.Release()
		frames = block.Bytes[:copy(block.Bytes, frames)]
	}
	for at := 0; at < l.Bytes; { // History needs even the frames that do not fit.
		first, bytes := executor.FirstFrame(frames)
		err := errShortParcel
		if bytes > 0 && bytes <= l.Bytes-at {
			err = c.unpackFrame(into, at, bytes, first)
		}
		if err != nil {
			return fmt.Errorf("a compressed message is damaged: %w", err)
		}
		at, frames = at+bytes, frames[len(first):]
	}
	return nil
}

func (c *Courier) unpackFrame(into Buffer, at, bytes int, frame []byte) error {
	e := executor.Executor{Ledger: c.job.ledger}
	if into.Scattered == nil && at+bytes <= into.Length {
		return e.Decode(into.Bytes[at:at+bytes], frame)
	}
	block := c.job.pool.Take(bytes)
	defer block.Release()
	if err := e.Decode(block.Bytes[:bytes], frame); err != nil || at >= into.Length {
		return err
	}
	return into.WriteAt(block.Bytes[:min(bytes, into.Length-at)], at)
}
