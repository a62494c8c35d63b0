package kernel

// packer is the vectors with which the assembly packs one width. It joins values
// into 64-bit pairs, and pairs into two 128-bit fours, which share a byte if
// the width is odd. A shift of 64 or more, or a negative one, gives zero.
type packer struct {
	keep, toPair             [4]uint64
	toLow, downToHigh, spill [4]uint64
	sharedByte               [96]byte // padded to 256 bytes
}

// pairPacker is the vectors with which the assembly packs two groups of up to
// 14 bits at once, each in one half of the vector, from 16-bit lanes.
type pairPacker struct {
	keep, toPair, gap, down, up [4]uint64
	_                           [96]byte // to 256 bytes
}

// unpacker is the vectors with which the assembly unpacks one width. It shuffles
// each value's highest four bytes and the fifth into place, shifts them to the
// top of the lane, and shifts down with the sign.
type unpacker struct {
	top, topShift, fifth, fifthShift, down [Group]uint32
	narrowTop                              [Group]uint32 // replaces top when each half of the vector holds the whole group
	_                                      [64]byte      // to 256 bytes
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

var pairPackers = func() (table [15][16]pairPacker) {
	for a := range uint64(15) {
		for b := range uint64(15) {
			p := &table[a][b]
			for j, w := range [4]uint64{a, a, b, b} {
				p.keep[j], p.toPair[j] = (1<<w-1)*0x0001_0001_0001_0001, (1<<w<<16|1)*(1<<32|1)
				p.gap[j], p.down[j], p.up[j] = 32-2*w, uint64(j%2)*(64-4*w), 4*w
			}
		}
	}
	return table
}()

var unpackers = func() (table [MaxWidth + 1]unpacker) {
	for w := range table {
		u := &table[w]
		index := func(i int) uint32 {
			if w == 0 || i < 0 {
				return noByte
			}
			return uint32(i)
		}
		upTo := func(i int) uint32 { return index(i)<<24 | index(i-1)<<16 | index(i-2)<<8 | index(i-3) }
		for j := range Group {
			end := (j+1)*w - j/4*(w/2*8) // in bits, from the start of the lane's half
			last := (end - 1) / 8
			u.top[j], u.narrowTop[j] = upTo(last), upTo(last+j/4*(w/2))
			u.fifth[j] = noByte*0x01010100 | index(last-4)
			u.topShift[j] = uint32(8*last + 8 - end)
			u.fifthShift[j], u.down[j] = 8-u.topShift[j], uint32(32-w)
		}
	}
	return table
}()
