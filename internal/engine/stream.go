package engine

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"time"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/coding/structured"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/executor"
	"github.com/skein-hpc/skein/internal/engine/history"
	"github.com/skein-hpc/skein/internal/report"
)

// StreamCodec compresses, exactly, pieces of the byte streams that MPI writes to its sockets. It
// never calls MPI. One goroutine at a time may encode, and any number may use the other methods.
//
// A stream frame holds, in order: a checksum of the whole piece; the lengths of the bytes before and
// after the piece's whole words; those bytes, the former without zeros; and the words, as a frame of package executor.
type StreamCodec struct {
	job     *Job
	history *history.Cache // nil without history
	scratch []byte
}

// NewStreamCodec follows [Job.KeepHistory], if the job keeps history.
func (j *Job) NewStreamCodec() *StreamCodec {
	s := &StreamCodec{job: j}
	if j.history != nil {
		s.history = j.history.ForStreams()
	}
	return s
}

// StreamPiece is part of one write to a socket.
type StreamPiece struct {
	Bytes     []byte
	Header    int // the number of leading bytes that are the transport's, and not an array's
	Following int // the bytes of the same array that come after the piece
	Peer      int // in the world
	Cost      int // the bytes that sending a frame adds to it
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Encode writes a frame into room, which is at least as long as the piece. The frame is nil if the
// piece should go raw, and must otherwise be sent, since history counts on it. skips is the number of
// later pieces of this size that should go raw without a call of Encode.
func (s *StreamCodec) Encode(room []byte, p *StreamPiece) (frame []byte, skips int) {
	j := s.job
	if j.counters != nil {
		defer s.countTime(time.Now())
	}
	words := structured.FindWords(p.Bytes[p.Header:], p.Following)
	start, bound := p.Header+words.Start, codec.Bound{}
	end := start + (len(p.Bytes)-start)&^(words.Width-1)
	what := piece{values: p.Bytes[start:end]}
	if r, found := j.roundings.find(what.values, words.Width, &s.scratch); found {
		what.precision, bound = r.precision, j.settings.BoundFor(config.Send)
	}

	e := encoder{executor: executor.Executor{Width: words.Width, Guessed: what.precision == segment.Precision{}, History: s.history}}
	defer e.executor.Release()
	e.apply(j.selector.PieceEffort(len(p.Bytes), bound, p.Following > 0))
	e.enableHistory(j, &Request{Call: config.Send, Bytes: len(p.Bytes), Bound: bound})

	frame = binary.LittleEndian.AppendUint32(room[:0], crc32.Checksum(p.Bytes, castagnoli))
	frame = wire.AppendVarint(wire.AppendVarint(frame, start), len(p.Bytes)-end)
	frame = append(appendSparse(frame, p.Bytes[:start]), p.Bytes[end:]...)
	wrapping := len(frame) + p.Cost - (len(p.Bytes) - len(what.values))
	what.Peer, what.Total, what.Margin = p.Peer, len(what.values)+p.Following, max(wrapping, 0)
	what.private = e.wantsHistory(len(what.values))
	if !what.private && s.history != nil {
		s.history.Poll()
	}
	coded, _ := e.encode(wire.Resize(&s.scratch, executor.Room(len(what.values)))[:0], &what)
	j.selector.ObserveMessage(e.effort, e.values, e.frames, e.seconds())
	skips = j.selector.TakeSkips(e.effort)
	if len(coded) == 0 || wrapping+len(coded) >= len(what.values) {
		return nil, skips
	}
	return append(frame, coded...), skips
}

func (s *StreamCodec) countTime(start time.Time) {
	s.job.counters.AddTraffic(config.Send, report.Traffic{}, time.Since(start))
}

var (
	errStreamFrame    = errors.New("a frame's header is unsound")
	errStreamChecksum = errors.New("a frame fails its checksum")
)

// Decode writes the piece of a frame into room, and gives its length. The frame cannot be trusted.
func (s *StreamCodec) Decode(room, frame []byte) (int, error) {
	if s.job.counters != nil {
		defer s.countTime(time.Now())
	}
	r := wire.NewReader(frame)
	checksum, before, after := uint32(r.Fixed(4)), r.Varint(0, len(room)), r.Varint(0, len(room))
	readSparse(room[:before], &r)
	tail := r.Take(after)
	coded := r.Rest()
	_, words := executor.FirstFrame(coded)
	if r.Failed() || words < 4 || before+words+after > len(room) {
		return 0, errStreamFrame
	}
	x := executor.Executor{History: s.history}
	if err := x.Decode(room[before:before+words], coded); err != nil {
		return 0, err
	}
	if s.history != nil && !executor.NeedsHistory(coded) {
		s.history.Poll()
	}
	length := before + words + copy(room[before+words:], tail)
	if crc32.Checksum(room[:length], castagnoli) != checksum {
		return 0, errStreamChecksum
	}
	return length, nil
}

// NextDue is [history.Cache.NextDue].
func (s *StreamCodec) NextDue() int {
	if s.history == nil {
		return -1
	}
	return s.history.NextDue()
}

// WriteNotices fills room with notices about history, which must then reach the peer, and gives their length.
func (s *StreamCodec) WriteNotices(room []byte, peer int) int {
	if s.history == nil {
		return 0
	}
	return len(s.history.AppendNotices(room[:0], peer, len(room)))
}

// ReadNotices takes what a peer's [StreamCodec.WriteNotices] wrote.
func (s *StreamCodec) ReadNotices(notices []byte, peer int) error {
	if s.history == nil {
		return errors.New("notices about history have come, which this rank does not keep")
	}
	return s.history.ReadNotices(peer, notices)
}
