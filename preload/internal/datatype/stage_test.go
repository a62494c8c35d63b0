//go:build cgo && linux

package datatype

import (
	"bytes"
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/skein-hpc/skein/internal/cuda"
	"github.com/skein-hpc/skein/internal/testkit/cudatest"
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

func TestLargeTypesTakeLittleMemory(t *testing.T) {
	underEachMPI(t, func(t *testing.T, r *rank) {
		const doubles = 640 << 20 / 8
		double := r.lib.Handle(abi.Double)
		program, address := mapped(2 * 8 * doubles) // of which only the end is touched
		noise(program[len(program)-16:], 1)
		for name, c := range map[string]struct {
			handle uintptr
			count  int
		}{
			"vector":   {r.newType("vector", doubles, 1, 2, double), 1},
			"resized":  {r.newType("create_resized", double, 0, 16), doubles},
			"subarray": {r.newType("create_subarray", 3, ints(640, doubles/640, 2), ints(640, doubles/640, 1), ints(0, 0, 0), r.lib.Constant(abi.OrderC), double), 1},
		} {
			var before, after runtime.MemStats
			var stage Stage
			runtime.ReadMemStats(&before)
			part := must(stage.Open(r.Catalog, r.describe(c.handle, address), address, c.count, true, true))
			runtime.ReadMemStats(&after)
			if used := after.TotalAlloc - before.TotalAlloc; len(stage.copies) > 0 || used > 1<<16 || part.Length != 8*doubles {
				t.Fatalf("%s: %d whole copies and %d bytes for a length of %d", name, len(stage.copies), used, part.Length)
			}
			last := make([]byte, 8)
			if part.read(last, part.Length-8); !bytes.Equal(last, program[len(program)-16:][:8]) {
				t.Errorf("%s: the last element is wrong", name)
			}
			if err := part.Scattered.WriteAt(last, part.Length-7); err == nil || !strings.Contains(err.Error(), "outside the buffer's") {
				t.Errorf("%s: a write past the end gave %v", name, err)
			}
		}
	})
}

func TestALongBufferThatOnlyMPICanPackIsCopiedInPieces(t *testing.T) {
	underEachMPI(t, func(t *testing.T, r *rank) {
		const size, count = 24, 1 << 18
		backwards := r.newType("contiguous", 1, r.newType("create_resized", r.newType("contiguous", 3, r.lib.Handle(abi.Double)), 0, -size))
		program, address := mapped(size * count)
		last := address + size*(count-1)
		described := r.describe(backwards, last)
		described.layout = nil
		var stage Stage
		part := must(stage.Open(r.Catalog, described, last, count, true, true))
		defer stage.Release()
		if part.Scattered == nil || len(stage.copies) != 1 {
			t.Fatalf("%d bytes were copied whole, or not by MPI", part.Length)
		}
		want, got := make([]byte, size*count), make([]byte, size*count)
		noise(want, 1)
		for end := len(want); end > 0; end -= 100_003 { // Pieces split elements, and come in any order.
			part.write(want[max(end-100_003, 0):end], max(end-100_003, 0))
		}
		for at := 0; at < len(got); at += 70_001 {
			part.read(got[at:min(at+70_001, len(got))], at)
		}
		if !bytes.Equal(got, want) || !bytes.Equal(program[:size], want[len(want)-size:]) || !bytes.Equal(program[len(program)-size:], want[:size]) {
			t.Error("the buffer holds other bytes than were written")
		}
	})
}

func TestDescribe(t *testing.T) {
	underEachMPI(t, func(t *testing.T, r *rank) {
		_, address := mapped(1024)
		double, float, integer := r.lib.Handle(abi.Double), r.lib.Handle(abi.Float), r.lib.Handle(abi.Int)
		mixed := r.newType("create_struct", 2, ints(1, 1), addresses(0, 4), r.handles(int(float), int(integer)))
		for _, want := range []Type{
			{Handle: double, Size: 8, Extent: 8, Dense: true, Element: double, Width: 8, Summable: true},
			{Handle: r.newType("vector", 3, 2, 2, float), Size: 24, Extent: 24, Dense: true, Element: float, Width: 4},
			{Handle: r.newType("vector", 3, 1, 2, double), Size: 24, Extent: 40, Element: double, Width: 8},
			{Handle: r.newType("indexed", 2, ints(1, 1), ints(1, 0), integer), Size: 8, Extent: 8, Element: integer},
			{Handle: mixed, Size: 8, Extent: 8, Dense: true},
		} {
			got := *r.describe(want.Handle, address)
			if got.layout, got.Arguments = nil, 0; got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		}
		uncommitted := must(r.lib.New(libmpi.TypeContiguous, 2, double))
		for handle, address := range map[uintptr]uintptr{uncommitted: address, double: 0} {
			if _, valid := r.Describe(handle, address, false); valid {
				t.Errorf("the type %#x at %#x is valid", handle, address)
			}
		}
		var stage Stage
		if n := testing.AllocsPerRun(10, func() {
			described, _ := r.Describe(double, address, false)
			must(stage.Open(r.Catalog, &described, address, 100, true, true))
		}); n != 0 {
			t.Errorf("a predefined type allocates %v times", n)
		}
	})
}

// The fake driver's device memory faults if the host touches it.
func TestDeviceMemory(t *testing.T) {
	driver := cudatest.Use(t)
	context := must(must(cuda.Load()).Retain(0))
	device := must(context.Alloc(1000))
	defer func() { ok(errors.Join(context.Free(device), context.Release())) }()
	// A stream of the program's may be waiting for the very call that copies.
	release := driver.Occupy(0)
	defer release()
	defer time.AfterFunc(20*time.Second, func() {
		t.Error("a copy waited for the program's streams")
		release()
	}).Stop()

	var stage Stage
	part := must(stage.Open(nil, &Type{Size: 8, Extent: 8, Dense: true}, device+8, 100, true, true))
	want, got := make([]byte, 800), make([]byte, 800)
	noise(want, 1)
	part.write(want[301:], 301)
	part.write(want[:301], 0)
	ok(cuda.ToHost(got[:500], device+8))
	part.read(got[500:], 500)
	if !bytes.Equal(got, want) || len(stage.copies) > 0 {
		t.Errorf("the device holds other bytes, after %d whole copies", len(stage.copies))
	}

	_, host := mapped(8)
	gapped, both := ofRuns([]run{{0, 8}, {16, 8}}), ofRuns([]run{{int(host), 8}, {int(device), 8}})
	if reachesDevice(gapped, host) || !reachesDevice(gapped, device) || !reachesDevice(both, 0) {
		t.Error("a type with gaps was taken for the wrong kind of memory")
	}
}
