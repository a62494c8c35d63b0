package series

import (
	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/coding/series/huffman"
	"github.com/skein-hpc/skein/internal/memory"
)

// The forms of a body.
const (
	formAlone = iota
	formRepeat
	formExtrapolated
	formFitted
	formInherited // fitted, with the weights that the first parent was predicted with

	// These flags are added to a form.
	alignedFlag = 0x10 // the parents are a line that needs aligning, and runs follow the checksum
	nibblesFlag = 0x20 // the lengths are nibbles
	formMask    = 0x0f
)

// Alone codes an array that has no parents. A [segment.Coder] is one.
type Alone interface {
	Append(dst, src []byte, width int, p segment.Precision) ([]byte, segment.Rounding)
	Read(dst, body []byte, l segment.Layout) error
}

// Coder writes or reads one array at a time. The zero value is ready to use.
//
// To write: Begin, perhaps Repeat, Choose or Continue, and Append. To read: Read. Then perhaps Keep, and End.
type Coder struct {
	Summary // of the array
	// Messages allows what the stored format of a stream does not have: lines, nibbles and a salt. It also lets
	// [Coder.Choose] fit short arrays, in the series where that gains.
	Messages bool
	// Salt is a checksum of other bytes, which a body's own checksum then covers too.
	Salt uint32

	given, values []byte // before rounding, and after
	precision     segment.Precision
	numbering     numbering
	codes         kernel.Codes // the values' codes, if the numbering is a grid
	outliers      kernel.Mask  // nil if there is none
	model         model
	repeats       bool
	ownRuns       []run // The first Summary.runs of them count.

	rounded                []byte
	lengths, tails         []byte
	stored                 []byte // the outliers that are written in full
	high, low              []int32
	flags                  []uint64
	predictions, residuals Page
	candidates             [mostFitted]*Record
	columns                [mostFitted + 1]column
	entropy                huffman.Coder
	aligner                aligner
	views                  views
}

// Begin starts writing an array of at least one float, and rounds a copy of it.
func (c *Coder) Begin(values []byte, width int, p segment.Precision) {
	c.given, c.precision, c.model, c.repeats = values, p, model{}, false
	if width == 4 {
		begin[uint32](c)
	} else {
		begin[uint64](c)
	}
	c.Shape, c.Checksum, c.sketched, c.lineage = Shape{len(values), width}, Checksum(0, c.values), true, lineage{}
	c.sketch.take(c.values, width, 0)
}

// begin rounds the values and chooses their numbering. The rounding's own
// numbering gives the shortest residuals, but may leave too many outliers. The
// fallback, which fits any array, numbers the floats that have as many low zero
// bits as the values.
func begin[W kernel.Word](c *Coder) {
	c.numbering, c.values, c.outliers = numbering{width: memory.SizeOf[W]()}, c.given, nil
	if c.precision.Tolerance > 0 {
		c.values = wire.Resize(&c.rounded, len(c.given))
		values := memory.View[W](c.values)
		outliers := kernel.Mask(wire.Resize(&c.flags, kernel.MaskLen(len(values))))
		coarse := round(c, values, outliers)
		if anyOutlier := outliers.Count() > 0; anyOutlier && outliersAreCheap(outliers, values) {
			c.numbering, c.outliers = coarse, outliers
			return
		} else if !anyOutlier && coarse.onGrid {
			c.numbering = coarse
			return
		}
	}
	c.numbering.shift = zeroBits(memory.View[W](c.values))
}

// round sets values to the rounded array, and returns the numbering of the
// values that rounding can give. It flags the others in outliers.
func round[W kernel.Word](c *Coder, values []W, outliers kernel.Mask) numbering {
	m, l := segment.MethodFor[W](c.precision), c.numbering
	if l.shift = min(m.Drop, mostShift(l.width)); m.OnGrid {
		l.onGrid, l.grid = true, gridOf(m.Grid.Narrow, m.Grid.Wide, l.width)
		if c.codes = (kernel.Codes{Low: wire.Resize(&c.low, len(values))}); l.width == 8 {
			c.codes.High = wire.Resize(&c.high, len(values))
		}
	}
	m.Round(values, outliers, &c.codes, memory.View[W](c.given))
	return l
}

// Append appends the array's body. If the array has no parents, alone codes it.
func (c *Coder) Append(dst []byte, alone Alone) []byte {
	head := func(form byte) []byte { return wire.AppendFixed(append(dst, form), uint64(c.Checksum^c.Salt), 4) }
	switch {
	case c.repeats:
		return head(formRepeat)
	case c.model.count == 0:
		body, _ := alone.Append(head(formAlone), c.given, c.Width, c.precision)
		c.alone = float64(8*(len(body)-len(dst))) / float64(c.count())
		return body
	}
	start := len(dst)
	if dst = head(c.model.form()); c.model.aligned {
		dst[start] |= alignedFlag
		dst = appendRuns(dst, c.ownRuns[:c.runs])
	}
	if c.Width == 4 {
		return appendPredicted[uint32, float32](c, dst, start)
	}
	return appendPredicted[uint64, float64](c, dst, start)
}

// Alone is about the length that the array's body would have without parents.
func (c *Coder) Alone() int {
	if c.alone == 0 {
		return c.Bytes
	}
	return int(c.alone * float64(c.count()) / 8)
}

// KeptBytes is the room that [Coder.Keep] needs.
func (c *Coder) KeptBytes() int { return 8 * (c.wordCount() + c.runs) }

// Keep copies the array into a record.
func (c *Coder) Keep(r *Record) {
	if r.Shape, r.Checksum, r.sketched, r.lineage = c.Shape, c.Checksum, c.sketched, c.lineage; c.sketched {
		r.sketch = c.sketch
	}
	r.storeRuns(c.ownRuns[:c.runs])
	for i := range PagesFor(r.Bytes) {
		copy(r.page(i), c.values[i*PageBytes:])
	}
}

// End drops the coder's references to the caller's memory.
func (c *Coder) End() {
	c.given, c.values, c.model = nil, nil, model{}
	clear(c.candidates[:])
}
