package engine

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/coding/structured"
	"github.com/skein-hpc/skein/internal/engine/executor"
)

// A stream frame holds, in order: a checksum of the whole piece; the lengths of the bytes before and
// after the piece's whole words; those bytes, the former without zeros; and the words, as a frame of package executor.

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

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
	start, end := what.start, what.start+len(what.values)
	frame := binary.LittleEndian.AppendUint32(room[:0], crc32.Checksum(p.Bytes, castagnoli))
	frame = wire.AppendVarint(wire.AppendVarint(frame, start), len(p.Bytes)-end)
	frame = append(appendSparse(frame, p.Bytes[:start]), p.Bytes[end:]...)
	wrapping := len(frame) + p.Cost - (len(p.Bytes) - len(what.values))
	what.Peer, what.Total, what.Margin = p.Peer, len(what.values)+p.Following, max(wrapping, 0)
	if !what.private && s.history != nil {
		s.history.Poll()
	}
	coded, _ := e.encode(wire.Resize(&s.scratch, executor.Room(len(what.values)))[:0], &what.piece)
	if len(coded) == 0 || wrapping+len(coded) >= len(what.values) {
		return nil
	}
	return append(frame, coded...)
}

var (
	errStreamFrame    = errors.New("a frame's header is unsound")
	errStreamChecksum = errors.New("a frame fails its checksum")
)

func (s *StreamCodec) decodeFrame(room, frame []byte) (int, error) {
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
