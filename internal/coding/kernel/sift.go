package kernel

// SiftSlack is the spare capacity that the byte slices of Sift and Weave must
// have. in and out each need the capacity of all the symbols.
const SiftSlack = 128

// Symbols is a set of bytes below 128, laid out as a Mask.
type Symbols [2]uint64

// Tally sets counts[s] to how often s occurs. len(counts) is a multiple of 8,
// and greater than every symbol.
func Tally(counts []int32, symbols []byte) {
	clear(counts)
	done := vectorized(active.tally != nil, len(symbols), 64)
	for from := 0; from < done; from += mostTallied {
		n := min(done-from, mostTallied)
		left := int32(n)
		for least := 0; left > 0; least += 8 {
			var found [8]int32
			active.tally(first(found[:]), first(symbols[from:]), n, uint64(least))
			for j, count := range found {
				counts[least+j] += count
				left -= count
			}
		}
	}
	for _, s := range symbols[done:] {
		counts[s]++
	}
}

// mostTallied is the most symbols that the assembly takes, since it counts in bytes.
const mostTallied = 127 * 64

// Sift partitions symbols, which are all below 128. It flags those that are in
// set and copies them to the start of in, and copies the others to the start of
// out.
func Sift(m Mask, out, in, symbols []byte, set Symbols) {
	n := len(symbols)
	m, out, in = m[:MaskLen(n)], out[:n+SiftSlack], in[:n+SiftSlack]
	if active.sift != nil && n > 0 {
		active.sift(first(m), first(out), first(in), first(symbols[:n+SiftSlack]), n, first(set[:]), &sifts[0][0])
		m[len(m)-1] &= ^uint64(0) >> (-n & 63)
		return
	}
	moved := 0
	for w := range m {
		var flags uint64
		for j, s := range symbols[64*w : min(64*w+64, n)] {
			flag := set[s>>6&1] >> (s & 63) & 1
			out[64*w+j-moved], in[moved] = s, s
			flags, moved = flags|flag<<(j&63), moved+int(flag)
		}
		m[w] = flags
	}
}

// Weave undoes Sift.
func Weave(symbols, out, in []byte, m Mask) {
	n := len(symbols)
	m, out, in = m[:MaskLen(n)], out[:n+SiftSlack], in[:n+SiftSlack]
	if active.weave != nil {
		active.weave(first(symbols[:n+SiftSlack]), first(out), first(in), first(m), n, &weaves[0][0])
		return
	}
	moved := 0
	for i := range symbols {
		flag := m[i>>6] >> (i & 63) & 1
		symbols[i] = out[i-moved] ^ (out[i-moved]^in[moved])&-byte(flag)
		moved += int(flag)
	}
}

// sifts holds, for each pattern of flags of 8 symbols, the byte shuffle that
// partitions them into the two halves of a vector. weaves holds the inverses.
var sifts, weaves = func() (sifts [256][16]byte, weaves [256][8]byte) {
	for flags := range sifts {
		next := [2]byte{0, 8}
		for j := range byte(8) {
			to := &next[flags>>j&1]
			sifts[flags][*to], weaves[flags][j] = j, *to
			*to++
		}
	}
	return sifts, weaves
}()
