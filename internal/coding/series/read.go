package series

import (
	"errors"

	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
)

// ErrDisagree means that a body decoded to other values than were written.
var ErrDisagree = errors.New("its values fail their checksum, so the two ends' histories disagree")

// Read fills dst, which is not empty, from a body that cannot be trusted. The parents are those
// that Choose or Repeat gave, in order.
func (c *Coder) Read(dst, body []byte, parents []*Record, alone Alone, l segment.Layout) error {
	r, shape := wire.NewReader(body), Shape{len(dst), l.Width}
	form, checksum := r.Byte(), uint32(r.Fixed(4))
	for _, p := range parents {
		if p.Bytes != len(dst) || p.Width != l.Width && form != formRepeat {
			r.Fail("an earlier array that it needs has another shape")
		}
	}
	switch c.Shape, c.values = shape, dst; {
	case r.Failed():
	case form == formAlone && len(parents) == 0:
		if err := alone.Read(dst, r.Take(len(r.Rest())), l); err != nil {
			return err
		}
	case form == formRepeat && len(parents) == 1:
		parents[0].copyTo(dst)
	case (form == formExtrapolated || form == formFitted) && len(parents) >= 1 && len(parents) <= MaxParents:
		c.model = extrapolation(parents)
		if c.model.fitted = form == formFitted; l.Width == 4 {
			readPredicted[uint32, float32](c, &r)
		} else {
			readPredicted[uint64, float64](c, &r)
		}
	default:
		r.Fail("a prediction is of an unknown form, or has the wrong number of parents")
	}
	if len(r.Rest()) > 0 {
		r.Fail("bytes are left after the last value")
	}
	if r.Failed() {
		return errors.New(r.Problem())
	}
	if c.Summary = summarize(dst, l.Width); c.Checksum != checksum {
		return ErrDisagree
	}
	return nil
}
