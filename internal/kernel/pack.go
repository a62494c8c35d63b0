package kernel

import (
	"encoding/binary"
	"slices"
)

// reach is how many bytes from a group's start are touched to pack or unpack it.
const reach = MaxWidth + 8

// Pack appends the lowest widths[g] bits of each value in group g of src, lowest
// bit first. No width is above MaxWidth. It may write to dst's spare capacity.
func Pack(dst []byte, src []int32, widths []uint8) []byte {
	src = src[:len(widths)*Group]
	dst = slices.Grow(dst, len(widths)*MaxWidth+reach)
	out, written := dst[len(dst):cap(dst)], 0
	if useAVX2 {
		return dst[:len(dst)+packAVX2(first(out), first(src), first(widths), len(widths), &packers[0].keep[0])]
	}
	for g, w := range widths {
		var pending uint64
		keep, held := uint64(1)<<(w&63)-1, uint8(0)
		for _, v := range (*[Group]int32)(src[g*Group:]) {
			pending |= uint64(v) & keep << (held & 7)
			binary.LittleEndian.PutUint64(out[written:], pending)
			held += w
			written, pending, held = written+int(held/8), pending>>(held&56), held%8
		}
	}
	return dst[:len(dst)+written]
}

// Unpack undoes Pack and extends the signs. It returns the bytes that it read, or false if src is short.
func Unpack(dst []int32, src []byte, widths []uint8) (read int, ok bool) {
	dst = dst[:len(widths)*Group]
	done, read := unpackWhileSafe(dst, src, widths)
	if done == len(widths) {
		return read, true
	}
	var tail [2 * reach]byte
	copy(tail[:], src[read:])
	more, readMore := unpackWhileSafe(dst[done*Group:], tail[:], widths[done:])
	return read + readMore, done+more == len(widths) && read+readMore <= len(src)
}

// unpackWhileSafe stops at a group that starts within reach of the end of src.
func unpackWhileSafe(dst []int32, src []byte, widths []uint8) (done, read int) {
	last := len(src) - reach
	if useAVX2 {
		return unpackAVX2(first(dst), first(src), first(widths), len(widths), last, &unpackers[0].top[0])
	}
	for ; done < len(widths) && read <= last; done++ {
		w, bytes, group := uint(widths[done]), src[read:read+reach], (*[Group]int32)(dst[done*Group:])
		for j := range uint(Group) {
			group[j] = int32(binary.LittleEndian.Uint64(bytes[j*w/8:])>>(j*w%8)) << (32 - w) >> (32 - w)
		}
		read += int(w)
	}
	return done, read
}

// packer is the vectors with which the assembly packs one width. It joins values
// into 64-bit pairs, and pairs into two 128-bit fours, which share a byte if
// the width is odd. A shift of 64 or more, or a negative one, gives zero.
type packer struct {
	keep, toPair             [4]uint64
	toLow, downToHigh, spill [4]uint64
	sharedByte               [96]byte // padded to 256 bytes
}

// unpacker is the vectors with which the assembly unpacks one width. It shuffles
// each value's highest four bytes and the fifth into place, shifts them to the
// top of the lane, and shifts down with the sign.
type unpacker struct {
	top, topShift, fifth, fifthShift, down [Group]uint32
	_                                      [96]byte // to 256 bytes
}

// noByte makes a byte shuffle give zero.
const noByte = 0x80

var packers = func() (table [MaxWidth + 1]packer) {
	for w := range uint64(len(table)) {
		p := &table[w]
		for j := range uint64(4) {
			offset := j%2*2*w + j/2*(w%2)*4
			p.keep[j], p.toPair[j] = 1<<w-1, w
			p.toLow[j], p.downToHigh[j], p.spill[j] = offset, 64-offset, offset-64
		}
		for j := range p.sharedByte {
			p.sharedByte[j] = noByte
		}
		if w%2 == 1 {
			p.sharedByte[0] = byte(w / 2)
		}
	}
	return table
}()

var unpackers = func() (table [MaxWidth + 1]unpacker) {
	for w := range len(table) {
		u := &table[w]
		index := func(i int) uint32 {
			if w == 0 || i < 0 {
				return noByte
			}
			return uint32(i)
		}
		for j := range Group {
			end := (j+1)*w - j/4*(w/2*8) // in bits, from the start of the lane's half
			last := (end - 1) / 8
			u.top[j] = index(last)<<24 | index(last-1)<<16 | index(last-2)<<8 | index(last-3)
			u.fifth[j] = noByte*0x01010100 | index(last-4)
			u.topShift[j] = uint32(8*last + 8 - end)
			u.fifthShift[j], u.down[j] = 8-u.topShift[j], uint32(32-w)
		}
	}
	return table
}()
