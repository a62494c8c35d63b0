package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/internal/transport/local"
)

const driftLength = 1500

// drifts gives every rank's values at one step, in parts of driftLength.
type drifts struct{ key, step, ranks int }

func (d drifts) part(rank, part int) []float64 {
	return fill(driftLength, func(i int) float64 { return ranktest.Drift(d.key<<24+rank<<20+part<<16+i, d.step) })
}

func (d drifts) join(part func(int) []float64) []float64 {
	return slices.Concat(fill(d.ranks, part)...)
}

func (d drifts) of(rank int) []float64 {
	return d.join(func(part int) []float64 { return d.part(rank, part) })
}

func (d drifts) across(part int) []float64 {
	return d.join(func(rank int) []float64 { return d.part(rank, part) })
}

func (d drifts) sum() []float64 {
	sum := d.of(0)
	for rank := 1; rank < d.ranks; rank++ {
		for i, x := range d.of(rank) {
			sum[i] += x
		}
	}
	return sum
}

// Each call fills dst, which has a part for each rank, and gives what its start should hold.
var driftingCalls = []struct {
	name   string
	shared bool // Several ranks read its frames, if there are more than two.
	call   func(c *skein.Comm, dst []float64, d drifts, o skein.CallOption) []float64
}{
	{"Send", false, func(c *skein.Comm, dst []float64, d drifts, o skein.CallOption) []float64 {
		switch c.Rank() {
		case 0:
			check(skein.Send(c, d.of(0), 1, 0, o))
		case 1:
			must(skein.Recv(c, dst, skein.AnySource, 0))
			return d.of(0)
		}
		return nil
	}},
	{"Isend, received backwards", false, func(c *skein.Comm, dst []float64, d drifts, o skein.CallOption) []float64 {
		before, after := ring(c)
		sends := fill(d.ranks, func(part int) skein.Request { return must(skein.Isend(c, d.part(c.Rank(), part), after, part, o)) })
		for part := range slices.Backward(sends) {
			must(skein.Recv(c, dst[part*driftLength:], before, part))
		}
		check(skein.WaitAll(sends...))
		return d.of(before)
	}},
	{"Allreduce", true, func(c *skein.Comm, dst []float64, d drifts, o skein.CallOption) []float64 {
		check(skein.Allreduce(c, dst, d.of(c.Rank()), skein.Sum, o))
		return d.sum()
	}},
	{"Iallreduce", true, func(c *skein.Comm, dst []float64, d drifts, o skein.CallOption) []float64 {
		check(skein.WaitAll(must(skein.Iallreduce(c, dst, d.of(c.Rank()), skein.Sum, o))))
		return d.sum()
	}},
	{"Reduce", false, func(c *skein.Comm, dst []float64, d drifts, o skein.CallOption) []float64 {
		if check(skein.Reduce(c, dst, d.of(c.Rank()), skein.Sum, 1, o)); c.Rank() != 1 {
			return nil
		}
		return d.sum()
	}},
	{"ReduceScatter", false, func(c *skein.Comm, dst []float64, d drifts, o skein.CallOption) []float64 {
		check(skein.ReduceScatter(c, dst[:driftLength], d.of(c.Rank()), skein.Sum, o))
		return d.sum()[c.Rank()*driftLength:][:driftLength]
	}},
	{"Bcast", true, func(c *skein.Comm, dst []float64, d drifts, o skein.CallOption) []float64 {
		copy(dst, d.of(c.Rank()))
		check(skein.Bcast(c, dst, 1, o))
		return d.of(1)
	}},
	{"Allgather", true, func(c *skein.Comm, dst []float64, d drifts, o skein.CallOption) []float64 {
		check(skein.Allgather(c, dst, d.part(c.Rank(), 0), o))
		return d.across(0)
	}},
	{"Alltoall", false, func(c *skein.Comm, dst []float64, d drifts, o skein.CallOption) []float64 {
		check(skein.Alltoall(c, dst, d.of(c.Rank()), o))
		return d.across(c.Rank())
	}},
	{"Gather", false, func(c *skein.Comm, dst []float64, d drifts, o skein.CallOption) []float64 {
		if check(skein.Gather(c, dst, d.part(c.Rank(), 0), 0, o)); c.Rank() != 0 {
			return nil
		}
		return d.across(0)
	}},
	{"Scatter", false, func(c *skein.Comm, dst []float64, d drifts, o skein.CallOption) []float64 {
		check(skein.Scatter(c, dst[:driftLength], d.of(0), 0, o))
		return d.part(0, c.Rank())
	}},
}

// everyCallDrifts gives all that this rank got. A run takes some steps of one call.
func everyCallDrifts(c *skein.Comm, key int, run func(name string, shared bool, step func(int))) (all []float64) {
	for _, one := range driftingCalls {
		for _, bound := range []codec.Bound{{}, codec.Abs(1e-10)} {
			key++
			run(fmt.Sprint(one.name, " within ", bound), one.shared, func(step int) {
				got := make([]float64, c.Size()*driftLength)
				want := one.call(c, got, drifts{key, step, c.Size()}, skein.Within(bound))
				if got = got[:len(want)]; bound.Value() == 0 && !strings.Contains(strings.ToLower(one.name), "reduce") {
					same(got, want)
				}
				near(got, want, bound.Value()+rounding)
				all = append(all, got...)
			})
		}
	}
	return all
}

func everyCallGains(c *skein.Comm, key int) {
	everyCallDrifts(c, key, func(name string, shared bool, step func(int)) {
		if !shared || c.Size() == 2 {
			ranktest.Gains(c, name, step)
		}
	})
}

func TestHistoryShortensEveryCall(t *testing.T) {
	ranktest.Everywhere(t, []int{3}, suite{
		{"on all ranks", func(c *skein.Comm) { everyCallGains(c, 0) }},
		{"on two, in another order", func(c *skein.Comm) {
			part := must(c.Split(min(c.Rank(), 1), -c.Rank()))
			if part.Size() == 2 {
				everyCallGains(part, 100)
			}
			check(part.Close())
		}},
	}.cases(), skein.WithMode(skein.Always))
}

func TestHistoryChangesNoBit(t *testing.T) {
	const ranks = 3
	var got [2][ranks][]float64
	var sent [2]int64
	for i, history := range []string{"0", "64MiB"} {
		t.Setenv("SKEIN_HISTORY", history)
		err := skein.RunLocal(t.Context(), ranks, func(c *skein.Comm) error {
			got[i][c.Rank()] = everyCallDrifts(c, 0, func(_ string, _ bool, step func(int)) {
				for n := range 6 {
					step(n)
					check(c.Barrier())
				}
			})
			if c.Rank() == 0 {
				sent[i] = c.Traffic().Bytes
			}
			return nil
		}, skein.WithMode(skein.Always))
		if err != nil {
			t.Fatal(err)
		}
	}
	if equal := slices.EqualFunc(got[0][:], got[1][:], slices.Equal); !equal || sent[1] > sent[0]*4/5 {
		t.Errorf("history took %d bytes to %d; that it kept the values is %v", sent[0], sent[1], equal)
	}
}

func TestAutoUsesHistoryOnASlowLink(t *testing.T) {
	// The link is far slower than the codec is even under the race detector.
	ctx := local.WithNetwork(t.Context(), local.Network{RanksPerHost: 1, BitsPerSecond: 2e6})
	err := skein.RunLocal(ctx, 2, func(c *skein.Comm) error {
		const messages = 8 // in a step, since the selector tries the level alone before it tries history
		ranktest.Gains(c, "Sendrecv", func(step int) {
			for i := range messages {
				d, peer, got := drifts{0, step*messages + i, 2}, 1-c.Rank(), make([]float64, 2*driftLength)
				must(skein.Sendrecv(c, got, peer, 0, d.of(c.Rank()), peer, 0))
				same(got, d.of(peer))
			}
		})
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestABadHistorySettingIsRefused(t *testing.T) {
	t.Setenv("SKEIN_HISTORY", "-4MiB")
	err := skein.RunLocal(t.Context(), 2, func(*skein.Comm) error { return nil })
	if !strings.Contains(fmt.Sprint(err), `SKEIN_HISTORY (from the environment): "-4MiB"`) {
		t.Errorf("the error is %v", err)
	}
}
