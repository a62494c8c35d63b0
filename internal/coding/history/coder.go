package history

import (
	"slices"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/memory"
)

// The forms of a body.
const (
	formAlone = iota
	formRepeat
	formExtrapolated
	formFitted
)

// Coder writes or reads one array at a time. The zero value is ready to use.
//
// To write: Begin, perhaps Repeat or Choose, and Append. To read: Read. Then perhaps Keep, and End.
type Coder struct {
	Summary // of the array

	given, values []byte // before rounding, and after
	precision     segment.Precision
	lattice       lattice
	codes         []int32 // of the values, on a grid
	recipe        recipe
	repeats       bool

	rounded         []byte
	lengths, tails  []byte
	high            []int32
	offGrid         []uint64
	guesses, misses Page
	columns         [maxOrder + latest + 2]column
	streams         wire.Streams
}

func (c *Coder) count() int { return c.Bytes / c.Width }

// Begin takes floats, of which there is at least one, and rounds a copy of them.
func (c *Coder) Begin(values []byte, width int, p segment.Precision) {
	c.given, c.precision, c.recipe, c.repeats = values, p, recipe{}, false
	if width == 4 {
		begin[uint32](c)
	} else {
		begin[uint64](c)
	}
	c.Summary = summarize(c.values, width)
}

func begin[W kernel.Word](c *Coder) {
	c.lattice, c.values = lattice{width: memory.SizeOf[W]()}, c.given
	if c.precision.Tolerance > 0 {
		c.values = wire.Resize(&c.rounded, len(c.given))
	}
	if !c.precision.Pointwise && quantize[W](c) {
		return
	}
	segment.Rounding{Precision: c.precision}.Apply(c.values, c.given, c.lattice.width)
	c.lattice.shift = zeroBits(memory.View[W](c.values))
}

// quantize reports whether all values have a code of 32 bits on the precision's grid.
func quantize[W kernel.Word](c *Coder) bool {
	grid, ok := kernel.NewGrid[W](c.precision.Tolerance)
	if !ok {
		return false
	}
	given := memory.View[W](c.given)
	codes, offGrid := kernel.Codes{Low: wire.Resize(&c.codes, len(given))}, kernel.Mask(wire.Resize(&c.offGrid, kernel.MaskLen(len(given))))
	if c.lattice.width == 8 {
		codes.High = wire.Resize(&c.high, len(given))
	}
	if !grid.Quantize(codes, offGrid, given) && (offGrid.Count() > 0 || slices.ContainsFunc(codes.High, func(h int32) bool { return h != 0 })) {
		return false
	}
	grid.Dequantize(memory.View[W](c.values), kernel.Codes{Low: codes.Low})
	c.lattice.onGrid, c.lattice.narrow, c.lattice.wide = true, grid.Narrow, grid.Wide
	return true
}

// Append appends the array's body. One without parents is coded by a coder of segments.
func (c *Coder) Append(dst []byte, alone *segment.Coder) []byte {
	head := func(form byte) []byte { return wire.AppendFixed(append(dst, form), uint64(c.Checksum), 4) }
	switch {
	case c.repeats:
		return head(formRepeat)
	case c.recipe.count == 0:
		body, _ := alone.Append(head(formAlone), c.given, c.Width, c.precision)
		c.alone = float64(8*(len(body)-len(dst))) / float64(c.count())
		return body
	case c.recipe.fitted:
		dst = head(formFitted)
	default:
		dst = head(formExtrapolated)
	}
	if c.Width == 4 {
		return appendPredicted[uint32, float32](c, dst)
	}
	return appendPredicted[uint64, float64](c, dst)
}

// Alone is about the length that the array's body would have without parents.
func (c *Coder) Alone() int {
	if c.alone == 0 {
		return c.Bytes
	}
	return int(c.alone * float64(c.count()) / 8)
}

// Keep copies the array into a record.
func (c *Coder) Keep(r *Record) {
	r.Summary = c.Summary
	for i := range r.Pages {
		copy(r.page(i), c.values[i*PageBytes:])
	}
}

// End lets go of the caller's memory.
func (c *Coder) End() { c.given, c.values, c.recipe = nil, nil, recipe{} }
