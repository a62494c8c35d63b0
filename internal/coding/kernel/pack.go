package kernel

import (
	"encoding/binary"
	"slices"
)

const (
	// run is the number of groups that the assembly packs or unpacks at once.
	run = 8
	// reach is the most bytes that the assembly touches for one run.
	reach = run*MaxWidth + 8
)

// Pack appends the lowest widths[g] bits of each value in group g of src, lowest
// bit first. No width is above MaxWidth. It may write to dst's spare capacity.
func Pack(dst []byte, src []int32, widths []uint8, ahead Ahead) []byte {
	src = src[:len(widths)*Group]
	dst = slices.Grow(dst, len(widths)*MaxWidth+reach)
	out, written := dst[len(dst):cap(dst)], 0
	done := vectorized(active.pack != nil, len(widths), run)
	if done > 0 {
		written = active.pack(first(out), first(src), first(widths), done, &packers[0].keep[0], &pairPackers[0][0].keep[0], ahead.from(), ahead.pace(len(src)))
	}
	for g := done; g < len(widths); g++ {
		w := widths[g]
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
func Unpack(dst []int32, src []byte, widths []uint8, ahead Ahead) (read int, ok bool) {
	dst = dst[:len(widths)*Group]
	done, read := unpackWhileSafe(dst, src, widths, ahead)
	if done == len(widths) {
		return read, true
	}
	var tail [2 * reach]byte
	copy(tail[:], src[read:])
	more, readMore := unpackWhileSafe(dst[done*Group:], tail[:], widths[done:], nil)
	return read + readMore, done+more == len(widths) && read+readMore <= len(src)
}

// unpackWhileSafe unpacks groups until one starts less than reach bytes from
// the end of src. It returns the groups done and the bytes read.
func unpackWhileSafe(dst []int32, src []byte, widths []uint8, ahead Ahead) (done, read int) {
	last := len(src) - reach
	if done = vectorized(active.unpack != nil, len(widths), run); done > 0 {
		done, read = active.unpack(first(dst), first(src), first(widths), done, last, &unpackers[0].top[0], ahead.from(), ahead.pace(len(dst)))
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
