package engine

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/selector"
	"github.com/skein-hpc/skein/internal/memory"
)

func evenHosts(hosts, ranksEach int) []int {
	hostOf := make([]int, hosts*ranksEach)
	for r := range hostOf {
		hostOf[r] = r / ranksEach
	}
	return hostOf
}

var engineCalls = []config.Call{
	config.Allreduce, config.Reduce, config.ReduceScatter, config.Bcast, config.Allgather, config.Alltoall, config.Gather, config.Scatter,
}

// A trial runs one collective and holds its result to the accuracy contract.
type trial[T codec.Float] struct {
	call    config.Call
	hostOf  []int
	inputs  [][]T // by rank, all of one length
	cuts    []int // rank r's part of a vector is cuts[r]:cuts[r+1]; even if nil
	root    int
	inPlace bool
	scatter bool   // the buffers are Scattered
	shuffle uint64 // unless zero, the seed of the order in which transfers complete
	raw     bool
	Request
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

// start gives the task, and what holds its result on this rank.
func (tr *trial[T]) start(c *Comm) (task *Task, src, out []T) {
	r := c.rank
	src = slices.Clone(tr.inputs[r])
	dst := src
	if !tr.inPlace {
		dst = slices.Repeat([]T{-7}, len(src))
	}
	out = dst
	from, into := [][]byte{memory.Bytes(src)}, [][]byte{memory.Bytes(dst)}
	switch tr.call {
	case config.ReduceScatter:
		out = dst[:len(tr.part(src, r))]
		from, into[0] = tr.parts(src), memory.Bytes(out)
	case config.Bcast:
		copy(dst, src)
	case config.Allgather, config.Gather:
		from[0], into = tr.parts(src)[r], tr.parts(dst)
	case config.Alltoall:
		from, into = tr.pairs(src, r), tr.pairs(dst, r)
	case config.Scatter:
		out = tr.part(dst, r)
		if from, into[0] = tr.parts(src), memory.Bytes(out); r != tr.root {
			from = nil
		}
	default:
	}
	if (tr.call == config.Reduce || tr.call == config.Gather) && r != tr.root {
		out, into = nil, nil
	}
	request, options := tr.Request, tr.Options
	if request.Call, request.Bytes = tr.call, len(from); tr.raw {
		// An exact sum of which nothing is encoded, since the link takes no time.
		c.job.selector.SetGuess(selector.Guess{}, 1)
	} else {
		options.Level = max(options.Level, fast)
	}
	d := Data{Width: memory.SizeOf[T](), Root: tr.root, In: buffers(from, tr.scatter), Out: buffers(into, tr.scatter), InPlace: tr.inPlace && tr.scatter, Options: options}
	return c.Start(request, &d), src, out
}

func (tr *trial[T]) runRank(c *Comm) ([]T, Stats, error) {
	task, src, out := tr.start(c)
	task.Wait()
	stats, err := task.Close()
	if (!tr.inPlace || out == nil) && !bytes.Equal(memory.Bytes(src), memory.Bytes(tr.inputs[c.rank])) {
		err = fmt.Errorf("rank %d's input was written", c.rank)
	}
	return out, stats, err
}

// moves gives the call's inputs, and what a rank should get if it only moves data.
func (tr *trial[T]) moves(r int) (inputs, want []T) {
	switch tr.call {
	case config.Bcast:
		return tr.inputs[tr.root], tr.inputs[tr.root]
	case config.Scatter:
		return tr.inputs[tr.root], tr.part(tr.inputs[tr.root], r)
	case config.Allgather, config.Gather:
		for from, input := range tr.inputs {
			want = append(want, tr.part(input, from)...)
		}
		return want, want
	case config.Alltoall:
		want = make([]T, len(tr.inputs[r]))
		for from, input := range tr.inputs {
			copy(tr.pair(want, r, from), tr.pair(input, from, r))
		}
	default:
	}
	return slices.Concat(tr.inputs...), want
}

func (tr *trial[T]) prepare() {
	ranks, n := len(tr.hostOf), len(tr.inputs[0])
	for r := len(tr.cuts); r <= ranks; r++ {
		tr.cuts = append(tr.cuts, n*r/ranks)
	}
	tr.outputs, tr.stats, tr.left = make([][]T, ranks), make([]Stats, ranks), make([]int, ranks)
}

func (tr *trial[T]) run() error {
	if tr.prepare(); tr.shuffle != 0 {
		return tr.runShuffled()
	}
	return onCluster(tr.hostOf, func(c *Comm, wire *cluster) (err error) {
		tr.outputs[c.rank], tr.stats[c.rank], err = tr.runRank(c)
		tr.left[c.rank] = wire.left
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
		switch shared := tr.call == config.Allreduce || tr.call == config.Bcast || tr.call == config.Allgather; {
		case tr.stats[r].Bound > absolute && pointwise == 0:
			err = fmt.Errorf("it reports a bound of %g, over %g", tr.stats[r].Bound, absolute)
		case out == nil:
		case shared && r > 0:
			if !bytes.Equal(memory.Bytes(out), memory.Bytes(tr.outputs[0])) {
				err = fmt.Errorf("its bits differ from rank 0's")
			}
		case tr.call == config.ReduceScatter:
			err = checkSums(out, tr.inputs, tr.cuts[r], absolute, pointwise)
		case tr.call == config.Allreduce || tr.call == config.Reduce:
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
