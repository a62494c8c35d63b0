package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
)

var misuseSuite = suite{{"misuse", misuse}}

func misuse(c *skein.Comm) {
	type labelled struct {
		X    float64
		Name string
	}
	p := c.Size()
	one, two, many := make([]float64, 1), make([]float64, 2), make([]float64, 2*p+1)
	refused(skein.Bcast(c, one, 99), fmt.Sprintf("skein: Bcast: root 99 is outside the communicator's ranks 0 to %d", p-1))
	refused(skein.Reduce(c, one, one, skein.Sum, -1), "Reduce", "root -1")
	refused(skein.Allreduce(c, one, two, skein.Sum), "Allreduce", "dst holds 1 values, and must hold 2")
	refused(skein.Allreduce(c, many[:2], many[1:3], skein.Sum), "overlap")
	refused(skein.Allreduce(c, one, one, skein.BitOr), "BitOr", "float64")
	refused(skein.Allreduce(c, one, one, skein.Op(42)), "Op(42)")
	refused(skein.Allreduce(c, one, one, skein.Sum, skein.Within(codec.Abs(-1))), "abs:-1")
	refused(errorOf(skein.Iallreduce(c, one, two, skein.Sum)), "Iallreduce", "dst holds 1")
	refused(skein.AllreduceFunc(c, one, one, nil), "AllreduceFunc: combine is nil")
	refused(skein.Allgather(c, many, two), "Allgather", "dst holds")
	refused(skein.ReduceScatter(c, two, many, skein.Sum), "ReduceScatter", fmt.Sprint(2*p, " values in all"))
	refused(skein.Alltoallv(c, new(skein.Parts[float64]), skein.Parts[float64]{Values: one, Counts: make([]int, p)}), "Alltoallv: src.Values holds 1 values, and src.Counts add up to 0")
	refused(skein.Alltoallv(c, new(skein.Parts[float64]), skein.Parts[float64]{Counts: make([]int, p+1)}),
		fmt.Sprintf("Alltoallv: src.Counts has %d entries, and needs one for each of the %d ranks", p+1, p))
	refused(skein.Allgatherv(c, nil, one), "dst is nil")
	if p > 1 {
		refused(skein.Alltoall(c, many, many), "Alltoall", "not a multiple")
	}
	refused(skein.Bcast(c, []labelled{{}}, 0), "labelled", "pointers", "string")
	refused(skein.Bcast(c, []struct{ Cells [2]labelled }{{}}, 0), "in field Cells.Name, a string")
	refused(errorOf(skein.BcastValue(c, &one, 0)), "pointers")
	refused(skein.Send(c, [][]int{nil}, 0, 0), "Send", "[]int", "pointers")
	refused(skein.Send(c, []struct{}{{}}, 0, 0), "size zero")
	refused(skein.Send(c, one, p, 0), "Send", fmt.Sprint("rank ", p))
	refused(skein.Send(c, one, skein.AnySource, 0), "rank -1")
	refused(errorOf(skein.Isend(c, one, 0, skein.MaxTag+1)), "Isend", "tag 32768")
	refused(errorOf(skein.Recv(c, one, 0, -7)), "Recv", "tag -7")
	refused(errorOf(skein.Sendrecv(c, one, 0, 0, one, 0, 0)), "Sendrecv", "overlap")
	equal(must(skein.AllreduceValue(c, 1, skein.Sum)), p)
}

// In each call the last rank is the odd one out.
func disagreements(c *skein.Comm) {
	last := c.Size() - 1
	odd := c.Rank() / last
	buf, who := make([]float64, 2), fmt.Sprint("rank ", last, " has ")
	either := func(usual, other func() error) error { return []func() error{usual, other}[odd]() }

	refused(either(c.Barrier, func() error { return skein.Bcast(c, buf, 0) }), "collective", "has Barrier", who+"Bcast")
	refused(skein.Allreduce(c, buf[:1+odd], buf[:1+odd], skein.Sum), "length", "has 1", who+"2")
	refused(skein.Bcast(c, buf, odd), "root", "has 0", who+"1")
	refused(skein.Allreduce(c, buf, buf, skein.Op(odd)), "operation", "has Sum", who+"Prod")
	refused(skein.Bcast(c, buf, 0, skein.Within(codec.Rel(float64(odd)/4))), "bound", "has exact", who+"rel:0.25")
	refused(either(func() error { return skein.Bcast(c, buf, 0) }, func() error { return skein.Bcast(c, make([]int64, 2), 0) }),
		"type", "has float64", who+"int64")
	refused(skein.WaitAll(must(skein.Iallreduce(c, buf[:1+odd], buf[:1+odd], skein.Sum))), "Iallreduce", "length")
	refused(either(c.Barrier, func() error { return errorOf(c.Dup()) }), who+"Dup")

	// One rank's own mistake reaches the others.
	refused(skein.Gather(c, buf[:1], buf[:1], last), "Gather", "dst holds 1 values")
	refused(skein.Bcast(c, buf, 99*odd), "root 99")
	equal(must(skein.AllreduceValue(c, 1, skein.Sum)), c.Size())
}

func TestCheckingMode(t *testing.T) {
	cases := append(suite{{"disagreements", disagreements}, {"non-blocking", nonBlockingCollectives}, {"wrong types", wrongTypes}},
		slices.Concat(misuseSuite, messageSuite, waitSuite)...).cases()
	ranktest.Everywhere(t, []int{3}, cases, skein.WithCheck(true))
}

func TestGoroutineRanksAlwaysCompare(t *testing.T) {
	if err := skein.RunLocal(t.Context(), 5, suite{{"", disagreements}}.cases()[0].Run); err != nil {
		t.Error(err)
	}
}

func TestNilCommIsRefused(t *testing.T) {
	var c *skein.Comm
	for name, call := range map[string]func(){
		"Rank": func() { c.Rank() }, "Size": func() { c.Size() }, "Host": func() { c.Host(0) },
		"Context": func() { c.Context() }, "Traffic": func() { c.Traffic() },
	} {
		func() {
			defer func() { refused(fmt.Errorf("%v", recover()), "skein: "+name+": the communicator is nil", "Split") }()
			call()
		}()
	}
	x, parts := []float64{1}, new(skein.Parts[float64])
	_, _, appendErr := skein.RecvAppend(c, x, 0, 0)
	for name, errs := range map[string][]error{
		"Barrier": {c.Barrier()}, "Ibarrier": {errorOf(c.Ibarrier())}, "Agree": {c.Agree(nil)},
		"Split": {errorOf(c.Split(0, 0))}, "Dup": {errorOf(c.Dup())}, "Summarize": {errorOf(skein.Summarize(c, 1))},
		"Send": {skein.Send(c, x, 0, 0)}, "Irecv": {errorOf(skein.Irecv(c, x, 0, 0))}, "RecvAppend": {appendErr},
		"Bcast":         {skein.Bcast(c, x, 3), errorOf(skein.BcastValue(c, 1, 0))},
		"Gather":        {skein.Gather(c, x, x, 0), errorOf(skein.GatherValue(c, 1, 0))},
		"Scatter":       {skein.Scatter(c, x, x, 0), errorOf(skein.ScatterValue(c, x, 0))},
		"Allgather":     {skein.Allgather(c, x, x), errorOf(skein.AllgatherValue(c, 1))},
		"Alltoall":      {skein.Alltoall(c, x, x)},
		"Gatherv":       {skein.Gatherv(c, parts, x, 0)},
		"Scatterv":      {errorOf(skein.Scatterv(c, x, *parts, 0))},
		"Allgatherv":    {skein.Allgatherv(c, parts, x)},
		"Alltoallv":     {skein.Alltoallv(c, parts, *parts)},
		"Allreduce":     {skein.Allreduce(c, x, x, skein.Sum), errorOf(skein.AllreduceValue(c, 1, skein.Sum))},
		"Iallreduce":    {errorOf(skein.Iallreduce(c, x, x, skein.Sum))},
		"Reduce":        {skein.Reduce(c, x, x, skein.Sum, 0), skein.Reduce(c, x, x, skein.Sum, 1)},
		"ReduceScatter": {skein.ReduceScatter(c, nil, x, skein.Sum)},
		"Scan":          {skein.Scan(c, x, x, skein.Sum)},
		"NewExchange":   {errorOf(skein.NewExchange[int](c))},
		"NewWindow":     {errorOf(skein.NewWindow(c, x))},
		"NewGrid":       {errorOf(skein.NewGrid(c, []int{0}, nil))},
	} {
		for _, err := range errs {
			if want := "skein: " + name + ": the communicator is nil"; !strings.HasPrefix(fmt.Sprint(err), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	}
}
