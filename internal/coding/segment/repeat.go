package segment

import (
	"math/bits"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/plane"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
)

// These codes say which earlier value, the source, a repeat copies.
const (
	sourceAfter  = 0
	sourceBefore = 1 // the value before the previous source, as in mirrored data
	sourceBack   = 1 // plus the distance back to the source

	maxSourceLen = 3 // bytes in the varint of the longest distance
)

// tryRepeats replaces the node at start with one that copies recurring values,
// if there are many and that is shorter.
func (e *encoder[W]) tryRepeats(start int, values []W, depth int) {
	if !recurs(values) {
		return
	}
	m := e.mask(depth, len(values))
	if e.findRepeats(values, m); m.Count() <= len(values)/16 {
		return
	}
	second := len(e.out)
	e.out = e.coder.AppendMask(append(e.out, nodeRepeat), m, len(values))
	e.words(e.part(values, m, false, depth))
	e.out = e.coder.AppendSized(e.out, e.sources)
	if len(e.out)-second < second-start {
		e.out = append(e.out[:start], e.out[second:]...)
	} else {
		e.out = e.out[:second]
	}
}

// recurs reports whether a quarter of a sample of the values are also found
// elsewhere. It is several times quicker than findRepeats.
func recurs[W kernel.Word](values []W) bool {
	const tableBits = 12
	var (
		slots  [1 << tableBits]uint8 // by hash: 1 + an index into places, or 0
		places [64]int
	)
	count := min(len(places), len(values)/8)
	for j := range count {
		places[j] = 1 + plane.Scatter(j, len(values)-2)
		slots[hash(values[places[j]])>>(64-tableBits)] = uint8(j + 1)
	}
	found := 0
	for i, v := range values[:len(values)-1] {
		if slot := &slots[hash(v)>>(64-tableBits)]; *slot != 0 {
			if at := places[*slot-1]; at != i && worthCopying(values, at, i) {
				*slot = 0
				found++
			}
		}
	}
	return found > count/4
}

// worthCopying reports whether values[i] should be coded as a copy of
// values[source]. They must be equal. A float32 costs little more than a
// distance does, so the next value must match too, forwards or mirrored.
func worthCopying[W kernel.Word](values []W, source, i int) bool {
	return values[source] == values[i] &&
		(wide[W]() || values[source+1] == values[i+1] || source > 0 && values[source-1] == values[i+1])
}

// findRepeats flags values that occurred before and lists their sources in e.sources.
func (e *encoder[W]) findRepeats(values []W, m kernel.Mask) {
	tableBits := min(bits.Len(uint(len(values))), 16)
	lastSeen := wire.Resize(&e.lastSeen, 1<<tableBits)
	clear(lastSeen)
	clear(m)
	sources, source := e.sources[:0], 0
	for i := 1; i < len(values)-1; i++ {
		v := values[i]
		slot := &lastSeen[hash(v)>>(-tableBits&63)]
		seen := int(*slot)
		*slot = uint32(i)
		switch {
		case source+1 < i && values[source+1] == v:
			sources, source = append(sources, sourceAfter), source+1
		case source > 0 && values[source-1] == v:
			sources, source = append(sources, sourceBefore), source-1
		case values[seen] == v && worthCopying(values, seen, i):
			sources, source = wire.AppendVarint(sources, sourceBack+i-seen), seen
		default:
			continue
		}
		m.Set(i)
	}
	e.sources = sources
}

// repeats sets the count flagged values of dst from earlier ones.
func (d decoder[W]) repeats(dst []W, m kernel.Mask, count int) {
	sources, source := d.coder.ReadSized(&d.sources, &d.r, count*maxSourceLen), 0
	for w, flags := range m {
		for ; flags != 0; flags &= flags - 1 {
			i := 64*w + bits.TrailingZeros64(flags)
			switch code := sources.Varint(0, sourceBack+i); code {
			case sourceAfter:
				source++
			case sourceBefore:
				source--
			default:
				source = i - (code - sourceBack)
			}
			if source < 0 || source >= i || sources.Failed() {
				d.r.Fail("a repeat has no valid source")
				return
			}
			dst[i] = dst[source]
		}
	}
}
