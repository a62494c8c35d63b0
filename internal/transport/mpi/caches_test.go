//go:build cgo && linux

package mpi_test

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/halo"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

var check = ranktest.Check

func must[T any](x T, err error) T { return ranktest.Must(x, err) }

// Under testdata/cache.c, the ranks show MPI buffers of every kind and then let Go drop their pages.
func TestNoRegistrationGoesStale(t *testing.T) {
	const variable = "SKEIN_TEST_START"
	if ranktest.IsRank(t) {
		switch os.Getenv(variable) {
		case "run":
			becomeHost()
			check(skein.Run(t.Context(), useAndDropBuffers))
		case "wrap":
			asCProgram(func(_ *libmpi.Library, world uintptr) {
				becomeHost()
				c := must(skein.WrapC(t.Context(), world))
				check(useAndDropBuffers(c))
				check(c.Close())
			})
		case "bare":
			asCProgram(func(l *libmpi.Library, world uintptr) {
				check(l.NewPort().Bcast(world, make([]byte, 1<<20), 0))
				debug.FreeOSMemory()
			})
		}
		return
	}
	if r := testenv.Run(t, testenv.Job{}, testenv.Tool(t, "unshare"), "--uts", "true"); r.Status != 0 {
		testenv.Missing(t, "the right to make host names: %s", r.Stderr)
	}
	whole := t
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		cache := m.Compile(t, "-shared", "-fPIC", "testdata/cache.c", "-ldl")
		for _, c := range []struct{ name, start, preload, want string }{
			{"Run turns the cache off", "run", "", "cache off: used, sound"},
			{"Run finds MPI loaded", "run", cache, "cache on: used, sound"},
			{"a program's communicator", "wrap", cache, "cache on: used, sound"},
			{"the fault shows without Skein", "bare", cache, "cache on: used, stale"},
		} {
			env := []string{variable + "=" + c.start, "SKEIN_MPI_LIB=" + cache, "LD_PRELOAD=" + c.preload, "SKEIN_MODE=always",
				"UCX_MEM_MMAP_HOOK_MODE=none", "OMPI_MCA_memory=^patcher"} // or MPI's own hooks would take the place of the fake cache's
			out := ranktest.Launch(t, whole, m, testenv.Job{Ranks: 2, Env: env, Limit: 30 * time.Second}).OK(t).Output()
			if strings.Count(out, c.want) != 2 || strings.Contains(out, "WARN") {
				t.Errorf("%s: want %q from both ranks, and no warning:\n%s", c.name, c.want, out)
			}
		}
	})
}

// becomeHost gives the calling goroutine a host name of its own. MPI, on its own
// thread or already started, still sees one host.
func becomeHost() {
	runtime.LockOSThread()
	check(unix.Unshare(unix.CLONE_NEWUTS))
	check(unix.Sethostname(fmt.Append(nil, "host", os.Getpid())))
}

// asCProgram does what a C program would around a call into Go.
func asCProgram(program func(l *libmpi.Library, world uintptr)) {
	l := must(libmpi.Resident())
	libmpi.KeepSignals(func() {
		var level int32
		check(l.Call(libmpi.InitThread, 0, 0, uintptr(l.Constant(abi.ThreadMultiple)), uintptr(unsafe.Pointer(&level))))
		program(l, l.Handle(abi.CommWorld))
		check(l.Call(libmpi.Finalize))
	})
}

func useAndDropBuffers(c *skein.Comm) error {
	for _, n := range []int{1 << 9, 1 << 17} {
		for _, use := range []func(*skein.Comm, int){sendMessages, callCollectives, openWindow, exchangeGhosts} {
			use(c, n)
			debug.FreeOSMemory()
			check(c.Barrier())
		}
	}
	child := must(exec.Command("env").Output())
	ranktest.Assert(!strings.Contains(string(child), "UCX_MEM_EVENTS"), "a child process inherits UCX_MEM_EVENTS")
	return nil
}

// of is n values that name a rank.
func of(rank, n int) []float64 { return slices.Repeat([]float64{float64(rank + 1)}, n) }

func same(got, want []float64) {
	ranktest.Assert(slices.Equal(got, want), "%d values arrived damaged", len(want))
}

func sendMessages(c *skein.Comm, n int) {
	me, peer := c.Rank(), 1-c.Rank()
	got := make([]float64, n)
	must(skein.Sendrecv(c, got, peer, 0, of(me, n), peer, 0))
	same(got, of(peer, n))

	// What follows a short message is left alone.
	got = of(9, 2*n)
	receive := must(skein.Irecv(c, got, peer, 1))
	check(skein.Send(c, of(me, n), peer, 1))
	must(receive.Wait())
	same(got, slices.Concat(of(peer, n), of(9, n)))

	got = make([]float64, n)
	sends := []skein.Request{must(skein.Isend(c, of(me, n), peer, 2)), must(skein.Issend(c, of(me, n), peer, 3))}
	must(skein.Recv(c, got, peer, 2))
	got, _, err := skein.RecvAppend(c, got, peer, 3)
	check(err)
	check(skein.WaitAll(sends...))
	same(got, of(peer, 2*n))
}

func callCollectives(c *skein.Comm, n int) {
	me := c.Rank()
	buf := of(me, n)
	check(skein.Bcast(c, buf, 1))
	same(buf, of(1, n))
	for _, opts := range [][]skein.CallOption{nil, {skein.Within(codec.Abs(1e-3))}} {
		buf = of(me, n)
		check(skein.Allreduce(c, buf, buf, skein.Sum, opts...))
		ranktest.Assert(slices.Min(buf) >= 3-1e-3 && slices.Max(buf) <= 3+1e-3, "the sum is %v", buf[0])
	}
	both := make([]float64, 2*n)
	check(skein.Allgather(c, both, of(me, n)))
	same(both, slices.Concat(of(0, n), of(1, n)))

	// Integers are never compressed, and so reach MPI's own collectives.
	for root := range 2 {
		ones := slices.Repeat([]int64{1}, n)
		check(skein.Reduce(c, ones, ones, skein.Sum, root))
		ranktest.Assert(me != root || slices.Min(ones) == 2 && slices.Max(ones) == 2, "the sum is %v", ones[0])
	}
	mine, got := slices.Repeat([]int64{int64(me)}, 2*n), make([]int64, 2*n)
	check(skein.Alltoall(c, got, mine))
	ranktest.Equal([]int64{got[n-1], got[n]}, []int64{0, 1})
	check(skein.Allgather(c, got, mine[:n]))
	check(skein.Bcast(c, mine, 1))
	check(skein.Allreduce(c, got, mine, skein.Sum))
	ranktest.Equal([]int64{slices.Min(got), slices.Max(got)}, []int64{2, 2})
}

func openWindow(c *skein.Comm, n int) {
	me, peer := c.Rank(), 1-c.Rank()
	buf, got := of(me, 2*n), make([]float64, n)
	w := must(skein.NewWindow(c, buf))
	check(w.Get(got, peer, 0))
	check(w.Put(of(me, n), peer, n))
	check(w.Fence())
	check(w.Close())
	same(got, of(peer, n))
	same(buf[n:], of(peer, n))
}

func exchangeGhosts(c *skein.Comm, n int) {
	layout := must(halo.NewLayout(c, halo.Config{Size: []int{n / 8, 8}, Depth: []int{0, 2}, Ranks: []int{1, 2}}))
	for _, method := range []halo.Method{halo.Runs, halo.Views, halo.Pack} {
		a := must(halo.NewArray[float64](layout, 1))
		for p, value := range a.Cells(0, layout.Owned()) {
			*value = float64(p[1])
		}
		plan := must(halo.NewPlan(a, halo.PlanConfig{Method: method}))
		check(plan.Start())
		check(plan.Finish())
		ranktest.Equal([]float64{a.At(0, halo.Point{1, 3}), a.At(0, halo.Point{1, 4})}, []float64{3, 4})
		check(a.Close())
	}
}
