package engine

import (
	"errors"
	"time"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/executor"
	"github.com/skein-hpc/skein/internal/engine/history"
	"github.com/skein-hpc/skein/internal/report"
)

// StreamCodec compresses, exactly, pieces of the byte streams that MPI writes to its sockets. It
// never calls MPI. One goroutine at a time may encode, and any number may use the other methods.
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

// Encode writes a frame into room, which is at least as long as the piece. The frame is nil if the
// piece should go raw, and must otherwise be sent, since history counts on it. skips is the number of
// later pieces of this size that should go raw without a call of Encode.
func (s *StreamCodec) Encode(room []byte, p *StreamPiece) (frame []byte, skips int) {
	j := s.job
	if j.counters != nil {
		defer s.countTime(time.Now())
	}
	what, width := s.wordsOf(p)
	bound := codec.Bound{}
	if what.precision != (segment.Precision{}) {
		bound = j.settings.BoundFor(config.Send)
	}
	e := encoder{executor: executor.Executor{Width: width, Guessed: what.precision == segment.Precision{}, History: s.history}}
	defer e.executor.Release()
	e.apply(j.selector.PieceEffort(len(p.Bytes), bound, p.Following > 0))
	e.enableHistory(j, &Request{Call: config.Send, Bytes: len(p.Bytes), Bound: bound})
	what.private = e.wantsHistory(len(what.values))
	frame = s.encodeFrame(room, p, &what, &e)
	j.selector.ObserveMessage(e.effort, e.values, e.frames, e.seconds())
	return frame, j.selector.TakeSkips(e.effort)
}

func (s *StreamCodec) countTime(start time.Time) {
	s.job.counters.AddTraffic(config.Send, report.Traffic{}, time.Since(start))
}

// Decode writes the piece of a frame into room, and gives its length. The frame cannot be trusted.
func (s *StreamCodec) Decode(room, frame []byte) (int, error) {
	if s.job.counters != nil {
		defer s.countTime(time.Now())
	}
	return s.decodeFrame(room, frame)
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
