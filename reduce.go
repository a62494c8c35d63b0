package skein

import (
	"errors"
	"fmt"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/plain"
)

// Allreduce combines src across all ranks with op and leaves the same bits in
// every dst. It is collective: all ranks pass the same length, op and bound.
// dst may be src. Without [Within], a rerun of the job gives the same bits again.
// Only the payload of a sum of two different NaNs may differ, where MPI adds them.
func Allreduce[T Number](c *Comm, dst, src []T, op Op, opts ...CallOption) error {
	var k call
	initMatched(&k, c, allreduceCall, dst, src, opts)
	k.setOp(op)
	return k.runAllreduce()
}

// AllreduceFunc is [Allreduce] with the caller's operation, which sets acc to
// acc combined with x, element by element. combine must be associative, but need
// not commute: acc always comes from lower ranks than x. It may be given any
// matching sub-slices, unless [Whole] is passed, and must not change x or keep either.
// It must be the same on all ranks, and any rank's may be run for another.
func AllreduceFunc[T any](c *Comm, dst, src []T, combine func(acc, x []T), opts ...CallOption) error {
	var k call
	initMatched(&k, c, allreduceCall, dst, src, opts)
	setCombine(&k, combine)
	return k.runAllreduce()
}

// Iallreduce starts an [Allreduce], which proceeds while the caller works. It is collective.
func Iallreduce[T Number](c *Comm, dst, src []T, op Op, opts ...CallOption) (Request, error) {
	var k call
	initMatched(&k, c, iallreduceCall, dst, src, opts)
	k.setOp(op)
	return k.start()
}

// IallreduceFunc starts an [AllreduceFunc]. combine may run on another goroutine. It is collective.
func IallreduceFunc[T any](c *Comm, dst, src []T, combine func(acc, x []T), opts ...CallOption) (Request, error) {
	var k call
	initMatched(&k, c, iallreduceCall, dst, src, opts)
	setCombine(&k, combine)
	return k.start()
}

// Reduce is [Allreduce] for root alone. The other ranks' dst is not used, and
// may be nil. It is collective.
func Reduce[T Number](c *Comm, dst, src []T, op Op, root int, opts ...CallOption) error {
	var k call
	initRooted(&k, c, dst, src, root, opts)
	k.setOp(op)
	return k.run(k.reduce)
}

// ReduceFunc is [AllreduceFunc] for root alone. It is collective.
func ReduceFunc[T any](c *Comm, dst, src []T, combine func(acc, x []T), root int, opts ...CallOption) error {
	var k call
	initRooted(&k, c, dst, src, root, opts)
	setCombine(&k, combine)
	return k.run(k.reduce)
}

// ReduceScatter combines src across all ranks with op, and scatters the result in rank order: each rank gets as
// many values as its dst holds. It is collective. Learning the other ranks' lengths costs a short Allgather. dst
// and src must not overlap.
func ReduceScatter[T Number](c *Comm, dst, src []T, op Op, opts ...CallOption) error {
	var k call
	k.init(c, reduceScatterCall, elementOf[T](), len(src), opts)
	k.setOp(op)
	if k.dst, k.src = memory.Bytes(dst), memory.Bytes(src); memory.Overlap(k.dst, k.src) {
		k.fail(errOverlap)
	}
	return k.run(k.reduceScatter)
}

// initMatched describes a call whose dst is as long as src, and may be src.
func initMatched[T any](k *call, c *Comm, kind kind, dst, src []T, opts []CallOption) {
	k.init(c, kind, elementOf[T](), len(src), opts)
	k.need("dst", len(dst), len(src))
	k.setBuffers(memory.Bytes(dst), memory.Bytes(src), 0)
}

func initRooted[T any](k *call, c *Comm, dst, src []T, root int, opts []CallOption) {
	if root == c.orNilComm().rank {
		initMatched(k, c, reduceCall, dst, src, opts)
	} else {
		k.init(c, reduceCall, elementOf[T](), len(src), opts)
		k.src = memory.Bytes(src)
	}
	k.setRoot(root)
}

func (k *call) setOp(op Op) {
	operator, err := op.on(k.element)
	k.op, k.operator, k.combiner = op, operator, operator
	k.fail(err)
}

func setCombine[T any](k *call, combine func(acc, x []T)) {
	k.op, k.combiner = callersOp, plain.Func[T](combine)
	if combine == nil {
		k.fail(errors.New("combine is nil"))
	}
}

func (k *call) reduction() plain.Reduction {
	if k.whole && k.op == callersOp {
		return plain.Reduction{Width: max(len(k.src), 1), Combiner: k.combiner}
	}
	return plain.Reduction{Width: k.element.size, Combiner: k.combiner}
}

// reducesNatively reports whether MPI's own reduction may be used. It may not where MPIs differ from what [Op]
// promises: in logical operations, and in Min and Max of floats.
func (k *call) reducesNatively() bool {
	c := k.comm
	return c.nativeFor(len(k.src)) && k.op != callersOp && !k.op.logical() &&
		(k.element.width == 0 || k.op == Sum || k.op == Prod) && c.native.Reduces(k.element.number, ops[k.op].native)
}

// normalize makes a logical result 0 or 1. One that comes from a single rank was never combined, and may be any
// value.
func (k *call) normalize(err error) error {
	if err == nil && k.op.logical() {
		plain.Builtin(k.element.number, ops[LogicalOr].native).Combine(k.dst, k.dst, k.dst, false)
	}
	return err
}

// needsNoRoute reports whether a reduction is on one host, with nothing to compress or report.
func (k *call) needsNoRoute(which config.Call) bool {
	if c := k.comm; c.oneHost && c.job.counters == nil {
		_, passes := c.engine.RuledOut(which, len(k.src))
		return passes
	}
	return false
}

// runAllreduce reduces a short vector during the comparison of the arguments, which saves a round. That needs
// goroutine ranks.
func (k *call) runAllreduce() error {
	c := k.comm
	if c.barrierChecker == nil || k.fault != nil || len(k.src) == 0 || len(k.src) > transport.CheckedAllreduceBytes || !k.needsNoRoute(config.Allreduce) {
		return k.run(k.allreduce)
	}
	return k.exclusively(func() error {
		return k.normalize(c.barrierChecker.CheckedAllreduce(k.signature(), k.dst, k.src, k.combiner))
	})
}

// On one host, Skein's Allreduce is quicker than Open MPI's and MPICH's from ownAllreduceBytes up.
const ownAllreduceBytes = 64 << 10

func (k *call) allreduce() error {
	c := k.comm
	return k.route(config.Allreduce, len(k.src), func() error {
		if k.reducesNatively() && (!c.oneHost || len(k.src) < ownAllreduceBytes) {
			return c.native.Allreduce(k.dst, k.src, k.element.number, ops[k.op].native)
		}
		return k.normalize(c.plain.Allreduce(k.dst, k.src, k.reduction()))
	}, k.matched)
}

func (k *call) reduce() error {
	c := k.comm
	return k.route(config.Reduce, len(k.src), func() error {
		if k.reducesNatively() {
			return c.native.Reduce(k.dst, k.src, k.element.number, ops[k.op].native, k.root)
		}
		return k.normalize(c.plain.Reduce(k.dst, k.src, k.root, k.reduction()))
	}, k.matched)
}

func (k *call) reduceScatter() error {
	c, size := k.comm, k.element.size
	direct := func() error {
		bytes, err := c.direct.ReduceScatter(k.dst, k.src, k.operator)
		if err == nil {
			err = k.checkTotal(bytes / size)
		}
		return k.normalize(err)
	}
	if c.direct != nil && k.needsNoRoute(config.ReduceScatter) {
		return direct() // It reads the lengths itself.
	}
	counts := c.scratchLengths()
	if err := c.allgatherCounts(counts, len(k.dst)/size); err != nil {
		return err
	}
	if err := k.checkTotal(sum(counts)); err != nil {
		return err
	}
	return k.route(config.ReduceScatter, len(k.src), func() error {
		if c.direct != nil {
			return direct()
		}
		return k.normalize(c.plain.ReduceScatter(k.dst, k.cut(0, k.src, counts), k.reduction()))
	}, func() (in, out [][]byte) { return k.cut(0, k.src, counts), k.onePart(0, k.dst) })
}

func (k *call) checkTotal(total int) error {
	if total != k.count {
		return fmt.Errorf("the ranks' dst hold %d values in all, and src holds %d", total, k.count)
	}
	return nil
}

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

// Exscan is [Scan] over the ranks below this one. Rank 0 gets op's identity, such as 0 for Sum. A rank's own src
// never enters its result, so it adds no rounding error there. It is collective.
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

func (k *call) scan() error {
	if k.comm.direct != nil {
		return k.normalize(k.comm.direct.Scan(k.dst, k.src, k.reduction(), false))
	}
	return k.normalize(k.comm.plain.Scan(k.dst, k.src, k.reduction()))
}

func (k *call) exscan() (err error) {
	if k.comm.direct != nil {
		err = k.comm.direct.Scan(k.dst, k.src, k.reduction(), true)
	} else {
		err = k.comm.plain.Exscan(k.dst, k.src, k.reduction())
	}
	if k.comm.rank == 0 && k.operator != nil {
		k.operator.Identity(k.dst)
	}
	return k.normalize(err)
}
