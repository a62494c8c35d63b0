package tree_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/gpu"
	"github.com/skein-hpc/skein/internal/testkit/cudatest"
	"github.com/skein-hpc/skein/internal/testkit/octree"
	. "github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/tree"
)

// onDevices runs f with a group of the ranks' devices, and a stream.
func onDevices(f func(*skein.Comm, *gpu.Group, *gpu.Stream)) func(*skein.Comm) {
	return func(c *skein.Comm) {
		if !cudatest.HasRoomFor(c.Size()) {
			return
		}
		d := Must(gpu.Open(c.Rank() % Must(gpu.Count())))
		g, s := Must(gpu.NewGroup(c, d)), Must(gpu.NewStream(d))
		f(c, g, s)
		Check(errors.Join(s.Close(), g.Close(), d.Close()))
	}
}

func upload[T any](g *gpu.Group, s *gpu.Stream, data []T) gpu.Buffer[T] {
	b := Must(gpu.NewBuffer[T](g.Device(), len(data)))
	Check(gpu.Upload(s, b, data))
	return b
}

func queued[T any](g *gpu.Group, s *gpu.Stream) runner[T] {
	return func(o *tree.Operation[T], data []T) {
		b := upload(g, s, data)
		Check(errors.Join(o.Queue(s, b), gpu.Download(s, data, b), b.Close()))
	}
}

func deviceMatchesTheModel(c *skein.Comm, g *gpu.Group, s *gpu.Stream) {
	for i, cells := range []tree.Cells{randomTree(uint64(c.Size())), randomTree(uint64(100 + c.Size())), sparseOctree()} {
		t, m := Must(tree.New(c, cells, tree.WithGroup(g))), newModel(cells, c.Size())
		if i == 0 {
			checkOperations(m, t, c.Rank(), 3, real64, queued[float64](g, s))
		} else {
			m.sized = true
			checkOperations(m, t, c.Rank(), 2, complex32, queued[complex64](g, s))
		}
		Check(t.Close())
	}
	if c.Size() <= 5 {
		t := Must(tree.New(c, flatTree(c.Size()), tree.WithGroup(g)))
		checkOrderOfSums(c, t, queued[float64](g, s))
		Check(t.Close())
	}
}

// likeHost queues a sweep over the leaves and the root without waiting, on two
// streams with an array each, and compares with the host's results.
func likeHost[T skein.Number](c *skein.Comm, g *gpu.Group, s *gpu.Stream, t *tree.Tree, value func(int) T) {
	root, leaves, other := t.Level(0), t.Level(2), Must(gpu.NewStream(g.Device()))
	streams := []*gpu.Stream{s, other}
	var hosts [][]T
	var buffers []gpu.Buffer[T]
	for i := range streams {
		data := make([]T, 5*leaves.Total())
		for k := range data {
			data[k] = value(stamp(c.Rank(), k, i)) / 3
		}
		hosts, buffers = append(hosts, data), append(buffers, upload(g, s, data))
	}
	for _, o := range []*tree.Operation[T]{
		Must(tree.NewReduce[T](leaves, 5, tree.ListedCells)), Must(tree.NewMerge[T](root, 11)),
		Must(tree.NewBroadcast[T](leaves, 5, tree.ListedCells)), Must(tree.NewShare[T](root, 7)),
	} {
		for i, stream := range streams {
			Check(errors.Join(o.Run(hosts[i]), o.Queue(stream, buffers[i])))
		}
	}
	for i, stream := range streams {
		got := make([]T, len(hosts[i]))
		Check(errors.Join(gpu.Download(stream, got, buffers[i]), buffers[i].Close()))
		Equal(got, hosts[i])
	}
	Check(other.Close())
}

// sparseOctree lists only near cells, so that listed cells are scattered.
func sparseOctree() tree.Cells {
	cells := octree.New(octree.Complete(4))
	cells.Far = tree.Table{}
	return cells
}

func everyElementType(c *skein.Comm, g *gpu.Group, s *gpu.Stream) {
	t := Must(tree.New(c, sparseOctree(), tree.WithGroup(g)))
	t.SetTiming(true)
	likeHost(c, g, s, t, byteOf)
	likeHost(c, g, s, t, func(x int) uint16 { return uint16(x * 61) })
	likeHost(c, g, s, t, func(x int) int32 { return int32(x) << 20 })
	likeHost(c, g, s, t, func(x int) int { return x << 40 })
	likeHost(c, g, s, t, func(x int) float32 { return float32(x) })
	likeHost(c, g, s, t, real64)
	likeHost(c, g, s, t, complex32)
	likeHost(c, g, s, t, func(x int) complex128 { return complex128(complex32(x)) })

	leaves := t.Level(2)
	o, want := Must(tree.NewBroadcast[[3]int16](leaves, 1, tree.ListedCells)), slices.Repeat([][3]int16{{1, 2, int16(c.Rank())}}, leaves.Total())
	got := slices.Clone(want)
	onHost(o, want)
	queued[[3]int16](g, s)(o, got)
	Equal(got, want)

	Equal(Must(t.TakeTimers()).Device > 0, c.Size() > 1)
	Equal(Must(t.TakeTimers()), tree.Timers{})
	Check(t.Close())
}

func deviceSuite(t *testing.T, ranks ...int) {
	Everywhere(t, ranks, []Case{
		{Name: "the model", Run: rankMain(onDevices(deviceMatchesTheModel))},
		{Name: "every element type", Run: rankMain(onDevices(everyElementType))},
	})
}

func TestStandIn(t *testing.T) {
	standIn := cudatest.Use(t)
	if deviceSuite(t, 3); IsRank(t) {
		return
	}
	for _, ranks := range []int{1, 2, 5, 11} {
		onRanks(t, ranks, onDevices(deviceMatchesTheModel))
	}
	for name, f := range map[string]func(cudatest.StandIn, *skein.Comm, *gpu.Group, *gpu.Stream){
		"call sequence": callSequence, "failures": deviceFailures, "timers": timersInConstantMemory,
	} {
		t.Run(name, func(t *testing.T) {
			onRanks(t, 4, onDevices(func(c *skein.Comm, g *gpu.Group, s *gpu.Stream) { f(standIn, c, g, s) }))
		})
	}
}

func TestGPU(t *testing.T) {
	cudatest.UseGPU(t)
	deviceSuite(t, andSixteen(1, 2, 3, 5)...)
}

func callSequence(standIn cudatest.StandIn, c *skein.Comm, g *gpu.Group, s *gpu.Stream) {
	t := Must(tree.New(c, flatTree(4), tree.WithGroup(g)))
	t.SetTiming(true)
	b := upload(g, s, make([]float32, 4))
	batch := "ncclGroupStart ncclRecv ncclRecv ncclRecv ncclSend ncclSend ncclSend ncclGroupEnd cuEventRecord"
	for i, o := range []*tree.Operation[float32]{
		Must(tree.NewBroadcast[float32](t.Level(1), 1, tree.WholeBlocks)), Must(tree.NewReduce[float32](t.Level(1), 1, tree.WholeBlocks)),
	} {
		Check(o.Queue(s, b))
		Must(t.TakeTimers())
		standIn.Calls(c.Rank())
		Check(o.Queue(s, b))
		calls := slices.DeleteFunc(standIn.Calls(c.Rank()), func(name string) bool { return name == "cuEventCreate" })
		want := "cuEventRecord cuStreamWaitEvent " + batch + strings.Repeat(" cuLaunchKernel", 3*i) + " cuEventRecord cuEventRecord"
		Equal(strings.Join(calls, " "), want)
	}
	Check(errors.Join(s.Synchronize(), t.Close(), b.Close()))
}

func deviceFailures(standIn cudatest.StandIn, c *skein.Comm, g *gpu.Group, s *gpu.Stream) {
	const outOfMemory = 2
	plain, t := Must(tree.New(c, sparseOctree())), Must(tree.New(c, sparseOctree(), tree.WithGroup(g)))
	b := upload(g, s, make([]int, 64))
	Refused(Must(tree.NewShare[int](plain.Level(0), 1)).Queue(s, b), "tree: Queue: the tree was made without WithGroup")
	o := Must(tree.NewReduce[int](t.Level(2), 1, tree.ListedCells))
	Refused(o.Queue(s, b.Slice(0, 63)), "the array is too short")
	for _, function := range []string{"cuEventCreate", "cuMemAlloc_v2", "cuModuleLoadData", "cuModuleGetFunction", "cuMemcpyHtoDAsync_v2", "cuLaunchKernel"} {
		standIn.Fail(c.Rank(), function, outOfMemory)
		Refused(o.Queue(s, b), function+": out of memory")
	}
	Check(errors.Join(o.Queue(s, b), s.Synchronize())) // The first transfers wait for the other ranks.
	if c.Rank() == 0 {
		Check(o.Queue(s, b))
		Refused(o.Close(), "its stream has not completed it")
		Refused(t.Close(), "its stream has not completed it")
	}
	Check(c.Barrier())
	if c.Rank() > 0 {
		Check(o.Queue(s, b))
	}
	Check(errors.Join(s.Synchronize(), b.Close()))
	Refused(o.Queue(s, b), "the buffer: it is closed")

	reversed := Must(c.Split(0, -c.Rank()))
	Refused(ErrorOf(tree.New(reversed, flatTree(2), tree.WithGroup(g))), "rank 0 of 4 in the communicator, but 3 of 4 in the GPU group")
	Check(errors.Join(reversed.Close(), o.Close(), o.Close(), t.Close(), plain.Close()))
}

func timersInConstantMemory(standIn cudatest.StandIn, c *skein.Comm, g *gpu.Group, s *gpu.Stream) {
	t := Must(tree.New(c, flatTree(4), tree.WithGroup(g)))
	t.SetTiming(true)
	o, b := Must(tree.NewShare[int](t.Level(0), 1)), upload(g, s, []int{1})
	objects := func() int {
		for range 70 {
			Check(o.Queue(s, b))
		}
		Check(c.Barrier())
		defer func() { Check(c.Barrier()) }()
		return standIn.Objects()
	}
	Equal(objects(), objects())
	Check(errors.Join(s.Synchronize(), t.Close(), b.Close()))
	Assert(Must(t.TakeTimers()).Device > 0, "expected: the time can be read after Close")
}
