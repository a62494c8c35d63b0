package speedup

import (
	"slices"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/memory"
)

// Barrier stands for that call, which has no bound and so no [config.Call].
const Barrier = config.NumCalls

// Calls lists the calls that can be measured. The v forms are given equal parts.
var Calls = []config.Call{
	config.Allreduce, config.Reduce, config.ReduceScatter, config.Bcast, config.Allgather, config.Allgatherv, config.Alltoall,
	config.Alltoallv, config.Gather, config.Gatherv, config.Scatter, config.Scatterv, Barrier, config.Send,
}

// Name is the name of one of the [Calls].
func Name(call config.Call) string {
	if call == Barrier {
		return "barrier"
	}
	return call.String()
}

// Pattern is the call whose data flows as this one's does: for a v form the usual form, and for any other itself.
func Pattern(call config.Call) config.Call {
	switch call {
	case config.Allgatherv:
		return config.Allgather
	case config.Alltoallv:
		return config.Alltoall
	case config.Gatherv:
		return config.Gather
	case config.Scatterv:
		return config.Scatter
	default:
		return call
	}
}

const root = 0

// A job is one rank's buffers for one call of one size.
type job[T codec.Float] struct {
	plain      *skein.Comm // also for agreeing on times and errors
	form, call config.Call // the call that is made, and its [Pattern]
	field      []T
	count      int // values in a rank's input; a multiple of the ranks
	in         []T
	out        []T
	// parts is in, cut into one part for each rank, and got is out as the destination of a v form.
	parts, got skein.Parts[T]
}

func newJob[T codec.Float](plain *skein.Comm, form config.Call, field []T, bytes int) *job[T] {
	ranks, me, call := plain.Size(), plain.Rank(), Pattern(form)
	j := &job[T]{plain: plain, form: form, call: call, field: field, count: bytes / memory.SizeOf[T]() / ranks * ranks}
	j.in = make([]T, j.count)
	for i := range j.in {
		j.in[i] = j.input(me, i)
	}
	j.parts = skein.Parts[T]{Values: j.in, Counts: slices.Repeat([]int{j.count / ranks}, ranks)}
	switch {
	case me != root && (call == config.Reduce || call == config.Gather), me != j.receiver() && call == config.Send:
	case call == config.Allgather || call == config.Gather:
		j.out = make([]T, j.count*ranks)
	case call == config.ReduceScatter || call == config.Scatter:
		j.out = make([]T, j.count/ranks)
	default:
		j.out = make([]T, j.count)
	}
	return j
}

// input is a rank's i-th value. The ranks start at even distances through the
// field, and wrap round at its end.
func (j *job[T]) input(rank, i int) T {
	return j.field[(len(j.field)/j.plain.Size()*rank+i)%len(j.field)]
}

// reset clears the output, so that the last call's result cannot pass for the next one's.
func (j *job[T]) reset() {
	clear(j.out)
	j.got.Values = j.out // The call reuses this memory.
	if j.call == config.Bcast && j.plain.Rank() == root {
		copy(j.out, j.in)
	}
}

// receiver is the rank that the root sends to in a Send. The last is the likeliest to be on another host.
func (j *job[T]) receiver() int { return j.plain.Size() - 1 }

// run makes the call on one path.
func (j *job[T]) run(p path, b codec.Bound) error {
	if p.name == byHostPath { // Such plans send plain bytes.
		b = codec.Bound{}
	}
	c, within := p.Comm, skein.Within(b)
	switch j.form {
	case config.Allreduce:
		return skein.Allreduce(c, j.out, j.in, skein.Sum, within)
	case config.Reduce:
		return skein.Reduce(c, j.out, j.in, skein.Sum, root, within)
	case config.ReduceScatter:
		return skein.ReduceScatter(c, j.out, j.in, skein.Sum, within)
	case config.Bcast:
		return skein.Bcast(c, j.out, root, within)
	case config.Allgather:
		return skein.Allgather(c, j.out, j.in, within)
	case config.Alltoall:
		return skein.Alltoall(c, j.out, j.in, within)
	case config.Gather:
		return skein.Gather(c, j.out, j.in, root, within)
	case config.Scatter:
		return skein.Scatter(c, j.out, j.in, root, within)
	case config.Allgatherv:
		return skein.Allgatherv(c, &j.got, j.in, within)
	case config.Alltoallv:
		return skein.Alltoallv(c, &j.got, j.parts, within)
	case config.Gatherv:
		return skein.Gatherv(c, &j.got, j.in, root, within)
	case config.Scatterv:
		_, err := skein.Scatterv(c, j.out[:0], j.parts, root, within)
		return err
	case Barrier:
		return c.Barrier()
	default:
		return j.send(p, within)
	}
}

func (j *job[T]) send(p path, within skein.CallOption) (err error) {
	const tag = 0
	switch p.Rank() {
	case root:
		before := p.Traffic().Bytes
		if err = skein.Send(p.Comm, j.in, j.receiver(), tag, within); p.last != nil {
			*p.last = lastCall{raw: int64(len(memory.Bytes(j.in))), wire: p.Traffic().Bytes - before}
		}
	case j.receiver():
		_, err = skein.Recv(p.Comm, j.out, root, tag)
	}
	return err
}
