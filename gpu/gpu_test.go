package gpu_test

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/gpu"
	"github.com/skein-hpc/skein/internal/testkit/cudatest"
	. "github.com/skein-hpc/skein/internal/testkit/ranktest"
)

// rig is one rank's device, stream and group.
type rig struct {
	*skein.Comm
	device *gpu.Device
	stream *gpu.Stream
	group  *gpu.Group
}

func newRig(c *skein.Comm) rig {
	d := Must(gpu.Open(c.Rank() % Must(gpu.Count())))
	return rig{c, d, Must(gpu.NewStream(d)), Must(gpu.NewGroup(c, d))}
}

func (r rig) close() error { return errors.Join(r.group.Close(), r.stream.Close(), r.device.Close()) }

func (r rig) upload(values ...int32) gpu.Buffer[int32] {
	b := Must(gpu.NewBuffer[int32](r.device, len(values)))
	Check(gpu.Upload(r.stream, b, values))
	return b
}

func (r rig) download(b gpu.Buffer[int32]) []int32 {
	values := make([]int32, b.Len())
	Check(gpu.Download(r.stream, values, b))
	return values
}

func (r rig) ring(s *gpu.Stream, dst, src gpu.Buffer[int32]) error {
	return gpu.Exchange(r.group, s,
		[]gpu.Transfer[int32]{{Rank: (r.Rank() + r.Size() - 1) % r.Size(), Buf: dst}},
		[]gpu.Transfer[int32]{{Rank: (r.Rank() + 1) % r.Size(), Buf: src}})
}

func buffers(r rig) {
	b := r.upload(1, 2, 3, 4, 5)
	Check(gpu.Upload(r.stream, b.Slice(1, 5).Slice(1, 3), []int32{30, 40}))
	borrowed := Must(gpu.WrapBuffer[int32](r.device, b.Slice(1, 5).Pointer(), 4))
	Equal(r.download(borrowed), []int32{2, 30, 40, 5})
	Check(borrowed.Close())
	Equal(r.download(b), []int32{1, 2, 30, 40, 5})
	Equal(r.download(r.upload()), []int32{})

	Refused(gpu.Upload(r.stream, b, []int32{1}), "gpu: Upload: the buffer holds 5 values, and the slice 1")
	Refused(ErrorOf(gpu.NewBuffer[[2]string](r.device, 1)), "holds pointers (in a string)")
	Refused(ErrorOf(gpu.NewBuffer[struct{}](r.device, 1)), "size zero")
	Refused(ErrorOf(gpu.NewBuffer[int](r.device, -1)), "length -1 is outside")
	Refused(ErrorOf(gpu.NewBuffer[byte](r.device, 1<<50)), "out of memory")
	Refused(ErrorOf(gpu.WrapBuffer[int32](r.device, b.Pointer()+1, 1)), "multiple of 4")
	Check(errors.Join(b.Close(), b.Close()))
	Refused(gpu.Download(r.stream, make([]int32, 1), b.Slice(0, 1)), "the buffer: it is closed")
}

// relay passes values all the way round the ring without waiting, on two streams in turn.
func relay(r rig) {
	other, borrowed := Must(gpu.NewStream(r.device)), Must(gpu.WrapStream(r.device, r.stream.Handle()))
	start, step := Must(gpu.NewEvent(r.device)), Must(gpu.NewEvent(r.device))
	b := r.upload(slices.Repeat([]int32{int32(r.Rank())}, r.Size()+1)...)
	Check(errors.Join(r.stream.Record(start), r.stream.Record(step)))
	want := []int32{int32(r.Rank())}
	for i := range r.Size() {
		s := []*gpu.Stream{other, borrowed}[i%2]
		Check(errors.Join(s.Follow(step), r.ring(s, b.Slice(i+1, i+2), b.Slice(i, i+1)), s.Record(step)))
		want = append(want, int32((r.Rank()+r.Size()-i-1)%r.Size()))
	}
	Assert(Must(step.Since(start)) > 0, "expected: time has passed")
	Equal(r.download(b), want)
	Refused(gpu.Exchange(r.group, other, nil, []gpu.Transfer[int32]{{Rank: r.Size()}}), fmt.Sprint("is outside the group's ranks 0 to ", r.Size()-1))
	Check(errors.Join(b.Close(), other.Close(), borrowed.Close(), start.Close(), step.Close(), step.Close()))
	Refused(r.stream.Record(step), "the event: it is closed")
	Refused(other.Synchronize(), "the stream: it is closed")
}

// unevenBatches has ranks that are half the group apart batch their first transfers differently. The
// lower uses two streams with nothing between them, and relies on the group's own order.
func unevenBatches(r rig) {
	half := r.Size() / 2
	peer, b, other := (r.Rank()+half)%r.Size(), r.upload(int32(r.Rank()), -1), Must(gpu.NewStream(r.device))
	in, out := []gpu.Transfer[int32]{{Rank: peer, Buf: b.Slice(1, 2)}}, []gpu.Transfer[int32]{{Rank: peer, Buf: b.Slice(0, 1)}}
	want := int32(peer)
	if r.Rank() < half {
		Check(errors.Join(gpu.Exchange(r.group, other, in, nil), gpu.Exchange(r.group, r.stream, nil, in)))
	} else {
		Check(gpu.Exchange(r.group, r.stream, in, out))
		want = int32(r.Rank())
	}
	Equal(r.download(b)[1], want)
	Check(errors.Join(b.Close(), other.Close()))
}

func manyGoroutines(r rig) {
	var wait sync.WaitGroup
	for i := range int32(8) {
		wait.Go(func() {
			for k := range int32(20) {
				b := r.upload(i, k)
				Equal(r.download(b), []int32{i, k})
				Check(b.Close())
			}
		})
	}
	wait.Wait()
}

func closedDeviceOutlivesItsUsers(r rig) {
	b := r.upload(7)
	Check(errors.Join(r.device.Close(), r.device.Close()))
	Equal(r.download(b), []int32{7})
	Assert(errors.Is(ErrorOf(gpu.NewStream(r.device)), skein.ErrClosed), "expected: a new stream is ErrClosed")
	Check(errors.Join(r.group.Close(), r.group.Close()))
	Refused(r.ring(r.stream, b, b), "the group: it is closed")
	Check(b.Close())
}

func suite(t *testing.T) {
	Everywhere(t, []int{1, 3, 4}, []Case{{Name: "suite", Run: func(c *skein.Comm) error {
		if !cudatest.HasRoomFor(c.Size()) {
			return nil
		}
		r := newRig(c)
		if c.Size()%2 == 0 {
			unevenBatches(r)
		}
		buffers(r)
		relay(r)
		manyGoroutines(r)
		closedDeviceOutlivesItsUsers(r)
		return r.close()
	}}})
}

func TestStandIn(t *testing.T) {
	cudatest.Use(t)
	suite(t)
}

func TestGPU(t *testing.T) {
	cudatest.UseGPU(t)
	suite(t)
}
