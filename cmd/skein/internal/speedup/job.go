package speedup

import (
	"errors"
	"slices"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/engine/p2p"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/plain"
)

// Calls is those that can be measured. The v forms of collectives share their code.
var Calls = []config.Call{
	config.Allreduce, config.Reduce, config.ReduceScatter, config.Bcast,
	config.Allgather, config.Alltoall, config.Gather, config.Scatter, config.Send,
}

const root = 0

// A job is one rank's buffers for one call of one size.
type job[T codec.Float] struct {
	*rank
	call  config.Call
	field []T
	count int // values in a rank's input; a multiple of the ranks
	in    []T
	out   []T
	stats engine.Stats // of the last compressed call
}

// rank is one rank's ways to communicate.
type rank struct {
	t      transport.Comm
	plain  *plain.Comm
	engine *engine.Comm
	posts  map[codec.Level]*p2p.Comm // for a Send
}

func newJob[T codec.Float](r *rank, call config.Call, field []T, bytes int) *job[T] {
	ranks, me := r.t.Size(), r.t.Rank()
	j := &job[T]{rank: r, call: call, field: field, count: bytes / memory.SizeOf[T]() / ranks * ranks}
	j.in = make([]T, j.count)
	for i := range j.in {
		j.in[i] = j.input(me, i)
	}
	switch {
	case me != root && (call == config.Reduce || call == config.Gather), me != r.receiver() && call == config.Send:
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
	return j.field[(len(j.field)/j.t.Size()*rank+i)%len(j.field)]
}

// reset keeps the last call's result from passing for the next one's.
func (j *job[T]) reset() {
	clear(j.out)
	if j.call == config.Bcast && j.t.Rank() == root {
		copy(j.out, j.in)
	}
}

func (j *job[T]) parts(buf []byte) [][]byte {
	if len(buf) == 0 {
		return nil
	}
	return slices.Collect(slices.Chunk(buf, len(buf)/j.t.Size()))
}

// buffers is buf whole, or with each set, cut into a part for each rank.
func (j *job[T]) buffers(buf []T, each bool) (list []engine.Buffer) {
	parts := [][]byte{memory.Bytes(buf)}
	if each {
		parts = j.parts(parts[0])
	}
	for _, part := range parts {
		list = append(list, engine.Direct(part))
	}
	return list
}

func (j *job[T]) runCompressed(b codec.Bound, l codec.Level) (err error) {
	if j.call == config.Send {
		return j.send(j.posts[l], p2p.Floats{Width: memory.SizeOf[T](), Bound: b})
	}
	r := engine.Request{Call: j.call, Bytes: j.count * memory.SizeOf[T](), Bound: b, Force: config.LevelOf(l)}
	j.stats, err = j.engine.Run(r, &engine.Data{
		Width: memory.SizeOf[T](), Root: root,
		In:  j.buffers(j.in, j.call == config.ReduceScatter || j.call == config.Alltoall || j.call == config.Scatter),
		Out: j.buffers(j.out, j.call == config.Allgather || j.call == config.Alltoall || j.call == config.Gather),
	})
	return err
}

// runPlain makes MPI's own call where the transport offers it, as the library does.
func (j *job[T]) runPlain() error {
	element := transport.Float64
	if memory.SizeOf[T]() == 4 {
		element = transport.Float32
	}
	p, dst, src := j.plain, memory.Bytes(j.out), memory.Bytes(j.in)
	if err := j.runNative(dst, src, element); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	sum := plain.Reduction{Width: element.Size(), Combiner: plain.Builtin(element, transport.Sum)}
	switch j.call {
	case config.Allreduce:
		return p.Allreduce(dst, src, sum)
	case config.Reduce:
		return p.Reduce(dst, src, root, sum)
	case config.ReduceScatter:
		return p.ReduceScatter(dst, j.parts(src), sum)
	case config.Bcast:
		return p.Bcast(dst, root)
	case config.Allgather:
		return p.Allgather(dst, src, func(rank int) int { return rank * len(src) })
	case config.Alltoall:
		return p.Alltoall(j.parts(dst), j.parts(src))
	case config.Send:
		return j.sendPlain()
	case config.Gather:
		return p.Gather(j.parts(dst), src, root)
	default:
		return p.Scatter(dst, j.parts(src), root)
	}
}

func (j *job[T]) runNative(dst, src []byte, element transport.Type) error {
	switch n, ok := j.t.(transport.Native); {
	case !ok || !n.PreferNative():
	case j.call == config.Allreduce:
		return n.Allreduce(dst, src, element, transport.Sum)
	case j.call == config.Reduce:
		return n.Reduce(dst, src, element, transport.Sum, root)
	case j.call == config.Bcast:
		return n.Bcast(dst, root)
	case j.call == config.Allgather && len(dst) <= transport.NativeLimit:
		return n.Allgather(dst, src)
	case j.call == config.Alltoall:
		return n.Alltoall(dst, src)
	}
	return errors.ErrUnsupported
}

// agree combines values over the ranks, in place.
func (r *rank) agree(op transport.Op, values ...float64) ([]float64, error) {
	b := memory.Bytes(values)
	return values, r.plain.Allreduce(b, b, plain.Reduction{Width: 8, Combiner: plain.Builtin(transport.Float64, op)})
}
