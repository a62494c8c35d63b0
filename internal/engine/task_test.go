package engine

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/local"
)

func TestOtherTypesMoveExactly(t *testing.T) {
	for _, length := range []int{40000, 40001} {
		want := memory.Bytes(windInputs(1, 1<<14)[0])[:length]
		err := onCluster([]int{0, 1}, func(c *Comm, _ *cluster) error {
			d := inPlace(make([]byte, length), 8)
			if c.rank == 0 {
				d = inPlace(slices.Clone(want), 0)
			}
			if _, err := c.Run(Request{Call: config.Bcast, Bound: codec.Abs(1)}, d); err != nil || bytes.Equal(d.Out[0].Bytes, want) {
				return err
			}
			return fmt.Errorf("%d bytes changed", length)
		})
		if err != nil {
			t.Error(err)
		}
	}
}

func TestLengthsThatDisagree(t *testing.T) {
	for _, call := range engineCalls {
		for _, longer := range []int{1200, 600_000} {
			err := onCluster([]int{0, 1, 2}, func(c *Comm, _ *cluster) error {
				n := []int{900, longer, 900}[c.rank]
				tr := trial[float32]{call: call, hostOf: c.hosts.Of, inputs: windInputs(3, n), cuts: []int{0, n / 3, 2 * n / 3, n}}
				_, _, err := tr.runRank(c)
				return err
			})
			if err == nil || !strings.Contains(err.Error(), "lengths disagree") {
				t.Errorf("%s with %d values on one rank: the error is %v", call, longer, err)
			}
		}
	}
}

// damager changes one byte of every message.
type damager struct {
	*cluster
	at    int
	value byte
}

func (d damager) Isend(buf []byte, to, tag int) (transport.Request, error) {
	buf[d.at] = d.value
	return d.cluster.Isend(buf, to, tag)
}

func TestDamagedMessages(t *testing.T) {
	const length, plain, body, width, bits, node = 14, 34, 37, 38, 39, 40
	for _, d := range []damager{
		{at: length, value: 1}, {at: plain, value: 1}, {at: body, value: 1}, {at: width}, {at: width, value: 5}, {at: bits, value: 63}, {at: node, value: 99},
	} {
		for _, call := range []config.Call{config.Allreduce, config.Bcast} {
			err := onCluster([]int{0, 1}, func(_ *Comm, wire *cluster) error {
				c := newJob(config.Always).Over(damager{wire, d.at, d.value})
				_, err := c.Run(Request{Call: call, Bound: codec.Abs(1e-2)}, inPlace(memory.Bytes(windInputs(1, 1000)[0]), 4))
				return err
			})
			if err == nil || !strings.Contains(err.Error(), "is damaged") {
				t.Errorf("%v with %d in byte %d: the error is %v", call, d.value, d.at, err)
			}
		}
	}
}

func TestSteadyCallsDoNotAllocate(t *testing.T) {
	const ranks, rounds = 3, 100
	inputs := windInputs(ranks, 3<<11)
	err := onRanks(ranks, local.Network{RanksPerHost: 1}, func(wire transport.Comm) error {
		c, tr := newJob(config.Always).Over(wire), trial[float32]{hostOf: wire.Hosts().Of, cuts: []int{0, 1 << 11, 2 << 11, 3 << 11}}
		in, out := buffers(tr.parts(inputs[c.rank]), false), buffers(tr.parts(make([]float32, 3<<11)), false)
		var before, after runtime.MemStats
		for round := range 2 * rounds {
			if round == rounds {
				runtime.ReadMemStats(&before)
			}
			for _, call := range engineCalls {
				d := Data{Width: 4, Root: 1, In: in[:1], Out: out[:1]}
				if call == config.ReduceScatter || call == config.Alltoall || call == config.Scatter {
					d.In = in
				}
				if call == config.Allgather || call == config.Alltoall || call == config.Gather {
					d.Out = out
				}
				if _, err := c.Run(Request{Call: call, Bound: codec.Rel(1e-4)}, &d); err != nil {
					return err
				}
			}
		}
		// The count is the whole process's, and the runtime makes a few of its own.
		if runtime.ReadMemStats(&after); after.Mallocs-before.Mallocs >= rounds {
			return fmt.Errorf("%d rounds allocated %d times", rounds, after.Mallocs-before.Mallocs)
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

// bcastMemory is the bytes that a compressed Bcast allocates for each rank, with its start-up.
func bcastMemory(tb testing.TB, ranks int) uint64 {
	tb.Helper()
	const values = 1 << 12
	settings, pool, all := config.Default(), channel.NewPool(false), make([]float32, ranks*values)
	settings.Mode = config.Always
	copy(all, windInputs(1, values)[0])
	// Every rank makes a new task, whatever earlier calls have left and however the ranks are scheduled.
	for idleTasks.Take(func() *Task { return nil }) != nil {
	}
	var started sync.WaitGroup
	started.Add(ranks)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := onRanks(ranks, local.Network{}, func(wire transport.Comm) error {
		c, buf := NewJob(&settings, nil, pool).Over(wire), memory.Bytes(all[wire.Rank()*values:][:values])
		task := c.Start(Request{Call: config.Bcast, Bound: codec.Rel(1e-4)}, inPlace(buf, 4))
		started.Done()
		started.Wait()
		task.Wait()
		stats, err := task.Close()
		if c.rank == 0 && 2*stats.Wire > stats.Raw {
			return fmt.Errorf("the root sent %+v", stats)
		}
		return err
	})
	if runtime.ReadMemStats(&after); err != nil || !slices.Equal(all[:values], all[len(all)-values:]) {
		tb.Fatal("the Bcast failed: ", err)
	}
	return (after.TotalAlloc - before.TotalAlloc) / uint64(ranks)
}

func TestMemoryIsLinearInTheRanks(t *testing.T) {
	if few, many := bcastMemory(t, 500), bcastMemory(t, 4000); many > few*5/4 || many > 64<<10 {
		t.Errorf("a rank of 500 takes %d bytes, and one of 4,000 takes %d", few, many)
	}
}

func BenchmarkBytesAllocatedOn10000Ranks(b *testing.B) {
	for b.Loop() {
		b.ReportMetric(float64(bcastMemory(b, 10_000))*10_000/(1<<20), "MiB")
	}
}

func TestPairsAreCompressedAndCountedByTheirOwnSize(t *testing.T) {
	sizes := []int{0, 1000, 1 << 15}
	err := onRanks(3, local.Network{RanksPerHost: 1}, func(wire transport.Comm) error {
		j := newJob(config.Always)
		j.counters = new(report.Counters)
		c, d := j.Over(wire), &Data{Width: 4, In: []Buffer{Direct(make([]byte, sizes[wire.Rank()]))}}
		if c.rank == 0 {
			d.Out = buffers([][]byte{nil, make([]byte, sizes[1]), make([]byte, sizes[2])}, false)
		}
		r := Request{Call: config.Gatherv, Bytes: sizes[c.rank]}
		if route, err := c.Begin(r); err != nil || !route.Compress {
			return errors.New("a rank's own size decided its route")
		}
		s, err := c.Run(r, d)
		counted := j.counters.Totals().Calls[config.Gatherv]
		if (s.Wire < s.Raw) != (c.rank == 2) || (counted.Passed[report.TooSmall].Calls == 1) != (c.rank == 1) || counted.Compressed.Wire != s.Wire && c.rank != 1 {
			return fmt.Errorf("it sent %+v, and counted %+v", s, counted)
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}

func TestAllRanksHearOfOneGuess(t *testing.T) {
	jobs := make([]*Job, 5)
	err := onRanks(len(jobs), local.Network{RanksPerHost: 2}, func(wire transport.Comm) error {
		jobs[wire.Rank()] = newJob(config.Auto)
		return jobs[wire.Rank()].Measure(wire)
	})
	if err != nil {
		t.Fatal(err)
	}
	first := jobs[0].selector.Guess()
	for rank, j := range jobs {
		if m := j.selector.Guess(); m != first || m == newJob(config.Auto).selector.Guess() || min(m.Link, m.Latency) <= 0 {
			t.Errorf("rank %d has %+v, and rank 0 %+v", rank, m, first)
		}
	}
}
