//go:build cgo && linux

package mpi

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
)

// rankVariable makes the test binary one rank of a job, running the named scenario.
const rankVariable = "SKEIN_TEST_SCENARIO"

var scenarios = map[string][]func(transport.Comm){
	"calls":  {messagesMatch, truncationIsAnError, steadyLoopsDoNotAllocate, splitsOrderRanks, inPlaceReduce, nativesMoveBytes, windowsMoveBytes, wrappedCopiesArePrivate, goKeepsItsSignals},
	"long":   {longMessage},
	"staged": {theUsersSettingHolds, oneHostNeedsADevice, onlyGosMemoryIsCopied, messagesMatch, truncationIsAnError, steadyLoopsDoNotAllocate, splitsOrderRanks, inPlaceReduce, nativesMoveBytes},
}

func TestMain(m *testing.M) {
	scenario := os.Getenv(rankVariable)
	if scenario == "" {
		os.Exit(m.Run())
	}
	if scenario == "staged" {
		askForACache()
	}
	w, err := Init(os.Getenv("SKEIN_MPI_LIB"))
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	c := w.Comm()
	if scenario == "abort" {
		if c.Rank() == 1 {
			go w.Abort(3)
		}
		must(c.Recv(nil, transport.AnySource, 0))
	}
	for _, step := range scenarios[scenario] {
		step(c)
		ok(native(c).Barrier())
	}
	_, err = Init("")
	expect(err != nil, "a second Init succeeded")
	ok(w.Finalize())
	if c.Rank() == 1 {
		time.Sleep(200 * time.Millisecond) // the launcher must let it outlive the others
	}
	fmt.Println("rank done")
}

func ok(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](x T, err error) T {
	ok(err)
	return x
}

func expect(condition bool, format string, args ...any) {
	if !condition {
		panic(fmt.Sprintf(format, args...))
	}
}

func native(c transport.Comm) transport.Native { return c.(transport.Native) }

func neighbors(c transport.Comm) (next, previous int) {
	return (c.Rank() + 1) % c.Size(), (c.Rank() + c.Size() - 1) % c.Size()
}

func messagesMatch(c transport.Comm) {
	next, previous := neighbors(c)
	for _, n := range []int{0, 1, 1 << 20} {
		send := must(c.Issend(bytes.Repeat([]byte{byte(c.Rank() + 1)}, n), next, 7))
		runtime.GC()
		want := transport.Status{Source: previous, Tag: 7, Bytes: n}
		probed, _, err := c.Probe(transport.AnySource, transport.AnyTag, true)
		ok(err)
		m, matched, err := c.Mprobe(transport.AnySource, transport.AnyTag, true)
		ok(err)
		expect(probed == want && matched == want, "probed %v and matched %v, want %v", probed, matched, want)
		got := make([]byte, n)
		ok(m.Recv(got))
		expect(bytes.Count(got, []byte{byte(previous + 1)}) == n, "%d bytes arrived damaged", n)
		must(send.Wait())
	}
}

func truncationIsAnError(c transport.Comm) {
	next, previous := neighbors(c)
	check := func(buf []byte, from int, err error) {
		e, is := errors.AsType[*transport.TruncatedError](err)
		expect(is && e.Source == from && e.Tag == 3 && e.Room == 8, "receiving %d bytes into 8: %#v", len(buf), err)
		expect(!bytes.Contains(buf[8:], []byte{1}), "receiving %d bytes into 8 overran the buffer", len(buf))
	}
	for _, n := range []int{9, 513, 514, 2000, 1 << 20} {
		buf, ones := make([]byte, n), bytes.Repeat([]byte{1}, n)
		_, err := c.Sendrecv(ones, next, 3, buf[:8], transport.AnySource, transport.AnyTag)
		check(buf, previous, err)

		receive := must(transport.IrecvGuarded(c, buf[:8], previous, 3))
		ok(c.Send(ones, next, 3))
		_, err = receive.Wait()
		check(buf, previous, err)

		afterArrival := func(receive func() (transport.Status, error)) error {
			send := must(c.Isend(ones, next, 3))
			_, _, err := c.Probe(previous, 3, true)
			ok(err)
			_, err = receive()
			must(send.Wait())
			return err
		}
		check(buf, previous, afterArrival(func() (transport.Status, error) { return c.Recv(buf[:8], previous, 3) }))
		check(buf, previous, afterArrival(func() (transport.Status, error) { return must(transport.IrecvGuarded(c, buf[:8], previous, 3)).Wait() }))
		if n > 1000 { // A longer buffer takes another path.
			err = afterArrival(func() (transport.Status, error) { return c.Recv(make([]byte, 1000), previous, 3) })
			_, is := errors.AsType[*transport.TruncatedError](err)
			expect(is, "receiving %d bytes into 1000: %#v", n, err)
		}

		receive = must(transport.IrecvGuarded(c, buf, c.Rank(), 4))
		ok(c.Send(ones, c.Rank(), 4))
		expect(must(receive.Wait()).Bytes == n && bytes.Equal(buf, ones), "a guarded receive of %d bytes was damaged", n)
	}
}

func steadyLoopsDoNotAllocate(c transport.Comm) {
	next, previous := neighbors(c)
	out, in := make([]byte, 8), make([]byte, 8)
	allocations := testing.AllocsPerRun(20, func() {
		receive := must(c.Irecv(in, previous, 0))
		ok(c.Send(out, next, 0))
		must(receive.Wait())
		must(c.Sendrecv(out, next, 0, in, previous, 0))
		must(must(c.Ibarrier()).Wait())
		if native(c).PreferNative() {
			ok(native(c).Allreduce(in, out, transport.Float64, transport.Sum))
		}
	})
	expect(allocations == 0, "%v allocations per round", allocations)
}

func splitsOrderRanks(c transport.Comm) {
	for _, step := range []int{0, -1 << 40} {
		part := must(c.Split(1<<40, step*c.Rank()))
		want := c.Rank()
		if step < 0 {
			want = c.Size() - 1 - want
		}
		expect(part.Rank() == want && part.Hosts().Count() == 1, "rank %d on hosts %v, want rank %d", part.Rank(), part.Hosts(), want)
		messagesMatch(part)
		ok(part.Close())
		ok(part.Close())
	}
	part := must(c.Split(c.Rank()-1, 0))
	expect((part == nil) == (c.Rank() == 0), "rank %d got %v", c.Rank(), part)
}

func inPlaceReduce(c transport.Comm) {
	root := c.Size() - 1
	values := slices.Repeat([]float64{1}, 1<<16)
	ok(native(c).Reduce(memory.Bytes(values), memory.Bytes(values), transport.Float64, transport.Sum, root))
	want := 1.0
	if c.Rank() == root {
		want = float64(c.Size())
	}
	expect(slices.Min(values) == want && slices.Max(values) == want, "the sum is %v, want %v", values[0], want)
}

func nativesMoveBytes(c transport.Comm) {
	const n = 1 << 12
	own := bytes.Repeat([]byte{byte(c.Rank() + 1)}, n*c.Size())
	var all []byte
	for rank := range c.Size() {
		all = append(all, bytes.Repeat([]byte{byte(rank + 1)}, n)...)
	}
	gathered, swapped, most := make([]byte, len(all)), make([]byte, len(all)), make([]byte, len(all))
	ok(native(c).Allgather(gathered, own[:n]))
	ok(native(c).Alltoall(swapped, own))
	ok(native(c).Allreduce(most, own, transport.Int32, transport.Max))
	ok(native(c).Bcast(own, c.Size()-1))
	expect(bytes.Equal(gathered, all) && bytes.Equal(swapped, all), "Allgather or Alltoall damaged its data")
	expect(bytes.Equal(most, own) && bytes.Count(own, all[len(all)-1:]) == len(own), "Allreduce or Bcast damaged its data")
}

func windowsMoveBytes(c transport.Comm) {
	next, previous := neighbors(c)
	for _, misalignment := range []int{0, 3, 8} {
		buf := make([]byte, 128)[misalignment:]
		buf[1] = byte(c.Rank() + 1)
		w, err := c.(transport.WindowOpener).OpenWindow(buf)
		if errors.Is(err, transport.ErrNoWindow) {
			expect(!native(c).PreferNative() || os.Getenv("OMPI_COMM_WORLD_SIZE") != "", "MPICH refused a window")
			continue
		}
		ok(err)
		got := make([]byte, 1)
		ok(errors.Join(w.Fence(), w.Get(got, next, 1), w.Put([]byte{byte(c.Rank() + 1)}, next, 20), w.Fence(), w.Close()))
		expect(got[0] == byte(next+1) && buf[20] == byte(previous+1), "at misalignment %d, got %v and hold %v", misalignment, got, buf[:40])
	}
}

func wrappedCopiesArePrivate(c transport.Comm) {
	lib := c.(*comm).Library
	world := lib.Handle(abi.CommWorld)
	fortranWorld := int32(world)
	if lib.ABI == abi.OpenMPI {
		fortranWorld = 0
	} else if strings.HasPrefix(lib.Version, "Intel") {
		fortranWorld = 0x44000000 // MPICH's, under either ABI
	}
	next, previous := neighbors(c)
	send := must(c.Isend([]byte("the program's"), next, 7))
	for _, wrapped := range []transport.Comm{must(WrapC(world)), must(WrapFortran(fortranWorld))} {
		messagesMatch(wrapped)
		ok(wrapped.Close())
	}
	must(c.Recv(make([]byte, 16), previous, 7))
	must(send.Wait())
	_, err := WrapC(lib.Handle(abi.CommNull))
	expect(err != nil, "wrapped the null communicator")
}

func goKeepsItsSignals(transport.Comm) {
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGHUP)
	ok(syscall.Kill(os.Getpid(), syscall.SIGHUP))
	select {
	case <-caught:
	case <-time.After(10 * time.Second):
		panic("SIGHUP did not reach Go")
	}
	defer func() { expect(recover() != nil, "a nil dereference did not panic") }()
	var none *transport.Status
	fmt.Println(none.Tag)
}

// longMessage maps its buffer, which spares the race detector 2 GiB of shadow.
func longMessage(c transport.Comm) {
	const n = 1<<31 + 8
	buf := must(syscall.Mmap(-1, 0, n+8, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON))
	marks := []int{0, 1<<30 - 1, 1 << 30, 1 << 31, n - 1}
	if c.Rank() == 0 {
		for i, at := range marks {
			buf[at] = byte(i + 1)
		}
		ok(c.Send(buf[:n], 1, 5))
		return
	}
	probed, _, err := c.Probe(transport.AnySource, transport.AnyTag, true)
	ok(err)
	got := must(c.Recv(buf, transport.AnySource, transport.AnyTag))
	expect(got == probed && got.Bytes == n, "probed %v and received %v", probed, got)
	for i, at := range marks {
		expect(buf[at] == byte(i+1), "byte %d is %d", at, buf[at])
	}
}
