package collective

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/local"
	topo "github.com/skein-hpc/skein/internal/transport/topology"
)

// cluster puts the ranks on any hosts, and buffers no message, which is the
// least that MPI allows. It counts the bytes that leave the host.
type cluster struct {
	transport.Comm
	hostOf []int
	left   int
}

func (c *cluster) Hosts() *topo.Hosts { return topo.New(c.hostOf) }

func (c *cluster) Isend(buf []byte, to, tag int) (transport.Request, error) {
	return c.Issend(buf, to, tag)
}

func (c *cluster) Issend(buf []byte, to, tag int) (transport.Request, error) {
	if c.hostOf[to] != c.hostOf[c.Rank()] {
		c.left += len(buf)
	}
	return c.Comm.Issend(buf, to, tag)
}

func onCluster(hostOf []int, main func(*Engine, *cluster) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	return local.Run(ctx, len(hostOf), local.Options{}, func(t transport.Comm) error {
		c := &cluster{Comm: t, hostOf: hostOf}
		return main(NewEngine(c), c)
	})
}

func evenHosts(hosts, ranksEach int) []int {
	hostOf := make([]int, hosts*ranksEach)
	for r := range hostOf {
		hostOf[r] = r / ranksEach
	}
	return hostOf
}

var engineCalls = []string{"allreduce", "reduce", "reducescatter", "bcast", "allgather", "alltoall", "gather", "scatter"}

// A trial runs one collective and holds its result to the accuracy contract.
type trial[T codec.Float] struct {
	call    string
	hostOf  []int
	inputs  [][]T // by rank, all of one length
	cuts    []int // rank r's part of a vector is cuts[r]:cuts[r+1]; even if nil
	root    int
	inPlace bool
	Options

	outputs [][]T
	stats   []Stats
	left    []int
}

func (tr *trial[T]) part(vector []T, r int) []T { return vector[tr.cuts[r]:tr.cuts[r+1]] }

func (tr *trial[T]) parts(vector []T) [][]byte {
	parts := make([][]byte, len(tr.hostOf))
	for r := range parts {
		parts[r] = memory.Bytes(tr.part(vector, r))
	}
	return parts
}

// pair is what one rank sends another in an Alltoall: as much as it gets back.
func (tr *trial[T]) pair(vector []T, rank, peer int) []T {
	return tr.part(vector, (rank+peer)%len(tr.hostOf))
}

func (tr *trial[T]) pairs(vector []T, rank int) [][]byte {
	parts := make([][]byte, len(tr.hostOf))
	for peer := range parts {
		parts[peer] = memory.Bytes(tr.pair(vector, rank, peer))
	}
	return parts
}

func (tr *trial[T]) runRank(e *Engine, r int) (out []T, err error) {
	src := slices.Clone(tr.inputs[r])
	dst := src
	if !tr.inPlace {
		dst = slices.Repeat([]T{-7}, len(src))
	}
	d, s, o := memory.Bytes(dst), memory.Bytes(src), tr.Options
	switch out = dst; tr.call {
	case "allreduce":
		err = e.Allreduce(d, s, o)
	case "reduce":
		err = e.Reduce(d, s, tr.root, o)
	case "reducescatter":
		var counts []int
		for _, part := range tr.parts(src) {
			counts = append(counts, len(part))
		}
		out, err = dst[:len(tr.part(src, r))], e.ReduceScatter(d[:counts[r]], s, counts, o)
	case "bcast":
		copy(dst, src)
		err = e.Bcast(d, tr.root, o)
	case "allgather":
		err = e.Allgather(tr.parts(dst), tr.parts(src)[r], o)
	case "alltoall":
		err = e.Alltoall(tr.pairs(dst, r), tr.pairs(src, r), o)
	case "gather":
		err = e.Gather(tr.parts(dst), tr.parts(src)[r], tr.root, o)
	case "scatter":
		out, err = tr.part(dst, r), e.Scatter(tr.parts(dst)[r], tr.parts(src), tr.root, o)
	}
	if (tr.call == "reduce" || tr.call == "gather") && r != tr.root {
		out = nil
	}
	if (!tr.inPlace || out == nil) && !bytes.Equal(s, memory.Bytes(tr.inputs[r])) {
		return nil, fmt.Errorf("rank %d's input was written", r)
	}
	return out, err
}

// moves gives the call's inputs, and what a rank should get if it only moves data.
func (tr *trial[T]) moves(r int) (inputs, want []T) {
	switch tr.call {
	case "bcast":
		return tr.inputs[tr.root], tr.inputs[tr.root]
	case "scatter":
		return tr.inputs[tr.root], tr.part(tr.inputs[tr.root], r)
	case "allgather", "gather":
		for from, input := range tr.inputs {
			want = append(want, tr.part(input, from)...)
		}
		return want, want
	case "alltoall":
		want = make([]T, len(tr.inputs[r]))
		for from, input := range tr.inputs {
			copy(tr.pair(want, r, from), tr.pair(input, from, r))
		}
	}
	return slices.Concat(tr.inputs...), want
}

func (tr *trial[T]) run() error {
	ranks, n := len(tr.hostOf), len(tr.inputs[0])
	for r := len(tr.cuts); r <= ranks; r++ {
		tr.cuts = append(tr.cuts, n*r/ranks)
	}
	tr.Width = memory.SizeOf[T]()
	tr.outputs, tr.stats, tr.left = make([][]T, ranks), make([]Stats, ranks), make([]int, ranks)
	return onCluster(tr.hostOf, func(e *Engine, c *cluster) (err error) {
		r := c.Rank()
		tr.outputs[r], err = tr.runRank(e, r)
		tr.stats[r], tr.left[r] = e.Stats(), c.left
		return err
	})
}

func (tr *trial[T]) check() error {
	if err := tr.run(); err != nil {
		return err
	}
	inputs, _ := tr.moves(0)
	absolute, pointwise := allowance(tr.Bound, inputs)
	for r, out := range tr.outputs {
		var err error
		switch shared := tr.call == "allreduce" || tr.call == "bcast" || tr.call == "allgather"; {
		case tr.stats[r].Bound > absolute && pointwise == 0:
			err = fmt.Errorf("it reports a bound of %g, over %g", tr.stats[r].Bound, absolute)
		case out == nil:
		case shared && r > 0:
			if !bytes.Equal(memory.Bytes(out), memory.Bytes(tr.outputs[0])) {
				err = fmt.Errorf("its bits differ from rank 0's")
			}
		case tr.call == "reducescatter":
			err = checkSums(out, tr.inputs, tr.cuts[r], absolute, pointwise)
		case tr.call == "allreduce" || tr.call == "reduce":
			err = checkSums(out, tr.inputs, 0, absolute, pointwise)
		default:
			_, want := tr.moves(r)
			err = checkMoved(out, want, absolute, pointwise)
		}
		if err != nil {
			return fmt.Errorf("%s on hosts %v within %v: rank %d: %w", tr.call, tr.hostOf, tr.Bound, r, err)
		}
	}
	return nil
}

func (tr *trial[T]) mustHold(t *testing.T) {
	t.Helper()
	if err := tr.check(); err != nil {
		t.Fatal(err)
	}
}

// ratio is the compression achieved between hosts.
func (tr *trial[T]) ratio() float64 {
	var raw, wire int64
	for _, s := range tr.stats {
		raw, wire = raw+s.Raw, wire+s.Wire
	}
	return float64(raw) / float64(wire)
}

// The race detector would make the loops over every value the slowest part of the tests.
//
//go:norace
func allowance[T codec.Float](b codec.Bound, inputs []T) (absolute, pointwise float64) {
	switch b.Kind() {
	case codec.KindPointwise:
		return 0, b.Value()
	case codec.KindRel:
		low, high := math.Inf(-1), math.Inf(1)
		for range 2 {
			above, below := low, high
			low, high = math.Inf(1), math.Inf(-1)
			for _, x := range inputs {
				if x := float64(x); x > above && x < below {
					low, high = min(low, x), max(high, x)
				}
			}
		}
		return b.Value() * max(high-low, 0), 0
	default:
		return b.Value(), 0
	}
}

func limitsOf[T codec.Float]() (roundoff, leastNormal, largest float64) {
	if memory.SizeOf[T]() == 4 {
		return 0x1p-24, 0x1p-126, math.MaxFloat32
	}
	return 0x1p-53, 0x1p-1022, math.MaxFloat64
}

//go:norace
func checkMoved[T codec.Float](got, want []T, absolute, pointwise float64) error {
	if bytes.Equal(memory.Bytes(got), memory.Bytes(want)) {
		return nil
	}
	_, leastNormal, largest := limitsOf[T]()
	for i := range want {
		x, y := float64(want[i]), float64(got[i])
		ok := bytes.Equal(memory.Bytes(want[i:i+1]), memory.Bytes(got[i:i+1]))
		if size := math.Abs(x); !ok && size >= leastNormal && size <= largest {
			ok = math.Abs(x-y) <= absolute+pointwise*size && (y == 0 || y < 0 == (x < 0))
		}
		if !ok {
			return fmt.Errorf("value %d is %g, not %g", i, y, x)
		}
	}
	return nil
}

//go:norace
func checkSums[T codec.Float](got []T, inputs [][]T, offset int, absolute, pointwise float64) error {
	roundoff, _, largest := limitsOf[T]()
	terms := make([]float64, len(inputs))
	for i := range got {
		var sum, size, finiteSize float64
		for r := range inputs {
			x := float64(inputs[r][offset+i])
			terms[r], sum, size = x, sum+x, size+math.Abs(x)
			if x-x == 0 {
				finiteSize += math.Abs(x)
			}
		}
		y, allowed := float64(got[i]), absolute+(pointwise+float64(len(terms))*roundoff)*size
		var ok bool
		switch {
		case finiteSize > largest:
			continue
		case size-size != 0:
			ok = y == sum || math.IsNaN(y) && math.IsNaN(sum)
		case y > 0 && slices.Max(terms) <= 0, y < 0 && slices.Min(terms) >= 0, y-y != 0:
		default:
			ok = math.Abs(y-sum)+float64(len(terms))*0x1p-53*size <= allowed || exactError(y, terms) <= allowed
		}
		if !ok {
			return fmt.Errorf("sum %d of %v is %g, where %g is allowed", i, terms, y, allowed)
		}
	}
	return nil
}

func exactError(sum float64, terms []float64) float64 {
	rest := new(big.Float).SetPrec(2200).SetFloat64(sum)
	for _, x := range terms {
		rest.Sub(rest, big.NewFloat(x))
	}
	e, _ := rest.Float64()
	return math.Abs(e)
}
