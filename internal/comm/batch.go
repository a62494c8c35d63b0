package comm

import (
	"fmt"
	"slices"
	"time"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/policy"
	"github.com/skein-hpc/skein/internal/transport"
)

// batchPieceBytes is the length of all but the last piece of a transfer that may
// be compressed. The last is shorter, so ends that disagree on the length find out.
const batchPieceBytes = 120 << 10

// Transfer is one send or receive of a [Batch].
type Transfer struct {
	Rank, Tag int
	Buf       []byte
}

// Batch runs point-to-point transfers whose lengths both ends know.
//
// Every piece is received into its final place, and is a frame if it turns out
// shorter than that. So a sender chooses alone whether to compress, and a piece
// that is sent as it is costs nothing extra. Ranks that start their batches in
// step also try each choice in step, since the learner goes by the count of calls.
type Batch struct {
	t        transport.Comm
	settings *config.Settings
	bound    codec.Bound
	width    int
	learner  *policy.Learner

	shapes []shape // of the last batch's receives
	recvs  []pendingPiece
	sends  []transport.Request
	frames []byte // those being sent
	frame  []byte // the one being decoded
	err    error

	timed        bool
	elapsed      time.Duration
	compressible int // bytes sent
}

type shape struct{ rank, tag, bytes int }

type pendingPiece struct {
	transport.Request
	buf []byte
}

// NewBatch is for floats of the given width, or with 0 for bytes that are never compressed.
func NewBatch(t transport.Comm, s *config.Settings, bound codec.Bound, width int) *Batch {
	return &Batch{t: t, settings: s, bound: bound, width: width, learner: policy.NewLearner(s.Level)}
}

// inPieces reports whether transfers with a rank may be compressed. Both ends agree.
func (b *Batch) inPieces(rank int) bool {
	if b.width == 0 || b.settings.Mode == config.Off || rank == b.t.Rank() {
		return false
	}
	hosts := b.t.Hosts().Of
	return b.settings.Mode == config.Always || hosts[rank] != hosts[b.t.Rank()]
}

func (b *Batch) worthEncoding(t Transfer) bool {
	return len(t.Buf) >= max(b.settings.MinBytes, 1) && b.inPieces(t.Rank)
}

// eachPiece calls do on each message of a transfer, until the batch has an error.
func (b *Batch) eachPiece(t Transfer, do func(piece []byte) error) {
	rest := t.Buf
	for len(rest) >= batchPieceBytes && b.inPieces(t.Rank) && b.err == nil {
		b.err = do(rest[:batchPieceBytes])
		rest = rest[batchPieceBytes:]
	}
	if b.err == nil {
		b.err = do(rest)
	}
}

// Start posts the receives, and encodes and posts the sends.
func (b *Batch) Start(recvs, sends []Transfer) error {
	choice := b.choose(sends)
	var began time.Time
	if b.timed {
		began = time.Now()
	}
	irecv := transport.Comm.Irecv
	if !b.repeats(recvs) || b.settings.Check {
		irecv = transport.IrecvGuarded
	}
	for _, t := range recvs {
		b.eachPiece(t, func(piece []byte) error {
			r, err := irecv(b.t, piece, t.Rank, t.Tag)
			b.recvs = append(b.recvs, pendingPiece{r, piece})
			return err
		})
	}
	switch {
	case choice == policy.Plain:
		for _, t := range sends {
			b.eachPiece(t, func(piece []byte) error { return b.isend(piece, t) })
		}
	case b.width == 4:
		sendEncoded[float32](b, sends, choice.Level())
	default:
		sendEncoded[float64](b, sends, choice.Level())
	}
	if b.timed {
		b.elapsed = time.Since(began)
	}
	return b.err
}

// repeats reports whether the last batch had such receives, and so has shown their lengths to be right.
func (b *Batch) repeats(recvs []Transfer) bool {
	if slices.EqualFunc(b.shapes, recvs, func(s shape, t Transfer) bool { return s == shape{t.Rank, t.Tag, len(t.Buf)} }) {
		return true
	}
	b.shapes = b.shapes[:0]
	for _, t := range recvs {
		b.shapes = append(b.shapes, shape{t.Rank, t.Tag, len(t.Buf)})
	}
	return false
}

func (b *Batch) choose(sends []Transfer) (choice policy.Choice) {
	b.compressible, b.timed = 0, false
	for _, t := range sends {
		if b.worthEncoding(t) {
			b.compressible += len(t.Buf)
		}
	}
	switch {
	case b.compressible == 0:
		return policy.Plain
	case b.settings.Mode == config.Always:
		return policy.Forced(b.settings.Level)
	}
	choice, b.timed = b.learner.Next()
	return choice
}

func (b *Batch) isend(message []byte, t Transfer) error {
	r, err := b.t.Isend(message, t.Rank, t.Tag)
	b.sends = append(b.sends, r)
	return err
}

func sendEncoded[T codec.Float](b *Batch, sends []Transfer, level codec.Level) {
	bound := b.bound
	if bound.Kind() == codec.KindRel { // One range for the batch: a piece's own would be narrower.
		var r kernel.Range[T]
		for _, t := range sends {
			r.Add(memory.View[T](t.Buf))
		}
		bound = codec.Abs(r.Times(bound.Value()))
	}
	// Frames that are kept are shorter than their pieces, so this never moves.
	b.frames = slices.Grow(b.frames[:0], b.compressible+codec.MaxEncodedLen[T](batchPieceBytes/b.width))
	for _, t := range sends {
		b.eachPiece(t, func(piece []byte) error {
			if !b.worthEncoding(t) {
				return b.isend(piece, t)
			}
			frames, err := codec.Encode(b.frames, memory.View[T](piece), bound, level)
			if err != nil {
				return err
			}
			if frame := frames[len(b.frames):]; len(frame) < len(piece) {
				b.frames, piece = frames, frame
			}
			return b.isend(piece, t)
		})
	}
}

// Finish waits for the transfers, and decodes those that came compressed. After
// an error it gives up on the rest, whose other ends may never come.
func (b *Batch) Finish() error {
	var began time.Time
	if b.timed {
		began = time.Now()
	}
	for i := 0; i < len(b.recvs) && b.err == nil; i++ {
		b.err = b.receive(b.recvs[i])
	}
	for i := 0; i < len(b.sends) && b.err == nil; i++ {
		_, b.err = b.sends[i].Wait()
	}
	clear(b.recvs)
	b.recvs, b.sends = b.recvs[:0], b.sends[:0]
	if b.timed && b.err == nil {
		b.learner.Record(b.elapsed+time.Since(began), b.compressible)
	}
	return b.err
}

func (b *Batch) receive(p pendingPiece) error {
	status, err := p.Wait()
	if err != nil || status.Bytes == len(p.buf) {
		return err
	}
	if b.inPieces(status.Source) {
		b.frame = append(b.frame[:0], p.buf[:status.Bytes]...)
		if b.width == 4 && fills[float32](p.buf, b.frame) || b.width == 8 && fills[float64](p.buf, b.frame) {
			return nil
		}
	}
	return fmt.Errorf("ranks %d and %d disagree on the length of the transfer with tag %d", b.t.Rank(), status.Source, status.Tag)
}

// fills decodes a frame, and reports whether it is sound and as long as dst.
func fills[T codec.Float](dst, frame []byte) bool {
	n, err := codec.Decode(memory.View[T](dst), frame)
	return err == nil && n*memory.SizeOf[T]() == len(dst)
}
