package segment

import (
	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/kernel/sliced"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/memory"
)

// multiples writes the values in one pass if they all lie in one region of the
// grid, as is usual. Otherwise it writes nothing and returns false.
func (e *encoder[W]) multiples(values []W) (ok bool) {
	start, width, region := len(e.out), memory.SizeOf[W](), e.grid.RegionOf(values[0])
	e.out = wire.AppendFixed(append(e.out, nodeMultiples), region.Step, width)
	if e.out, ok = e.slicer.AppendMultiples(e.out, memory.Bytes(values), width, &region); !ok {
		e.out = e.out[:start]
		return false
	}
	e.plain = e.plain && region.Plain
	return true
}

func (d decoder[W]) multiples(dst []W, t *sliced.Term) {
	step := d.word()
	d.r.Advance(d.slicer.ReadMultiples(memory.Bytes(dst), d.r.Rest(), memory.SizeOf[W](), uint64(step), t))
}

// slicedWords writes the bits of values as slices. The high and the low words
// of float64s are coded separately.
func (e *encoder[W]) slicedWords(values []W) {
	e.out = append(e.out, nodeSlicedWords)
	if !wide[W]() {
		e.out = e.slicer.AppendIntegers(e.out, kernel.As[int32](values))
		return
	}
	high, low := resizePlanes[W](e.Coder, len(values))
	kernel.Halve(kernel.As[uint32](high), kernel.As[uint32](low), kernel.As[uint64](values))
	e.out = e.slicer.AppendIntegers(e.slicer.AppendIntegers(e.out, high), low)
}

func (d decoder[W]) slicedWords(dst []W) {
	if !wide[W]() {
		d.integers(kernel.As[int32](dst), &sliced.Term{})
		return
	}
	high, low := resizePlanes[W](d.Coder, len(dst))
	d.integers(high, &sliced.Term{})
	if d.integers(low, &sliced.Term{}); !d.r.Failed() {
		kernel.Join(kernel.As[uint64](dst), kernel.As[uint32](high), kernel.As[uint32](low))
	}
}

func (d decoder[W]) integers(dst []int32, t *sliced.Term) {
	d.r.Advance(d.slicer.ReadIntegers(dst, d.r.Rest(), t))
}

// termOf converts an addend to the form that package sliced adds as it decodes.
// If that package cannot do the addend's rounding, termOf rounds own into dst
// first.
func termOf[W kernel.Word](a *kernel.Addend[W], dst, own []W, canRound bool) sliced.Term {
	t := sliced.Term{Operation: sliced.AddFirst, Values: memory.Bytes(own)}
	if a.Last {
		t.Operation = sliced.AddLast
	}
	switch {
	case a.Grid == nil:
	case a.Plain && canRound:
		region := a.Grid.RegionOf(0)
		t.Operation, t.Step, t.PerStep = sliced.AddRounded, region.Step, region.PerStep
	default:
		a.Grid.Snap(dst, own)
		t.Values = memory.Bytes(dst)
	}
	return t
}
