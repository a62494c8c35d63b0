package skein

import "github.com/skein-hpc/skein/internal/memory"

// words is scratch memory that is aligned for any type.
type words []uint64

// values is room for n values that lasts until the next use of w. A caller's own
// variable would be moved to the heap on its way to the transport.
func values[T any](w *words, n int) []T {
	e := elementOf[T]()
	if e.err != nil {
		return make([]T, n)
	}
	if need := (n*e.size + 7) / 8; need > len(*w) {
		*w = make(words, need)
	}
	return memory.View[T](memory.Bytes(*w))[:n]
}

// inPlace runs a collective on a slice that holds x.
func inPlace[T any](c *Comm, x T, collective func(buf []T) error) (T, error) {
	if c == nil {
		return x, collective([]T{x}) // which fails under its own name
	}
	if !c.valueInUse.CompareAndSwap(false, true) {
		return x, failed("a one-value collective", errConcurrent)
	}
	defer c.valueInUse.Store(false)
	buf := values[T](&c.value, 1)
	buf[0] = x
	err := collective(buf)
	return buf[0], err
}

// BcastValue is [Bcast] of one value: it returns root's x. It is collective.
func BcastValue[T any](c *Comm, x T, root int) (T, error) {
	return inPlace(c, x, func(buf []T) error { return Bcast(c, buf, root) })
}

// AllreduceValue is [Allreduce] of one value. It is collective.
func AllreduceValue[T Number](c *Comm, x T, op Op) (T, error) {
	return inPlace(c, x, func(buf []T) error { return Allreduce(c, buf, buf, op) })
}

// ReduceValue is [Reduce] of one value. Ranks other than root get x back. It is collective.
func ReduceValue[T Number](c *Comm, x T, op Op, root int) (T, error) {
	return inPlace(c, x, func(buf []T) error { return Reduce(c, buf, buf, op, root) })
}

// ScanValue is [Scan] of one value. It is collective.
func ScanValue[T Number](c *Comm, x T, op Op) (T, error) {
	return inPlace(c, x, func(buf []T) error { return Scan(c, buf, buf, op) })
}

// ExscanValue is [Exscan] of one value. It is collective.
func ExscanValue[T Number](c *Comm, x T, op Op) (T, error) {
	return inPlace(c, x, func(buf []T) error { return Exscan(c, buf, buf, op) })
}

// AllgatherValue returns every rank's x in a new slice, in rank order. It is collective.
func AllgatherValue[T any](c *Comm, x T) ([]T, error) {
	c = c.orAbsent()
	all := make([]T, c.size)
	all[c.rank] = x
	return all, Allgather(c, all, all[c.rank:c.rank+1])
}

// GatherValue is [AllgatherValue] for root alone; the others get nil. It is collective.
func GatherValue[T any](c *Comm, x T, root int) ([]T, error) {
	var all []T
	if c != nil && c.rank == root {
		all = make([]T, c.size)
	}
	_, err := inPlace(c, x, func(buf []T) error { return Gather(c, all, buf, root) })
	return all, err
}

// ScatterValue returns this rank's element of root's src. It is collective.
func ScatterValue[T any](c *Comm, src []T, root int) (T, error) {
	var zero T
	return inPlace(c, zero, func(buf []T) error { return Scatter(c, buf, src, root) })
}
