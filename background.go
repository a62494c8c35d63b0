package skein

import (
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/skein-hpc/skein/internal/transport/mpi"
)

// background runs a communicator's non-blocking collectives in the order in
// which they were started. A goroutine does so while there are any; a caller
// that waits for one runs it itself if that goroutine has not got to it.
type background struct {
	unfinished atomic.Int32

	mu         sync.Mutex
	changed    sync.Cond
	head, tail *operation
	executing  bool
	hasWorker  bool
	worker     func() // made once, since a go statement with arguments allocates
}

func (b *background) init() {
	b.changed.L = &b.mu
	b.worker = func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		defer func() { b.hasWorker = false }()
		for b.head != nil {
			b.step()
		}
	}
}

func (b *background) idle() bool { return b.unfinished.Load() == 0 }

// start queues a collective, and reports its fault at once if it has one. The
// call is queued then too, so that the other ranks learn of the fault.
func (k *call) start() (Request, error) {
	if err := k.claim(); err != nil {
		return Request{}, err
	}
	defer k.release()
	op, b := k.comm.newOperation(k.kind.String()), &k.comm.background
	op.call = *k
	b.push(op, k.comm.concurrent)
	if !k.comm.concurrent {
		b.finish(op)
	}
	if k.fault != nil {
		return Request{}, failed(op.name, k.fault)
	}
	return op.request(), nil
}

func (b *background) push(op *operation, concurrent bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unfinished.Add(1)
	if b.head == nil {
		b.head = op
	} else {
		b.tail.next = op
	}
	b.tail = op
	if concurrent && !b.hasWorker {
		b.hasWorker = true
		go b.worker()
	}
}

// finish returns once op is done, or all are if it is nil.
func (b *background) finish(op *operation) {
	if b.idle() {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for !b.idle() && (op == nil || !op.done.Load()) {
		b.step()
	}
}

// step runs the first operation, or waits for whoever is running one.
func (b *background) step() {
	if b.executing {
		b.changed.Wait()
		return
	}
	op := b.head
	b.head, op.next, b.executing = op.next, nil, true
	b.mu.Unlock()
	defer func() { // A combine function may end the goroutine, as t.Fatal does.
		b.mu.Lock()
		b.executing = false
		op.done.Store(true)
		b.unfinished.Add(-1)
		b.changed.Broadcast()
	}()
	op.err = errGoexit
	op.err = op.call.execute()
}

func (k *call) execute() (err error) {
	defer func() {
		if p := recover(); p != nil { // in a combine function, perhaps on a goroutine that is not the rank's
			err = fmt.Errorf("panic: %v\n\n%s", p, debug.Stack())
		}
	}()
	defer k.dropParts()
	if k.comm.job.guest {
		defer mpi.StandardFloats().Restore()
	}
	if err := k.check(); err != nil {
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
