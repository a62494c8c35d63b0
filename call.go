package skein

import (
	"errors"
	"fmt"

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

// call is one rank's arguments to a collective. Its methods check them and keep
// the first fault, so that the other ranks can be told of it.
type call struct {
	comm *Comm
	kind kind
	CallOption
	element  *element
	count    int // the length that all ranks must agree on, or 0
	root     int
	op       Op
	operator plain.Operator // nil for the caller's own
	combiner transport.Combiner
	dst, src []byte
	hasParts bool // the communicator's lists of parts point into the caller's buffers
	fault    error
}

var noElement = &element{}

func (c *Comm) newCall(kind kind) call {
	return call{comm: c.orAbsent(), kind: kind, element: noElement}
}

// init starts the description of a call that moves values of type e.
func (k *call) init(c *Comm, kind kind, e *element, count int, opts []CallOption) {
	k.comm, k.kind, k.element, k.count, k.fault = c.orAbsent(), kind, e, count, e.err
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

// setRoot reports whether this rank is the root.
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

// setBuffers checks that dst and src are apart, or that the shorter is the part
// of the longer that starts at offset values.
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

var (
	errOverlap    = errors.New("dst and src overlap")
	errConcurrent = errors.New("another goroutine is in a collective on this communicator; give each its own with Dup")
)

// claim makes k the communicator's current collective, until release.
func (k *call) claim() error {
	if err := k.comm.usable(); err != nil {
		return failed(k.kind.String(), err)
	}
	if !k.comm.inCollective.CompareAndSwap(false, true) {
		return failed(k.kind.String(), errConcurrent)
	}
	if k.comm.closed.Load() { // by a goroutine that saw no collective
		k.release()
		return failed(k.kind.String(), errClosedComm)
	}
	return nil
}

func (k *call) release() { k.comm.inCollective.Store(false) }

// run does a blocking collective's work once its arguments have passed the check.
func (k *call) run(work func() error) error {
	return k.exclusively(func() error {
		if err := k.check(); err != nil {
			return err
		}
		return work()
	})
}

// exclusively does work as the communicator's only collective, after the
// non-blocking ones that were started earlier.
func (k *call) exclusively(work func() error) error {
	if err := k.claim(); err != nil {
		return err
	}
	defer k.release()
	if k.comm.job.guest {
		defer mpi.StandardFloats().Restore()
	}
	k.comm.background.finish(nil)
	err := work()
	k.dropParts()
	return failed(k.kind.String(), err)
}

// check gives this rank's fault, or else what is wrong on the others if that can be known.
func (k *call) check() error {
	if !k.comm.compares {
		return k.fault
	}
	err := k.comm.meet(k.signature(), k.fault)
	if k.fault != nil {
		return k.fault
	}
	return err
}
