package engine

import (
	"errors"
	"time"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/executor"
	"github.com/skein-hpc/skein/internal/engine/history"
	"github.com/skein-hpc/skein/internal/engine/selector"
	"github.com/skein-hpc/skein/internal/report"
)

// StreamCodec compresses, exactly, pieces of the byte streams that MPI writes to its sockets. It
// never calls MPI. One goroutine at a time may encode, and any number may use the other methods.
type StreamCodec struct {
	job     *Job
	hostOf  []int          // by rank in the world
	history *history.Cache // nil without history
	scratch []byte
}

// NewStreamCodec follows [Job.KeepHistory], if the job keeps history. hostOf gives each rank's host.
func (j *Job) NewStreamCodec(hostOf []int) *StreamCodec {
	s := &StreamCodec{job: j, hostOf: hostOf}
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
	// Connection is [history.Address.Connection].
	Connection uint64
	// Waiting is for the pieces of about this length on its connection. It is known only if Watched is set.
	Waiting selector.Waiting
	Watched bool
}

// Encode writes a frame into room, which is at least as long as the piece. The frame is nil if the
// piece should go raw, and must otherwise be sent, since history counts on it. skips is the number of
// later pieces of this size that should go raw without a call of Encode.
func (s *StreamCodec) Encode(room []byte, p *StreamPiece) (frame []byte, skips int) {
	j := s.job
	effort := j.selector.MessageRow(s.hostOf[p.Peer], len(p.Bytes), codec.Bound{}).EffortAfter(p.Waiting, p.Watched, len(p.Bytes))
	if effort.Raw {
		return nil, effort.Skips
	}
	start := sinceStart()
	what, width := s.wordsOf(p)
	e := encoder{executor: executor.Executor{Width: width, Guessed: what.precision == segment.Precision{}, History: s.history}}
	e.apply(effort)
	what.private = e.wantsHistory(len(what.values))
	frame = s.encodeFrame(room, p, &what, &e)
	e.executor.Release()
	outcome := selector.Outcome{Bytes: len(p.Bytes), Wire: len(p.Bytes), Pieces: 1, Saved: e.outcome.Saved, Seconds: s.countTime(start)}
	if frame != nil {
		outcome.Wire = len(frame) + p.Cost
	}
	effort.Observe(outcome)
	return frame, 0
}

// countTime counts the time from start on for the report, and gives it in seconds.
func (s *StreamCodec) countTime(start time.Duration) float64 {
	elapsed := sinceStart() - start
	if s.job.counters != nil {
		s.job.counters.AddTraffic(config.Send, report.Traffic{}, elapsed)
	}
	return elapsed.Seconds()
}

// Decode writes the piece of a frame into room, and gives its length. The frame cannot be trusted.
func (s *StreamCodec) Decode(room, frame []byte) (int, error) {
	start := sinceStart()
	length, err := s.decodeFrame(room, frame)
	s.job.selector.ObserveDecoding(length, s.countTime(start))
	return length, err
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
