package structured

import (
	"encoding/binary"
	"slices"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/memory"
)

const longestRecord = 256

// A record is the layout of an array of records. An array of numbers has records of one field.
type record struct {
	length  int
	start   int // where the first whole record began in the latest piece
	count   int // of fields
	fields  [longestRecord]field
	profile [longestRecord]uint8 // see [profile]
}

// appendRecords codes each field of the records as one array, a column.
func (c *Coder) appendRecords(dst, src []byte, r *record) []byte {
	if len(src) < fewestRecords/4*r.length {
		return append(dst, src...) // A remembered record is too long for this piece, which then goes raw.
	}
	r.align(src)
	head, records, tail := cut(src, r.start, r.length)
	dst = append(append(append(dst, byte(r.length-1), byte(r.start)), head...), tail...)
	place := 0
	for _, f := range r.fields[:r.count] {
		dst, place = c.appendField(dst, column{records, r.length, place}, f), place+int(f.width)
	}
	return dst
}

func (r *reader) records(dst []byte) {
	length, start := int(r.Byte())+1, int(r.Byte())
	records := r.ends(dst, start, length)
	if len(records) == 0 {
		r.Fail("a piece holds no whole record")
	}
	for place := 0; place < length && !r.Failed(); {
		place += r.field(column{records, length, place})
	}
}

// chooseCodings chooses how each field is coded, by trying a sample of the records.
// It uses the spare capacity of scratch, and returns scratch.
func (c *Coder) chooseCodings(scratch []byte, r *record, src []byte) []byte {
	length, sampled := r.length, max(512, 8192/r.length)
	_, records, _ := cut(src, r.start, length)
	skipped := max(len(records)/length-sampled, 0) / 2 * length
	records = records[skipped : len(records)-skipped]

	divided, place := r.fields, 0
	count := r.count
	r.count = 0
	for _, f := range divided[:count] {
		whole, size := c.chooseField(&scratch, column{records, length, place}, f.width)
		r.fields[r.count] = whole
		r.count++
		// Two fields of 4 bytes look like one of 8 if the second seldom changes.
		if f.width == 8 && length > 8 {
			low, lowSize := c.chooseField(&scratch, column{records, length, place}, 4)
			high, highSize := c.chooseField(&scratch, column{records, length, place + 4}, 4)
			if lowSize+highSize+columnCost < size-size/32 {
				r.fields[r.count-1], r.fields[r.count] = low, high
				r.count++
			}
		}
		place += int(f.width)
	}
	return scratch
}

// A column is one field of some whole records.
type column struct {
	records       []byte
	length, place int // of a record, and of the field in it
}

func (c column) count() int { return len(c.records) / c.length }

// rows is the count to give to [segment.Coder.Begin]. Only a plain array is likely to be a grid with rows.
func (c column) rows(width int) int {
	if c.length == width {
		return c.count()
	}
	return segment.NoRows
}

// words resizes a buffer to n words.
func words[W kernel.Word](buffer *[]uint64, n int) []W {
	return kernel.As[W](wire.Resize(buffer, (n*memory.SizeOf[W]()+7)/8))[:n]
}

// gather returns the fields of a column as words, which the caller must not change. A field of 1 or 2 bytes becomes
// the top of a word of 4, so that its sign stays a sign.
func gather[W kernel.Word](buffer *[]uint64, c column, width int) []W {
	if c.length == width && width >= 4 {
		return memory.View[W](c.records)
	}
	values, src, step := words[W](buffer, c.count()), slices.Clip(c.records[c.place:]), c.length
	switch at := 0; width {
	case 1:
		for i := range values {
			values[i], at = W(src[at])<<24, at+step
		}
	case 2:
		for i := range values {
			values[i], at = W(binary.LittleEndian.Uint16(src[at:at+2]))<<16, at+step
		}
	case 4:
		for i := range values {
			values[i], at = W(binary.LittleEndian.Uint32(src[at:at+4])), at+step
		}
	default:
		for i := range values {
			values[i], at = W(binary.LittleEndian.Uint64(src[at:at+8])), at+step
		}
	}
	return values
}

// scatter undoes gather.
func scatter[W kernel.Word](c column, values []W, width int) {
	dst, step := slices.Clip(c.records[c.place:]), c.length
	switch at := 0; width {
	case 1:
		for _, v := range values {
			dst[at], at = byte(v>>24), at+step
		}
	case 2:
		for _, v := range values {
			binary.LittleEndian.PutUint16(dst[at:at+2], uint16(v>>16))
			at += step
		}
	case 4:
		for _, v := range values {
			binary.LittleEndian.PutUint32(dst[at:at+4], uint32(v))
			at += step
		}
	default:
		for _, v := range values {
			binary.LittleEndian.PutUint64(dst[at:at+8], uint64(v))
			at += step
		}
	}
}
