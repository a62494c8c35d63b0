package kernel

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	// Group is the number of values that are packed at one width. A group of width
	// w takes w bytes.
	Group = 8
	// MaxWidth is the width of an int32.
	MaxWidth = 32
	// BlockGroups is the number of widths in one record of AppendWidths.
	BlockGroups = Block / Group

	maxPlanes = 5
	maxRecord = 1 + 4*maxPlanes
)

// Widths sets dst[g] to the bits that group g of src needs in two's complement, 0 for zeros.
func Widths(dst []uint8, src []int32) {
	src = src[:len(dst)*Group]
	done := vectorized(active.widths != nil, len(dst), 8)
	if done > 0 {
		active.widths(first(dst), first(src), done*Group)
	}
	for g := done; g < len(dst); g++ {
		var union int32
		for _, v := range (*[Group]int32)(src[g*Group:]) {
			union |= v ^ v<<1
		}
		dst[g] = uint8(bits.Len32(uint32(union)))
	}
}

// AppendWidths appends one record for each BlockGroups widths. A record holds
// the largest width, and up to five bit planes of how far each width is below
// it. AppendWidths raises a width, in widths, where that costs less than
// another plane.
func AppendWidths(dst, widths []uint8) []byte {
	dst = slices.Grow(dst, len(widths)/BlockGroups*maxRecord)
	done := vectorized(active.packWidths != nil, len(widths), BlockGroups)
	if done > 0 {
		dst = dst[:len(dst)+active.packWidths(first(dst[len(dst):]), first(widths), done)]
	}
	for ; done < len(widths); done += BlockGroups {
		block := widths[done : done+BlockGroups]
		top := slices.Max(block)
		planes := cheapestPlanes(block, top)
		dst = append(dst, planes*(MaxWidth+1)+top)
		for g, w := range block {
			block[g] = top - min(top-w, 1<<planes-1)
		}
		for j := range planes {
			var plane uint32
			for g, w := range block {
				plane |= uint32((top-w)>>j&1) << g
			}
			dst = binary.LittleEndian.AppendUint32(dst, plane)
		}
	}
	return dst
}

func cheapestPlanes(block []uint8, top uint8) (best uint8) {
	most := 0
	for planes := uint8(1); planes <= maxPlanes; planes++ {
		saved := -4 * int(planes)
		for _, w := range block {
			saved += int(min(top-w, 1<<planes-1))
		}
		if saved > most {
			best, most = planes, saved
		}
	}
	return best
}

// ReadWidths undoes AppendWidths and returns the bytes that it read, or false if src is short or invalid.
func ReadWidths(widths []uint8, src []byte) (read int, ok bool) {
	done := vectorized(active.unpackWidths != nil, len(widths), BlockGroups)
	if done > 0 {
		done, read = active.unpackWidths(first(widths), first(src), done, len(src)-maxRecord)
	}
	for ; done < len(widths); done += BlockGroups {
		if read >= len(src) {
			return 0, false
		}
		top, planes := src[read]%(MaxWidth+1), int(src[read]/(MaxWidth+1))
		if planes > maxPlanes || read+1+4*planes > len(src) {
			return 0, false
		}
		for g := range BlockGroups {
			var short uint8
			for j := range planes {
				short |= src[read+1+4*j+g/8] >> (g % 8) & 1 << j
			}
			widths[done+g] = top - min(top, short)
		}
		read += 1 + 4*planes
	}
	return read, true
}
