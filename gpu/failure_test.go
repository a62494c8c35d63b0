package gpu_test

import (
	"errors"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/gpu"
	"github.com/skein-hpc/skein/internal/cuda"
	"github.com/skein-hpc/skein/internal/cudatest"
	. "github.com/skein-hpc/skein/internal/ranktest"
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
