package p2p

import (
	"fmt"
	"iter"
	"slices"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

// Transfer is one send or receive of an [Exchange].
type Transfer struct {
	Rank, Tag int
	Buf       []byte
}

// Exchange runs batches of transfers whose lengths both ends know.
type Exchange struct {
	comm    *Comm
	values  Values
	careful bool

	shapes []shape // those of the last batch's receives
	recvs  []expected
	sends  []transport.Request
	batch  engine.Batch // the sends that may be compressed
	err    error
}

type shape struct{ rank, tag, bytes int }

type expected struct {
	transport.Request
	bytes int // of this piece
	whole int // of its transfer
}

// LengthError says that the two ends of a transfer disagree on its length.
type LengthError struct {
	Source, Tag int
	Expected    int  // bytes
	Sent        int  // bytes, or -1 if that is not known
	Longer      bool // the message did not fit
}

func (e *LengthError) Error() string {
	return fmt.Sprintf("the transfer from rank %d with tag %d is not the %d bytes expected", e.Source, e.Tag, e.Expected)
}

// mismatch describes a piece that came with the wrong length. One piece of a transfer that was
// cut tells nothing of the rest, so a length is reported only if it must be the whole transfer's.
func (x *Exchange) mismatch(r expected, source, tag, bytes int, longer bool) error {
	if x.comm.reaches(source) && (r.bytes != r.whole || bytes >= shortestPiece) {
		bytes = -1
	}
	return &LengthError{Source: source, Tag: tag, Expected: r.whole, Sent: bytes, Longer: longer}
}

const shortestPiece = 120 << 10

// NewExchange makes an exchange, and does not communicate. A careful one guards every receive against a message that
// is too long.
func (c *Comm) NewExchange(v Values, careful bool) *Exchange {
	return &Exchange{comm: c, values: v, careful: careful}
}

// pieces cuts a transfer that may be compressed into a few messages, so that one travels while the next is compressed.
// The last is always shorter than the others, and may be empty. So two ends that disagree on the length find that out.
func (x *Exchange) pieces(t Transfer) iter.Seq[[]byte] {
	const few, longest = 4, 4 << 20
	return func(yield func([]byte) bool) {
		rest := t.Buf
		if x.comm.reaches(t.Rank) {
			for piece := min(max(len(rest)/few&^7+8, shortestPiece), longest); len(rest) >= piece; rest = rest[piece:] {
				if !yield(rest[:piece]) {
					return
				}
			}
		}
		yield(rest)
	}
}

// Start posts the receives, and then compresses and posts the sends.
func (x *Exchange) Start(recvs, sends []Transfer) error {
	start := transport.Comm.Irecv
	if !x.repeats(recvs) || x.careful {
		start = transport.IrecvGuarded
	}
	for _, t := range recvs {
		for piece := range x.pieces(t) {
			if x.err == nil {
				r, err := x.comm.irecv(start, piece, t.Rank, t.Tag)
				x.recvs, x.err = append(x.recvs, expected{r, len(piece), len(t.Buf)}), err
			}
		}
	}
	v := x.valuesOf(sends)
	// A send ends once the system has its bytes, so only a rank that receives about as much sees what the link costs.
	if 2*x.remoteBytes(recvs) >= x.remoteBytes(sends) {
		v.batch = &x.batch
	}
	for _, t := range sends {
		for piece := range x.pieces(t) {
			if x.err == nil {
				r, err := x.comm.IsendValues(piece, t.Rank, t.Tag, v)
				x.sends, x.err = append(x.sends, r), err
			}
		}
	}
	return x.err
}

func (x *Exchange) remoteBytes(transfers []Transfer) (bytes int) {
	for _, t := range transfers {
		if x.comm.reaches(t.Rank) {
			bytes += len(t.Buf)
		}
	}
	return bytes
}

// valuesOf makes a relative bound absolute, by the range of the whole batch: a piece's own would be narrower.
func (x *Exchange) valuesOf(sends []Transfer) Values {
	v := x.values
	switch {
	case v.Bound.Kind() != codec.KindRel || v.Width == 0:
	case !slices.ContainsFunc(sends, func(t Transfer) bool { return x.comm.MayCompress(len(t.Buf), t.Rank, v) }):
	case v.Width == 4:
		v.Bound = timesRange[float32](v.Bound.Value(), sends)
	default:
		v.Bound = timesRange[float64](v.Bound.Value(), sends)
	}
	return v
}

func timesRange[T codec.Float](e float64, sends []Transfer) codec.Bound {
	var r kernel.Range[T]
	for _, t := range sends {
		r.Add(memory.View[T](t.Buf))
	}
	return codec.Abs(r.Times(e))
}

// repeats reports whether the last batch had the same receives, and so has shown their lengths to be right.
func (x *Exchange) repeats(recvs []Transfer) bool {
	if slices.EqualFunc(x.shapes, recvs, func(s shape, t Transfer) bool { return s == shape{t.Rank, t.Tag, len(t.Buf)} }) {
		return true
	}
	x.shapes = x.shapes[:0]
	for _, t := range recvs {
		x.shapes = append(x.shapes, shape{t.Rank, t.Tag, len(t.Buf)})
	}
	return false
}

// Finish waits for the batch. After an error it gives up on the rest, whose other ends may never come.
func (x *Exchange) Finish() error {
	x.comm.endpoint.codec.Await(&x.batch, x.wait)
	return x.err
}

func (x *Exchange) wait() {
	for i := 0; i < len(x.recvs) && x.err == nil; i++ {
		var s transport.Status
		s, x.err = x.recvs[i].Wait()
		if long, ok := x.err.(*transport.TruncatedError); ok { //nolint:errorlint // A wrapped one is why the job failed.
			x.err = x.mismatch(x.recvs[i], long.Source, long.Tag, long.Bytes, true)
		} else if x.err == nil && s.Bytes != x.recvs[i].bytes {
			x.err = x.mismatch(x.recvs[i], s.Source, s.Tag, s.Bytes, false)
		}
	}
	for i := 0; i < len(x.sends) && x.err == nil; i++ {
		_, x.err = x.sends[i].Wait()
	}
	x.recvs, x.sends = x.recvs[:0], x.sends[:0]
}
