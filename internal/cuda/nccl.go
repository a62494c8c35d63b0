package cuda

import (
	"errors"
	"fmt"
	"time"
	"unsafe"

	"github.com/skein-hpc/skein/internal/cuda/dl"
)

// From nccl.h.
const (
	ncclUint8      = 1
	ncclInProgress = 7
)

// NCCL is the library, version 2.13 or later.
type NCCL struct {
	errorString, lastError, uniqueID  function
	initRank, destroy, abort, failure function
	groupStart, groupEnd, send, recv  function
}

// LoadNCCL opens the library.
func LoadNCCL() (*NCCL, error) {
	n := new(NCCL)
	err := bind(ncclName(), false, n.explain, []binding{
		{&n.errorString, "ncclGetErrorString"},
		{&n.lastError, "ncclGetLastError"},
		{&n.uniqueID, "ncclGetUniqueId"},
		{&n.initRank, "ncclCommInitRank"},
		{&n.destroy, "ncclCommDestroy"},
		{&n.abort, "ncclCommAbort"},
		{&n.failure, "ncclCommGetAsyncError"},
		{&n.groupStart, "ncclGroupStart"},
		{&n.groupEnd, "ncclGroupEnd"},
		{&n.send, "ncclSend"},
		{&n.recv, "ncclRecv"},
	})
	if err != nil {
		return nil, fmt.Errorf("cannot load NCCL (%s may name it): %w", NCCLVariable, err)
	}
	return n, nil
}

func (n *NCCL) explain(code int32) string {
	text := dl.String(n.errorString.Call(uintptr(code)))
	if detail := dl.String(n.lastError.Call(0)); detail != "" {
		return text + ": " + detail
	}
	return text
}

// ID is the ncclUniqueId by which the ranks of a communicator find each other.
type ID [128]byte

// NewID is called by one rank, which passes the result to the others.
func (n *NCCL) NewID(c *Context) (ID, error) {
	var id ID
	err := c.within(func() error { return n.uniqueID.call(uintptr(unsafe.Pointer(&id))) })
	return id, err
}

// Comm is one rank's end of a NCCL communicator, for one goroutine at a time.
type Comm struct {
	nccl    *NCCL
	context *Context
	handle  uintptr
}

// Join returns once all size ranks have called it.
func (n *NCCL) Join(c *Context, id ID, rank, size int) (*Comm, error) {
	var handle uintptr
	err := c.within(func() error {
		return n.initRank.check(n.initRank.CallWithBlock(&handle, size, (*[128]byte)(&id), rank))
	})
	if err != nil {
		return nil, err
	}
	return &Comm{nccl: n, context: c, handle: handle}, nil
}

// Transfer is one message from or to device memory.
type Transfer struct {
	Rank    int
	Address uintptr
	Bytes   int
}

// Exchange queues transfers that progress together. They form a NCCL group,
// which belongs to an OS thread. Exchange ends the group after a failure too,
// or the thread's later calls would join it.
func (c *Comm) Exchange(recvs, sends []Transfer, stream uintptr) error {
	return c.context.within(func() error {
		if err := c.nccl.groupStart.call(); err != nil {
			return err
		}
		err := c.queue(&c.nccl.recv, recvs, stream)
		if err == nil {
			err = c.queue(&c.nccl.send, sends, stream)
		}
		return errors.Join(err, c.settle(c.nccl.groupEnd.call()))
	})
}

// settle waits for a call that NCCL finishes in the background, as it does under
// NCCL_COMM_BLOCKING=0. Until then the transfers are not on their stream.
func (c *Comm) settle(err error) error {
	for hasCode(err, ncclInProgress) {
		time.Sleep(settleNap)
		err = c.Failure()
	}
	return err
}

const settleNap = 10 * time.Microsecond

func (c *Comm) queue(f *function, transfers []Transfer, stream uintptr) error {
	for _, t := range transfers {
		if err := f.call(t.Address, uintptr(t.Bytes), ncclUint8, uintptr(t.Rank), c.handle, stream); err != nil {
			return err
		}
	}
	return nil
}

// Failure is the error, if any, that queued transfers have met.
func (c *Comm) Failure() error {
	var code int32
	if err := c.nccl.failure.call(c.handle, uintptr(unsafe.Pointer(&code))); err != nil {
		return err
	}
	return c.nccl.failure.check(uintptr(code))
}

// Destroy frees the communicator once its transfers have completed.
func (c *Comm) Destroy() error { return c.context.call(&c.nccl.destroy, c.handle) }

// Abort frees the communicator, and ends its transfers.
func (c *Comm) Abort() error { return c.context.call(&c.nccl.abort, c.handle) }
