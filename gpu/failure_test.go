package gpu_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/gpu"
	"github.com/skein-hpc/skein/internal/cuda"
	"github.com/skein-hpc/skein/internal/testkit/cudatest"
	. "github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/skeintest"
)

// From cuda.h and nccl.h.
const (
	outOfMemory     = 2
	noDevice        = 100
	ncclSystemError = 2
)

func onRanks(t *testing.T, ranks int, f func(*skein.Comm)) {
	t.Helper()
	skeintest.Run(t, []int{ranks}, func(_ *testing.T, c *skein.Comm) error {
		f(c)
		return nil
	})
}

func TestNoDriver(t *testing.T) {
	t.Setenv(cuda.DriverVariable, "/nowhere/libcuda.so.1")
	Refused(ErrorOf(gpu.Open(0)), "gpu: Open: cannot load the CUDA driver")
	Refused(ErrorOf(gpu.Count()), "gpu: Count: cannot load the CUDA driver")
}

func TestFailures(t *testing.T) {
	standIn := cudatest.Use(t)
	t.Run("opening", func(t *testing.T) {
		standIn.Fail(cudatest.NoDevice, "cuInit", noDevice)
		Refused(ErrorOf(gpu.Open(0)), "gpu: Open: cuInit: no CUDA-capable device is detected (error 100)")
		Refused(ErrorOf(gpu.Open(32)), "device 32 is outside this machine's devices 0 to 31")
		t.Setenv(cuda.NCCLVariable, "/nowhere/libnccl.so.2")
		Refused(ErrorOf(gpu.Open(0)), "gpu: Open: cannot load NCCL")
		t.Setenv(cuda.NCCLVariable, "libm.so.6")
		Refused(ErrorOf(gpu.Open(0)), "libm.so.6 has no function ncclGetErrorString")
	})
	t.Run("joining fails on every rank", func(t *testing.T) {
		for function, rank := range map[string]int{"cuEventCreate": 2, "ncclGetUniqueId": 0, "ncclCommInitRank": 1} {
			standIn.Fail(rank, function, outOfMemory)
			onRanks(t, 3, func(c *skein.Comm) {
				d := Must(gpu.Open(c.Rank()))
				Refused(ErrorOf(gpu.NewGroup(c, d)), function)
				Refused(ErrorOf(gpu.NewGroup(c, []*gpu.Device{d, d, nil}[c.Rank()])), "rank 2: the device is nil")
				Check(d.Close())
			})
		}
	})
	t.Run("a failed call ends its NCCL group", func(t *testing.T) { failedCalls(t, standIn) })
	t.Run("another device", func(t *testing.T) {
		onRanks(t, 1, func(c *skein.Comm) {
			r, other := newRig(c), Must(gpu.Open(1))
			b := Must(gpu.NewBuffer[int32](other, 1))
			Refused(r.ring(r.stream, b, b), "the buffer is on device 1, and must be on device 0")
			Check(errors.Join(b.Close(), other.Close(), r.close()))
		})
	})
	t.Run("an error in flight ends the wait", errorInFlight)
	t.Run("a failed rank ends the wait", failedRank)
	t.Run("closing waits for no other rank", closeInFlight)
	t.Run("all groups of a device are aborted together", abortedTogether)
	t.Run("closing waits for no other group", closeBesideTransfers)
	t.Run("a device that is opened twice", openedTwice)
	t.Run("a blocked Exchange holds up no wait", func(t *testing.T) { blockedExchange(t, standIn) })
	t.Run("NCCL set not to block", func(t *testing.T) {
		t.Setenv("NCCL_COMM_BLOCKING", "0")
		onRanks(t, 2, func(c *skein.Comm) {
			r := newRig(c)
			relay(r)
			Check(r.close())
		})
	})
}

// twoGroups gives rank 0 a second group, with a transfer that its peer never queues.
func twoGroups(t *testing.T, then func(r, stuck rig, b gpu.Buffer[int32])) {
	t.Helper()
	onRanks(t, 2, func(c *skein.Comm) {
		r, stuck := newRig(c), newRig(c)
		b := r.upload(1, 2, 3, 4, 5)
		if c.Rank() == 0 {
			Check(stuck.ring(stuck.stream, b.Slice(0, 1), b.Slice(1, 2)))
			then(r, stuck, b.Slice(2, 5))
		}
		Check(errors.Join(c.Barrier(), b.Close(), r.close(), stuck.close()))
	})
}

func abortedTogether(t *testing.T) {
	twoGroups(t, func(r, stuck rig, b gpu.Buffer[int32]) {
		Check(gpu.Exchange(r.group, r.stream, []gpu.Transfer[int32]{{Buf: b.Slice(0, 1)}}, []gpu.Transfer[int32]{{Buf: b.Slice(1, 3)}}))
		Refused(r.stream.Synchronize(), "invalid usage")
		Refused(r.group.Close(), "invalid usage")
		Refused(stuck.group.Close(), "another group on the device has failed")
	})
}

func closeBesideTransfers(t *testing.T) {
	twoGroups(t, func(r, stuck rig, _ gpu.Buffer[int32]) {
		Check(r.group.Close())
		Refused(stuck.group.Close(), "transfers were still in flight")
	})
}

// openedTwice leaves a transfer without its peer, and then abandons it.
func openedTwice(t *testing.T) {
	onRanks(t, 2, func(c *skein.Comm) {
		r, failing := newRig(c), newRig(c)
		if c.Rank() == 0 {
			again := rig{Comm: c, device: Must(gpu.Open(0)), group: r.group}
			again.stream = Must(gpu.NewStream(again.device))
			b, spare := again.upload(1, 2, 3), again.upload(4)
			Check(errors.Join(r.ring(again.stream, b.Slice(0, 1), b.Slice(1, 2)), spare.Close()))
			self := func(b gpu.Buffer[int32]) []gpu.Transfer[int32] { return []gpu.Transfer[int32]{{Buf: b}} }
			Check(gpu.Exchange(failing.group, r.stream, self(b.Slice(2, 3)), self(b.Slice(0, 2))))
			Refused(r.stream.Synchronize(), "invalid usage")
			Refused(gpu.Download(again.stream, make([]int32, 3), b), "invalid usage")
			Refused(errors.Join(b.Close(), again.close()), "invalid usage")
			Refused(failing.group.Close(), "invalid usage")
		}
		Check(errors.Join(c.Barrier(), r.close(), failing.close()))
	})
}

func blockedExchange(t *testing.T, standIn cudatest.StandIn) {
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	cause := errors.New("the job is over")
	var waited, exchanged error
	_ = skein.RunLocal(ctx, 1, func(c *skein.Comm) error {
		r := newRig(c)
		defer r.close()
		b := r.upload(1, 2)
		defer b.Close()
		standIn.Calls(0)
		release, result := standIn.Stall(0, "ncclGroupEnd"), make(chan error)
		limit, stop := context.WithTimeout(t.Context(), 20*time.Second)
		defer stop()
		keepStalled := context.AfterFunc(limit, release)
		go func() { result <- r.ring(r.stream, b.Slice(0, 1), b.Slice(1, 2)) }()
		for limit.Err() == nil && !slices.Contains(standIn.Calls(0), "ncclGroupEnd") {
			runtime.Gosched()
		}
		if got := r.download(b); !slices.Equal(got, []int32{1, 2}) {
			t.Errorf("downloaded %v beside the blocked Exchange", got)
		}
		for cancel(cause); limit.Err() == nil && waited == nil; {
			waited = r.stream.Synchronize()
		}
		if !keepStalled() || slices.Contains(standIn.Calls(0), "ncclCommAbort") {
			t.Error("a wait was held up, or NCCL was aborted in the middle of a call")
		}
		release()
		exchanged = <-result
		return nil
	})
	if !errors.Is(waited, cause) || !errors.Is(exchanged, cause) {
		t.Errorf("the wait ended with %v, and the Exchange with %v", waited, exchanged)
	}
}

func failedCalls(t *testing.T, standIn cudatest.StandIn) {
	for function, want := range map[string][]string{
		"ncclGroupStart": {"ncclGroupStart", "ncclCommAbort"},
		"ncclRecv":       {"ncclGroupStart", "ncclRecv", "ncclGroupEnd", "ncclCommAbort"},
		"ncclSend":       {"ncclGroupStart", "ncclRecv", "ncclSend", "ncclGroupEnd", "ncclCommAbort"},
		"ncclGroupEnd":   {"ncclGroupStart", "ncclRecv", "ncclSend", "ncclGroupEnd", "ncclCommAbort"},
	} {
		onRanks(t, 1, func(c *skein.Comm) {
			r := newRig(c)
			b := r.upload(1, 2)
			standIn.Calls(0)
			standIn.Fail(0, function, ncclSystemError)
			for range 2 {
				Refused(r.ring(r.stream, b.Slice(0, 1), b.Slice(1, 2)), "gpu: Exchange: "+function+": unhandled system error: from the stand-in")
			}
			Equal(standIn.Calls(0), want)
			Refused(r.stream.Synchronize(), function)
			Refused(r.group.Close(), function)
			Check(errors.Join(r.stream.Synchronize(), b.Close(), r.close()))
		})
	}
}

// The stand-in reports unequal lengths as NCCL reports a broken network.
func errorInFlight(t *testing.T) {
	onRanks(t, 1, func(c *skein.Comm) {
		r := newRig(c)
		b := r.upload(1, 2, 3)
		Check(r.ring(r.stream, b.Slice(0, 1), b.Slice(1, 3)))
		Refused(gpu.Download(r.stream, make([]int32, 3), b), "ncclCommGetAsyncError: invalid usage")
		Refused(errors.Join(b.Close(), r.close()), "invalid usage")
	})
}

func closeInFlight(t *testing.T) {
	onRanks(t, 2, func(c *skein.Comm) {
		r := newRig(c)
		b := r.upload(1, 2)
		if c.Rank() == 0 {
			Check(errors.Join(r.ring(r.stream, b.Slice(0, 1), b.Slice(1, 2)), b.Close(), r.stream.Close()))
			Refused(r.group.Close(), "transfers were still in flight")
		}
		Check(errors.Join(c.Barrier(), b.Close(), r.close()))
	})
}

func failedRank(t *testing.T) {
	cause := errors.New("rank 1 gives up")
	var waited error
	err := skein.RunLocal(t.Context(), 2, func(c *skein.Comm) error {
		r := newRig(c)
		defer r.close()
		b := r.upload(1, 2)
		defer b.Close()
		if c.Rank() == 1 {
			Must(skein.Recv[byte](c, nil, 0, 0))
			return cause
		}
		Check(r.ring(r.stream, b.Slice(0, 1), b.Slice(1, 2)))
		_ = skein.Send[byte](c, nil, 1, 0) // rank 1 may end the job before this returns
		waited = r.stream.Synchronize()
		return waited
	})
	if !errors.Is(err, cause) || !errors.Is(waited, cause) {
		t.Errorf("the job ended with %v, and the wait with %v", err, waited)
	}
}
