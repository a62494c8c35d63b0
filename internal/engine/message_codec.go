package engine

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"sync/atomic"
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

// MessageCodec compresses the Go library's point-to-point messages, and decompresses them. Package p2p
// sends them, on the program's own tags. Any number of goroutines may use it.
type MessageCodec struct {
	job   *Job
	magic [magicBytes]byte
	rank  int
	hosts *topology.Hosts // of the world

	decoding atomic.Int64 // all the nanoseconds that Decompress has taken
}

// NewMessageCodec has the ranks agree on a magic. It is collective, and follows [Job.Measure].
func (j *Job) NewMessageCodec(world transport.Comm) (*MessageCodec, error) {
	c := &MessageCodec{job: j, rank: world.Rank(), hosts: world.Hosts()}
	_, _ = rand.Read(c.magic[:]) // It cannot fail.
	return c, plain.New(world).Bcast(c.magic[:], 0)
}

// Outgoing is a message that is about to be sent.
type Outgoing struct {
	Bytes []byte
	Width int // as in Data
	Bound codec.Bound
	Peer  int    // in the world
	Batch *Batch // that it is part of, or nil
}

// Compress makes a compressed message in room, which has [CompressRoom] bytes, and counts the send for the
// report. It returns nil if the original should be sent.
func (c *MessageCodec) Compress(room []byte, m *Outgoing) (compressed []byte) {
	j, length := c.job, len(m.Bytes)
	e := newEncoder(j, config.Send, m.Bound, wholeFloats(m.Width, length))
	row := j.selector.MessageRow(c.hosts.Of[m.Peer], length, e.executor.Bound)
	e.apply(row.Effort(length))
	var start time.Time
	if j.counters != nil {
		start = time.Now()
	}
	if !e.effort.Raw && length <= LongestMessage {
		compressed = c.compress(room, m, &e)
		e.outcome.Bytes, e.outcome.Wire = length, cmp.Or(len(compressed), length)
		e.effort.Observe(e.outcome)
	}
	if m.Batch.add(row, cmp.Or(len(compressed), length)); j.counters == nil {
		return compressed
	}
	tally := report.Tally{Calls: 1, Bytes: int64(length), Time: time.Since(start)}
	var traffic report.Traffic
	if c.hosts.Of[m.Peer] != c.hosts.Of[c.rank] {
		traffic = report.Traffic{Plain: tally.Bytes, Sent: int64(cmp.Or(len(compressed), length)), Messages: 1}
	}
	j.counters.AddTraffic(config.Send, traffic, tally.Time)
	if compressed == nil {
		j.counters.AddPassed(config.Send, report.DidNotPay, tally)
	} else {
		j.counters.AddCompressed(config.Send, report.Compressed{Tally: tally, Raw: tally.Bytes, Wire: int64(len(compressed)), Bound: e.bound})
	}
	return compressed
}

// compress leaves the statistics of its work in e. Nothing in it can fail, since the message is contiguous.
func (c *MessageCodec) compress(room []byte, m *Outgoing, e *encoder) []byte {
	length := len(m.Bytes)
	pieceBytes, ranges := plan.PieceBytes(length)&^7, newRangeFinder(e.executor.Bound, e.executor.Width)
	if length > pieceBytes {
		_ = ranges.sample(c.job.pool, Direct(m.Bytes))
	}
	p := newPipeline(*e, c.job.workers, (length+pieceBytes-1)/pieceBytes)
	defer p.release()
	// A piece is encoded where it would lie if none of those still under way shrank, and is then moved down.
	end, wordBytes, slot := headerBytes, cmp.Or(e.executor.Width, 8), executor.Room(pieceBytes)
	conclude := func(w *work) {
		frames, rest := room[:end+len(w.frames)], w.from.bytes
		if len(w.frames) > 0 {
			if rest = rest[len(w.piece.values):]; !memory.Same(frames[end:], w.frames) {
				copy(frames[end:], w.frames)
			}
		}
		if len(rest) > 0 {
			frames = executor.Wrap(frames, rest)
		}
		end = len(frames)
	}
	for at, place := 0, end; at < length; at, place = at+pieceBytes, place+slot {
		if p.makeRoom(conclude); p.concluded == p.started {
			place = end
		}
		from := m.Bytes[at:min(at+pieceBytes, length)]
		w := work{op: plan.Encode, from: view{bytes: from}, frames: room[place:place:min(place+slot, len(room))]}
		ranges.widen(from[:ranges.share(len(from))])
		what := &w.piece
		what.values, what.private = from[:len(from)&^(wordBytes-1)], true // A message of bytes may end in the middle of a word.
		what.Peer, what.Total, what.Offset, what.Margin = m.Peer, length, at, mostOverhead(length, pieceBytes)
		what.precision, what.bound = e.precision(plan.Share{Absolute: 1, Pointwise: 1}, ranges.interval, 0)
		p.add(&w)
	}
	_ = p.finish(conclude)
	*e = p.encoder
	if h := (Header{Bytes: length, frames: end - headerBytes}); h.length() < length {
		return c.seal(room, h)
	}
	return nil
}

var errShortMessage = errors.New("its frames end early")

// Decompress writes the original of a compressed message into a buffer, or as much of it as fits. The
// message may itself lie in the buffer.
func (c *MessageCodec) Decompress(into, message []byte, h Header) error {
	defer func(start time.Duration) {
		elapsed := sinceStart() - start
		c.decoding.Add(int64(elapsed))
		c.job.counters.AddTraffic(config.Send, report.Traffic{}, elapsed)
	}(sinceStart())
	pool, frames := c.job.pool, message[headerBytes:][:h.frames]
	if memory.Overlap(into, message) {
		block := pool.Take(len(frames))
		defer block.Release()
		frames = block.Bytes[:copy(block.Bytes, frames)]
	}
	c.job.checkAlarm(frames)
	p := newPipeline(newEncoder(c.job, config.Send, codec.Bound{}, 0), c.job.workers, h.Bytes/plan.PieceBytes(h.Bytes))
	defer p.release()
	conclude := func(w *work) { // A frame that does not fit whole has been decoded into a block.
		if w.into.block != nil && w.into.offset < len(into) {
			copy(into[w.into.offset:], w.into.bytes)
		}
	}
	for at := 0; at < h.Bytes && p.err == nil; { // History needs even the frames that do not fit.
		first, bytes := executor.FirstFrame(frames)
		if p.makeRoom(conclude); bytes <= 0 || bytes > h.Bytes-at {
			p.err = cmp.Or(p.err, errShortMessage)
			break
		}
		w := work{op: plan.Decode, frames: first}
		if at+bytes <= len(into) {
			w.into = view{bytes: into[at : at+bytes]}
		} else {
			block := pool.Take(bytes)
			w.into = view{bytes: block.Bytes[:bytes], block: block, offset: at}
		}
		p.add(&w)
		at, frames = at+bytes, frames[len(first):]
	}
	if err := p.finish(conclude); err != nil {
		return fmt.Errorf("a compressed message is damaged: %w", err)
	}
	return nil
}
