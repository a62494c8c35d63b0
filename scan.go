package skein

// Scan leaves in each rank's dst the src of ranks 0 to itself, combined with op.
// It is collective: all ranks pass the same length and op. dst may be src.
func Scan[T Number](c *Comm, dst, src []T, op Op, opts ...CallOption) error {
	var k call
	initMatched(&k, c, scanCall, dst, src, opts)
	k.setOp(op)
	return k.run(k.scan)
}

// ScanFunc is [Scan] with the caller's operation, as in [AllreduceFunc]. It is collective.
func ScanFunc[T any](c *Comm, dst, src []T, combine func(acc, x []T), opts ...CallOption) error {
	var k call
	initMatched(&k, c, scanCall, dst, src, opts)
	setCombine(&k, combine)
	return k.run(k.scan)
}

// Exscan is [Scan] over the ranks below this one. Rank 0 gets the value that op
// leaves unchanged, such as 0 for Sum. A rank's own src never enters its result,
// so it cannot round it. It is collective.
func Exscan[T Number](c *Comm, dst, src []T, op Op, opts ...CallOption) error {
	var k call
	initMatched(&k, c, exscanCall, dst, src, opts)
	k.setOp(op)
	return k.run(k.exscan)
}

// ExscanFunc is [Exscan] with the caller's operation, as in [AllreduceFunc].
// Rank 0's dst is left as it is. It is collective.
func ExscanFunc[T any](c *Comm, dst, src []T, combine func(acc, x []T), opts ...CallOption) error {
	var k call
	initMatched(&k, c, exscanCall, dst, src, opts)
	setCombine(&k, combine)
	return k.run(k.exscan)
}

func (k *call) scan() error { return k.normalize(k.comm.plain.Scan(k.dst, k.src, k.reduction())) }

func (k *call) exscan() error {
	err := k.comm.plain.Exscan(k.dst, k.src, k.reduction())
	if k.comm.rank == 0 && k.operator != nil {
		k.operator.Identity(k.dst)
	}
	return k.normalize(err)
}
