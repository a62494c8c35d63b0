package series

import "github.com/skein-hpc/skein/internal/coding/segment/wire"

// The lengths of a short array's residuals take four bits each. A Huffman code would save no more than its table
// takes, and building it would take longer than all the rest.
//
// A byte gives a base. Then each nibble, the low one first, is a length minus the base, or nibbleZero, or
// nibbleEscape. The lengths that the escapes stand for follow, in a byte each.
const (
	nibbleZero, nibbleEscape = 14, 15
	mostNibbles              = 256
)

// nibbleBase chooses a base, and reports whether the lengths suit nibbles.
func nibbleBase(lengths []byte, allowed bool) (base byte, suits bool) {
	const leastMean = 8 // Shorter residuals would grow by too large a share.
	if !allowed || len(lengths) > mostNibbles {
		return 0, false
	}
	sum, nonzero, escapes := 0, 0, 0
	for _, length := range lengths {
		sum, nonzero = sum+int(length), nonzero+(int(length)+0xff)>>8
	}
	if sum < leastMean*len(lengths) || 3*nonzero < 2*len(lengths) {
		return 0, false
	}
	base = byte(sum/nonzero - (nibbleZero/2 - 1))
	for _, length := range lengths {
		if length-base >= nibbleZero {
			escapes++
		}
	}
	return base, 4*(escapes-(len(lengths)-nonzero)) <= len(lengths)
}

func appendNibbles(dst, lengths []byte, base byte) []byte {
	var nibbles [mostNibbles / 2]byte
	var escapes [mostNibbles]byte
	escaped := escapes[:0]
	for i, length := range lengths {
		nibble := length - base
		if nibble >= nibbleZero {
			if nibble = nibbleZero; length != 0 {
				nibble, escaped = nibbleEscape, append(escaped, length)
			}
		}
		nibbles[i/2] |= nibble << (i & 1 * 4)
	}
	return append(append(append(dst, base), nibbles[:(len(lengths)+1)/2]...), escaped...)
}

func readNibbles(lengths []byte, r *wire.Reader) {
	base, nibbles := r.Byte(), r.Take((len(lengths)+1)/2)
	if r.Failed() {
		return
	}
	for i := range lengths {
		switch nibble := nibbles[i/2] >> (i & 1 * 4) & 15; {
		case nibble < nibbleZero:
			lengths[i] = base + nibble
		case nibble == nibbleZero:
			lengths[i] = 0
		default:
			lengths[i] = r.Byte()
		}
	}
}
