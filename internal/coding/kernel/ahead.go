package kernel

// Ahead is memory that will be needed soon. A kernel that is given some
// prefetches it little by little as it works. Waiting for that memory later
// would take half as long as coding it at Fast. The zero value is none.
type Ahead []byte

// lineBytes is the length of a cache line.
const lineBytes = 64

// Take removes the fraction part/whole from the start of a, and returns it.
func (a *Ahead) Take(part, whole int) (taken Ahead) {
	n := len(*a) * part / whole
	taken, *a = (*a)[:n], (*a)[n:]
	return taken
}

// from is the first address to prefetch. It is never nil, which would cost a
// page walk at every prefetch.
func (a Ahead) from() *byte {
	if len(a) == 0 {
		return &nowhere
	}
	return first(a)
}

var nowhere byte

// pace is the bytes between prefetches in a pass over n values, which
// prefetches once for every 16 values.
func (a Ahead) pace(n int) int { return min(16*len(a)/max(n, 1), lineBytes) }
