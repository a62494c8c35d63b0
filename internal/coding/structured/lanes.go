package structured

import "encoding/binary"

// These functions treat a word as eight lanes of a byte, so that a sample takes few operations. A test of the lanes
// gives 1 in each that passes and 0 in the others, and so the results of up to 255 tests can be added.

const everyLane = 0x0101010101010101

func load(b []byte, at int) uint64 { return binary.LittleEndian.Uint64(b[at : at+8]) }

func zeroLanes(w uint64) uint64 {
	const low = 0x7f * everyLane
	return ^(w&low + low | w) >> 7 & everyLane
}

// magnitudes keeps three bits of each lane, which are the same in the last bytes of floats of about the same
// magnitude, and in those of small integers of either sign.
func magnitudes(w uint64) uint64 { return (w&(0x7f*everyLane) + 0x08*everyLane) & (0x70 * everyLane) }

// similarLanes tests whether two words have the same [magnitudes].
func similarLanes(a, b uint64) uint64 { return zeroLanes(magnitudes(a) ^ magnitudes(b)) }

// likeness gives each lane 2 if the words are equal there, 1 if they are only similar, and otherwise 0.
func likeness(a, b uint64) uint64 { return zeroLanes(a^b) + similarLanes(a, b) }

func sumLanes(w uint64) int {
	const even = 0x00ff00ff00ff00ff
	return int((w&even + w>>8&even) * 0x0001000100010001 >> 48)
}

func distance(a, b int) int { return max(a-b, b-a) }
