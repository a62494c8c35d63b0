package engine

import (
	"encoding/binary"
	"errors"

	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/coding/series"
	"github.com/skein-hpc/skein/internal/coding/structured"
	"github.com/skein-hpc/skein/internal/engine/executor"
	"github.com/skein-hpc/skein/internal/engine/history"
)

// A stream frame holds, in order:
//
//   - as one varint, the lengths of the bytes before and after the piece's whole words, which are its envelope;
//   - the short header of a frame of package executor;
//   - unless that frame has history, and so holds them itself: a checksum of the whole piece, and the envelope, with
//     the zeros before the words left out;
//   - the frame's body.
const (
	afterBits = 3
	// mostWrapping is the most bytes that the first two take.
	mostWrapping = 3 + executor.MostShortBytes
	// A frame with history may be seedBytes longer than a piece of up to longestSeed. Otherwise a series of short
	// pieces that do not shrink alone would never have a first step to predict from.
	seedBytes, longestSeed = 24, 2 << 10
)

// streamWords is the whole words of a [StreamPiece], which begin at start.
type streamWords struct {
	piece
	start int
}

// wordsOf finds a piece's words and their width, and the precision to which they were rounded, if they were.
func (s *StreamCodec) wordsOf(p *StreamPiece) (what streamWords, width int) {
	words := structured.FindWords(p.Bytes[p.Header:], p.Following)
	what.start = p.Header + words.Start
	what.values = p.Bytes[what.start:][:(len(p.Bytes)-what.start)&^(words.Width-1)]
	if r, found := s.job.roundings.find(what.values, words.Width, &s.scratch); found {
		what.precision = r.precision
	}
	return what, words.Width
}

// encodeFrame gives nil if the frame would save nothing.
func (s *StreamCodec) encodeFrame(room []byte, p *StreamPiece, what *streamWords, e *encoder) []byte {
	envelope := history.Envelope{Before: p.Bytes[:what.start], After: p.Bytes[what.start+len(what.values):]}
	longest := len(p.Bytes)
	if longest <= longestSeed {
		longest = min(longest+seedBytes, len(room))
	}
	what.Peer, what.Connection, what.Total, what.Envelope = p.Peer, p.Connection, len(what.values)+p.Following, envelope
	what.Margin = len(what.values) - executor.HeaderBytes - 1 - (longest - mostWrapping)
	if !what.private && s.history != nil {
		s.history.Poll()
	}
	coded, _ := e.encode(wire.Resize(&s.scratch, executor.Room(longest))[:0], &what.piece)
	if len(coded) == 0 {
		return nil
	}
	frame, body := executor.Shorten(wire.AppendVarint(room[:0], len(envelope.Before)<<afterBits|len(envelope.After)), coded)
	if !executor.NeedsHistory(coded) {
		frame = binary.LittleEndian.AppendUint32(frame, series.Checksum(0, p.Bytes))
		frame = append(wire.AppendSparse(frame, envelope.Before, nil), envelope.After...)
		if len(frame)+len(body)+p.Cost >= len(p.Bytes) {
			return nil
		}
	}
	return append(frame, body...)
}

var (
	errStreamFrame    = errors.New("a frame's header is unsound")
	errStreamChecksum = errors.New("a frame fails its checksum")
)

func (s *StreamCodec) decodeFrame(room, frame []byte) (int, error) {
	r := wire.NewReader(frame)
	lengths := r.Varint(0, len(room)<<afterBits)
	before, after := lengths>>afterBits, lengths&(1<<afterBits-1)
	header := executor.ReadShort(&r, len(room)-before-after)
	if r.Failed() {
		return 0, errStreamFrame
	}
	piece, x := room[:before+header.Bytes()+after], executor.Executor{History: s.history}
	words := piece[before : len(piece)-after]
	envelope := history.Envelope{Before: piece[:before], After: piece[len(piece)-after:]}
	if header.NeedsHistory() {
		return len(piece), x.DecodeShort(words, envelope, &header, r.Rest())
	}
	checksum := uint32(r.Fixed(4))
	r.Sparse(envelope.Before, nil)
	if copy(envelope.After, r.Take(after)); r.Failed() {
		return 0, errStreamFrame
	}
	if err := x.DecodeShort(words, envelope, &header, r.Rest()); err != nil {
		return 0, err
	}
	if s.history != nil {
		s.history.Poll()
	}
	if series.Checksum(0, piece) != checksum {
		return 0, errStreamChecksum
	}
	return len(piece), nil
}
