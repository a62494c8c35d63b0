package structured

import (
	"math/bits"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/memory"
)

// A coding is how the words of a column are coded. Most codings make arrays for package segment, which chooses
// their predictors.
type coding uint8

const (
	asFloats   coding = iota // the words as they are
	asIntegers               // their differences from one value
	asDecimals               // whole numbers of hundredths or the like, and corrections
	asIndices                // a list of the distinct words, and indices into it
	asCounts                 // their lengths in bits, and those bits
	asHalves                 // the exponents of 2-byte floats, and their other bits; only for a plain array
	codings
)

// A field is part of a record.
type field struct {
	width  uint8 // 1, 2, 4 or 8
	coding coding
}

func (f field) description(as coding) byte { return byte(as)<<2 | byte(bits.TrailingZeros8(f.width)) }

// shiftOf is how far [gather] shifts a field of some width.
func shiftOf(width int) int { return 8 * max(4-width, 0) }

// chooseField tries each coding of a column in the spare capacity of scratch. It returns the best and its length.
// Floats and halves are the quickest codings, and win near ties.
func (c *Coder) chooseField(scratch *[]byte, col column, width uint8) (best field, least int) {
	start := len(*scratch)
	for coding := range codings {
		if coding == asHalves && (width != 2 || col.length != 2) {
			continue
		}
		f := field{width, coding}
		*scratch = c.appendField(*scratch, col, f)
		if size := len(*scratch) - start; coding == asFloats || size < least-least/32 || coding == asHalves && size < least+least/24 {
			best, least = f, size
		}
		*scratch = (*scratch)[:start]
	}
	return best, least
}

// appendField appends a byte that describes the field, and then its column. If the column does not suit the field's
// coding, it is coded as floats.
func (c *Coder) appendField(dst []byte, col column, f field) []byte {
	if f.coding == asHalves {
		return c.appendHalves(append(dst, f.description(asHalves)), col.records)
	}
	c.rows = col.rows(int(f.width))
	if f.width == 8 {
		return appendColumn(c, dst, gather[uint64](&c.column, col, 8), f)
	}
	return appendColumn(c, dst, gather[uint32](&c.column, col, int(f.width)), f)
}

func appendColumn[W kernel.Word](c *Coder, dst []byte, values []W, f field) []byte {
	described := func(as coding) []byte { return append(dst, f.description(as)) }
	switch f.coding {
	case asIntegers:
		return appendIntegers(c, described(asIntegers), values)
	case asCounts:
		return appendCounts(c, described(asCounts), values, shiftOf(int(f.width)))
	case asDecimals:
		if digits, found := findDigits(values); found && f.width >= 4 {
			return appendDecimals(c, described(asDecimals), values, digits)
		}
	case asIndices:
		if indices, found := index(c, values); found {
			return appendIndices[W](c, described(asIndices), indices)
		}
	}
	return appendArray(c, described(asFloats), values)
}

// field reads a column, and returns the width of its field.
func (r *reader) field(col column) int {
	description := r.Varint(0, int(codings)<<2-1)
	width, as := 1<<(description&3), coding(description>>2)
	switch {
	case col.place+width > col.length:
		r.Fail("a field runs past the end of its record")
	case as == asHalves && width == 2 && col.length == 2:
		r.halves(col.records)
	case width == 8:
		readColumn[uint64](r, col, width, as)
	default:
		readColumn[uint32](r, col, width, as)
	}
	return width
}

func readColumn[W kernel.Word](r *reader, col column, width int, as coding) {
	inPlace := col.length == width && width >= 4
	values := memory.View[W](col.records)
	if !inPlace {
		values = words[W](&r.column, col.count())
	}
	switch as {
	case asFloats:
		readArray(r, values)
	case asIntegers:
		readIntegers(r, values)
	case asDecimals:
		readDecimals(r, values)
	case asIndices:
		readIndices(r, values)
	case asCounts:
		readCounts(r, values, shiftOf(width))
	default:
		r.Fail("halves are part of a longer record")
	}
	if !inPlace {
		scatter(col, values, width)
	}
}

// appendArray appends words as a sized body of package segment.
func appendArray[W kernel.Word](c *Coder, dst []byte, values []W) []byte {
	dst, start := beginSized(dst)
	c.Floats.Begin(c.rows, c.hints.Level)
	dst, _ = c.Floats.Append(dst, memory.Bytes(values), memory.SizeOf[W](), segment.Precision{})
	return endSized(dst, start)
}

func readArray[W kernel.Word](r *reader, values []W) {
	r.check(r.Floats.Read(memory.Bytes(values), r.sized(), segment.LayoutOf(memory.SizeOf[W](), r.level)))
}

// middle is added to small integers of either sign. Package segment takes words for floats, which are in the order
// of integers only while they are positive.
const middle = 1 << 30

// appendIntegers subtracts an offset that puts the first value at middle. It writes the width of the differences,
// which is 4 bytes if they all fit, the offset, and the differences.
func appendIntegers[W kernel.Word](c *Coder, dst []byte, values []W) []byte {
	offset, narrow := values[0]-middle, words[uint32](&c.narrowed, len(values))
	var all W
	for i, v := range values {
		narrow[i], all = uint32(v-offset), all|(v-offset)
	}
	if uint64(all)>>32 == 0 {
		return appendArray(c, wire.AppendFixed(append(dst, 4), uint64(offset), memory.SizeOf[W]()), narrow)
	}
	offset = values[0] - middle<<(8*memory.SizeOf[W]()-32)
	wide := words[W](&c.narrowed, len(values))
	for i, v := range values {
		wide[i] = v - offset
	}
	return appendArray(c, wire.AppendFixed(append(dst, 8), uint64(offset), 8), wide)
}

func readIntegers[W kernel.Word](r *reader, values []W) {
	switch width, offset := int(r.Byte()), W(r.Fixed(memory.SizeOf[W]())); width {
	case memory.SizeOf[W]():
		readArray(r, values)
		for i := range values {
			values[i] += offset
		}
	case 4:
		narrow := words[uint32](&r.narrowed, len(values))
		readArray(r, narrow)
		for i, v := range narrow {
			values[i] = W(v) + offset
		}
	default:
		r.Fail("integers have an unknown width")
	}
}
