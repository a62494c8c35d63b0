package series

import (
	"errors"

	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
)

// ErrDisagree means that a body decoded to other values than were written.
var ErrDisagree = errors.New("its values fail their checksum, so the two ends' histories disagree")

const unknownForm = "a prediction is of an unknown form, or has the wrong number of parents"

// Read fills dst, which is not empty, from a body that cannot be trusted. The parents are those
// that Choose, Continue or Repeat gave, in order.
func (c *Coder) Read(dst, body []byte, parents []*Record, alone Alone, l segment.Layout) error {
	r := wire.NewReader(body)
	first, checksum := r.Byte(), uint32(r.Fixed(4))
	c.Shape, c.sketched, c.lineage, c.values = Shape{len(dst), l.Width}, false, lineage{}, dst
	if first > formFitted && !c.Messages || first&^(formMask|alignedFlag|nibblesFlag) != 0 || len(parents) > MaxParents {
		r.Fail(unknownForm)
	} else if first&alignedFlag != 0 {
		parents = c.readLine(&r, parents)
	}
	for _, p := range parents {
		if p.Bytes != len(dst) || p.Width != l.Width && first != formRepeat {
			r.Fail("an earlier array that it needs has another shape")
		}
	}
	switch form := first & formMask; {
	case r.Failed():
	case first == formAlone && len(parents) == 0:
		if err := alone.Read(dst, r.Take(len(r.Rest())), l); err != nil {
			return err
		}
	case first == formRepeat && len(parents) == 1:
		parents[0].copyTo(dst, 0)
	case form >= formExtrapolated && form <= formInherited && len(parents) > 0:
		c.model.extrapolate(parents)
		if c.model.fitted, c.model.inherited = form != formExtrapolated, form == formInherited; c.model.inherited {
			c.model.weights = parents[0].weights
		}
		if l.Width == 4 {
			readPredicted[uint32, float32](c, &r, first&nibblesFlag != 0)
		} else {
			readPredicted[uint64, float64](c, &r, first&nibblesFlag != 0)
		}
	default:
		r.Fail(unknownForm)
	}
	if len(r.Rest()) > 0 {
		r.Fail("bytes are left after the last value")
	}
	if r.Failed() {
		return errors.New(r.Problem())
	}
	if c.Checksum = Checksum(0, dst); c.Checksum^c.Salt != checksum {
		return ErrDisagree
	}
	return nil
}
