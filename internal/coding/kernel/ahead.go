package kernel

// Ahead is memory that will be needed soon. A kernel that is given some asks for
// it little by little, so that it arrives while the kernel works: waiting for it
// would take half as long as Fast coding. The zero value is none.
type Ahead []byte

// lineBytes is the length of a cache line.
const lineBytes = 64

// Take splits off a share of a, part out of whole.
func (a *Ahead) Take(part, whole int) (taken Ahead) {
	n := len(*a) * part / whole
	taken, *a = (*a)[:n], (*a)[n:]
	return taken
}

// from is where to start. A nil address would cost a page walk at every prefetch.
func (a Ahead) from() *byte {
	if len(a) == 0 {
		return &nowhere
	}
	return first(a)
}

var nowhere byte

// pace is the distance between the prefetches of a pass over n values, which makes
// one for every 16 of them.
func (a Ahead) pace(n int) int { return min(16*len(a)/max(n, 1), lineBytes) }
