package gpu_test

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/gpu"
	"github.com/skein-hpc/skein/internal/cudatest"
	. "github.com/skein-hpc/skein/internal/expect"
	"github.com/skein-hpc/skein/internal/ranktest"
)

// rig is one rank's device, stream and group.
type rig struct {
	*skein.Comm
	device *gpu.Device
	stream *gpu.Stream
	group  *gpu.Group
}

func newRig(c *skein.Comm) rig {
	d := OK(gpu.Open(c.Rank() % OK(gpu.Count())))
	return rig{c, d, OK(gpu.NewStream(d)), OK(gpu.NewGroup(c, d))}
}

func (r rig) close() error { return errors.Join(r.group.Close(), r.stream.Close(), r.device.Close()) }

func (r rig) upload(values ...int32) gpu.Buffer[int32] {
	b := OK(gpu.NewBuffer[int32](r.device, len(values)))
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
	borrowed := OK(gpu.WrapBuffer[int32](r.device, b.Slice(1, 5).Pointer(), 4))
	Same("the borrowed values", r.download(borrowed), []int32{2, 30, 40, 5})
	Check(borrowed.Close())
	Same("the values", r.download(b), []int32{1, 2, 30, 40, 5})
	Same("an empty buffer", r.download(r.upload()), nil)

	Fails(gpu.Upload(r.stream, b, []int32{1}), "gpu: Upload: the buffer holds 5 values, and the slice 1")
	Fails(ErrorOf(gpu.NewBuffer[*int](r.device, 1)), "holds pointers")
	Fails(ErrorOf(gpu.NewBuffer[int](r.device, -1)), "length -1 is outside")
	Fails(ErrorOf(gpu.NewBuffer[byte](r.device, 1<<50)), "out of memory")
	Fails(ErrorOf(gpu.WrapBuffer[int32](r.device, b.Pointer()+1, 1)), "multiple of 4")
	Check(errors.Join(b.Close(), b.Close()))
	Fails(gpu.Download(r.stream, make([]int32, 1), b.Slice(0, 1)), "the buffer: it is closed")
}

// relay passes values all the way round the ring without waiting, on two streams in turn.
func relay(r rig) {
	other, borrowed := OK(gpu.NewStream(r.device)), OK(gpu.WrapStream(r.device, r.stream.Handle()))
	start, step := OK(gpu.NewEvent(r.device)), OK(gpu.NewEvent(r.device))
	b := r.upload(slices.Repeat([]int32{int32(r.Rank())}, r.Size()+1)...)
	Check(errors.Join(r.stream.Record(start), r.stream.Record(step)))
	want := []int32{int32(r.Rank())}
	for i := range r.Size() {
		s := []*gpu.Stream{other, borrowed}[i%2]
		Check(errors.Join(s.Follow(step), r.ring(s, b.Slice(i+1, i+2), b.Slice(i, i+1)), s.Record(step)))
		want = append(want, int32((r.Rank()+r.Size()-i-1)%r.Size()))
	}
	Same("time has passed", OK(step.Since(start)) > 0, true)
	Same("the relayed values", r.download(b), want)
	Fails(gpu.Exchange(r.group, other, nil, []gpu.Transfer[int32]{{Rank: r.Size()}}), fmt.Sprint("is outside the group's ranks 0 to ", r.Size()-1))
	Check(errors.Join(b.Close(), other.Close(), borrowed.Close(), start.Close(), step.Close(), step.Close()))
	Fails(r.stream.Record(step), "the event: it is closed")
	Fails(other.Synchronize(), "the stream: it is closed")
}

func manyGoroutines(r rig) {
	var wait sync.WaitGroup
	for i := range int32(8) {
		wait.Go(func() {
			for k := range int32(20) {
				b := r.upload(i, k)
				Same("a goroutine's values", r.download(b), []int32{i, k})
				Check(b.Close())
			}
		})
	}
	wait.Wait()
}

func closedDeviceOutlivesItsUsers(r rig) {
	b := r.upload(7)
	Check(errors.Join(r.device.Close(), r.device.Close()))
	Same("the value", r.download(b), []int32{7})
	Same("a new stream is ErrClosed", errors.Is(ErrorOf(gpu.NewStream(r.device)), skein.ErrClosed), true)
	Check(errors.Join(r.group.Close(), r.group.Close()))
	Fails(r.ring(r.stream, b, b), "the group: it is closed")
	Check(b.Close())
}

func suite(t *testing.T) {
	ranktest.Everywhere(t, []int{1, 3}, []ranktest.Case{{Name: "suite", Run: func(c *skein.Comm) error {
		if !cudatest.HasRoomFor(c.Size()) {
			return nil
		}
		r := newRig(c)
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
