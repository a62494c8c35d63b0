package engine

import (
	"fmt"

	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/engine/plan"
	"github.com/skein-hpc/skein/internal/memory"
)

// view is some bytes of a buffer. If the buffer is scattered, they are a temporary copy in a block.
type view struct {
	bytes     []byte
	block     *channel.Block
	scattered Scattered
	offset    int
}

func (v view) release() { v.block.Release() }

func viewOf(pool *channel.Pool, b Buffer, offset, length int) view {
	if b.Scattered == nil {
		return view{bytes: b.Bytes[offset : offset+length]}
	}
	block := pool.Take(length)
	return view{block.Bytes[:length], block, b.Scattered, offset}
}

// load fills the temporary copy, if the view has one.
func (v view) load() error {
	if v.scattered == nil {
		return nil
	}
	return v.scattered.ReadAt(v.bytes, v.offset)
}

func (t *Task) viewOf(b Buffer, offset, length int) view {
	return viewOf(t.comm.job.pool, b, offset, length)
}

func (t *Task) load(v view) view {
	if !t.done() {
		t.fail(v.load())
	}
	return v
}

// store writes a view's temporary copy back to its buffer, and releases the view.
func (t *Task) store(v view) {
	if v.scattered != nil && !t.done() {
		t.fail(v.scattered.WriteAt(v.bytes, v.offset))
	}
	v.release()
}

// writable gives a view of a region for writing, which must then be stored.
func (t *Task) writable(r *round, g plan.Region) view {
	switch g.Space {
	case plan.Input:
		return t.viewOf(t.in[g.Part], g.Offset, g.Length)
	case plan.Output:
		return t.viewOf(t.out[g.Part], g.Offset, g.Length)
	default:
		s := &r.slots[g.Part]
		if s.scratch == nil {
			s.scratch = t.comm.job.pool.Take(r.Slots[g.Part].Bytes)
		}
		return view{bytes: s.scratch.Bytes[g.Offset : g.Offset+g.Length]}
	}
}

// readable gives a view of a region for reading, which must then be released.
func (t *Task) readable(r *round, g plan.Region) view { return t.load(t.writable(r, g)) }

func (t *Task) copy(r *round, s *plan.Step, rounding segment.Rounding) {
	if rounding.Exact() && t.inPlace && s.From.Space == plan.Input && s.Into.Space == plan.Output {
		return
	}
	if s.From.Length != s.Into.Length {
		t.fail(fmt.Errorf("lengths disagree: rank %d sends itself %d bytes and expects %d", t.comm.rank, t.in[s.From.Part].Length, t.out[s.Into.Part].Length))
		return
	}
	from, into := t.readable(r, s.From), t.writable(r, s.Into)
	if rounded := rounding.Apply(into.bytes, from.bytes, t.executor.Width); !memory.Same(rounded, into.bytes) {
		copy(into.bytes, rounded)
	}
	from.release()
	t.store(into)
}

// move copies a buffer to one that starts no later in memory.
func (t *Task) move(dst, src Buffer) {
	const run = 256 << 10
	for at := 0; at < dst.Length; at += run {
		length := min(run, dst.Length-at)
		from, into := t.load(t.viewOf(src, at, length)), t.viewOf(dst, at, length)
		copy(into.bytes, from.bytes)
		from.release()
		t.store(into)
	}
}
