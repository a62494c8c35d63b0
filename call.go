package skein

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/skein-hpc/skein/internal/check"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/mpi"
	"github.com/skein-hpc/skein/internal/transport/plain"
)

// kind names a collective.
type kind uint8

const (
	unknownCall kind = iota
	barrierCall
	ibarrierCall
	agreeCall
	splitCall
	dupCall
	windowCall
	summarizeCall
	bcastCall
	gatherCall
	gathervCall
	scatterCall
	scattervCall
	allgatherCall
	allgathervCall
	alltoallCall
	alltoallvCall
	reduceCall
	allreduceCall
	iallreduceCall
	reduceScatterCall
	scanCall
	exscanCall
	ibcastCall
	ialltoallCall
	handleCall
	bcastEncodedCall
	gatherEncodedCall
)

var kindNames = [...]string{
	"another collective", "Barrier", "Ibarrier", "Agree", "Split", "Dup", "NewWindow", "Summarize",
	"Bcast", "Gather", "Gatherv", "Scatter", "Scatterv", "Allgather", "Allgatherv", "Alltoall", "Alltoallv",
	"Reduce", "Allreduce", "Iallreduce", "ReduceScatter", "Scan", "Exscan", "Ibcast", "Ialltoall", "Handle",
	"BcastEncoded", "GatherEncoded",
}

func (k kind) String() string { return kindNames[k] }

// call is one rank's arguments to a collective. Its methods check them, and keep the first error in fault, so that
// the other ranks can be told of it.
type call struct {
	comm *Comm
	kind kind
	CallOption
	element  *element
	count    int // the length that all ranks must agree on, or 0
	root     int
	op       Op
	operator plain.Operator // nil with a combine function
	combiner transport.Combiner
	dst, src []byte
	hasParts bool // the communicator's scratch lists still point into the caller's buffers
	fault    error
}

// name is that of the function that the user called.
func (k *call) name() string {
	if k.op == callersOp {
		return k.kind.String() + "Func"
	}
	return k.kind.String()
}

var noElement = &element{}

func (c *Comm) newCall(kind kind) call {
	return call{comm: c.orNilComm(), kind: kind, element: noElement}
}

// init starts the description of a call that moves values of type e.
func (k *call) init(c *Comm, kind kind, e *element, count int, opts []CallOption) {
	k.comm, k.kind, k.element, k.count, k.fault = c.orNilComm(), kind, e, count, e.err
	if len(opts) > 0 {
		k.CallOption = merge(opts)
		k.fail(k.validate())
	}
}

func (k *call) fail(err error) {
	if k.fault == nil {
		k.fault = err
	}
}

// setRoot records and checks the root, and reports whether this rank is it.
func (k *call) setRoot(root int) bool {
	k.root = root
	k.fail(checkRank("root", root, k.comm.size))
	return root == k.comm.rank
}

// need checks the length of a buffer.
func (k *call) need(name string, length, want int) {
	if length != want {
		k.fail(fmt.Errorf("%s holds %d values, and must hold %d", name, length, want))
	}
}

// setBuffers records dst and src. They may overlap only in place: the shorter must be the part of the longer that
// starts offset values into it.
func (k *call) setBuffers(dst, src []byte, offset int) {
	k.dst, k.src = dst, src
	if k.fault != nil || !memory.Overlap(dst, src) {
		return
	}
	if len(dst) < len(src) {
		dst, src = src, dst
	}
	if !memory.Same(dst[offset*k.element.size:], src) {
		k.fail(fmt.Errorf("%w, and are not in place", errOverlap))
	}
}

var errOverlap = errors.New("dst and src overlap")

// begin makes k the communicator's current collective. The caller ends that with EndCollective.
func (k *call) begin() error {
	if err := k.comm.usable(); err != nil {
		return k.failed(err)
	}
	return k.failed(k.comm.life.BeginCollective())
}

func (k *call) failed(err error) error {
	if err == nil {
		return nil
	}
	return failed(k.name(), err)
}

// run checks a blocking collective's arguments, and then does its work.
func (k *call) run(work func() error) error {
	return k.exclusively(func() error {
		if err := k.verify(); err != nil {
			return err
		}
		return work()
	})
}

// exclusively does work as the communicator's only collective, after the
// non-blocking ones that were started earlier.
func (k *call) exclusively(work func() error) error {
	if err := k.begin(); err != nil {
		return err
	}
	defer k.comm.life.EndCollective()
	if k.comm.job.wrapped {
		defer mpi.StandardFloats().Restore()
	}
	k.comm.life.Queue.Finish(nil)
	err := work()
	k.dropParts()
	return k.failed(err)
}

// verify returns this rank's fault. Where ranks compare their arguments, it also returns another rank's fault, or a
// mismatch.
func (k *call) verify() error {
	if !k.comm.compares {
		return k.fault
	}
	err := k.comm.compare(k.signature(), k.fault)
	if k.fault != nil {
		return k.fault
	}
	return err
}

func (k *call) signature() transport.Signature {
	args := check.Args{
		Collective: uint8(k.kind), Type: k.element.id, Count: k.count, Root: k.root, Op: int(k.op), Bound: k.bound, Whole: k.whole,
	}
	return args.Signature()
}

// argumentNames is a [check.Namer].
func argumentNames(collective uint8, op int) (collectiveName, opName string) {
	if Op(op) == callersOp {
		return kind(collective).String(), "a combine function"
	}
	return kind(collective).String(), Op(op).String()
}

// compare is a barrier that fails on all ranks if any has a fault, or if their signatures differ.
func (c *Comm) compare(s transport.Signature, fault error) error {
	if c.barrierChecker != nil {
		return wait(c.barrierChecker.CheckedBarrier(s, fault))
	}
	return c.comparer.Compare(c.plain, c.rank, s, fault)
}

// start queues a non-blocking collective. It returns a fault in the arguments at once, but queues the call even
// then, so that the other ranks learn of the fault.
func (k *call) start() (Request, error) {
	if err := k.begin(); err != nil {
		return Request{}, err
	}
	defer k.comm.life.EndCollective()
	op := k.comm.newOperation(k.kind.String())
	if op.queued == nil {
		op.queued = new(queuedCall)
	}
	op.queued.call = *k
	k.comm.life.Queue.Push(&op.queued.task, &op.queued.call)
	if k.fault != nil {
		return Request{}, k.failed(k.fault)
	}
	return op.request(), nil
}

// Run does a non-blocking collective when its turn in the queue comes.
func (k *call) Run() (err error) {
	defer func() {
		if p := recover(); p != nil { // A combine function may panic on a goroutine that is not the rank's.
			err = fmt.Errorf("panic: %v\n\n%s", p, debug.Stack())
		}
	}()
	defer k.dropParts()
	if k.comm.job.wrapped {
		defer mpi.StandardFloats().Restore()
	}
	if err := k.verify(); err != nil {
		return err
	}
	switch k.kind {
	case ibarrierCall:
		return k.barrier()
	case ibcastCall:
		return k.bcast()
	case ialltoallCall:
		return k.alltoall()
	default:
		return k.allreduce()
	}
}
