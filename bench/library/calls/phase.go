package main

import (
	"encoding/binary"
	"slices"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/phase"
)

// onePhase returns a phase that calls write, and then read until all has been read.
func (r *rank) onePhase(write func(*phase.Messenger), read func(*phase.Message)) func() {
	x := must(phase.New(r.c))
	return func() {
		check(x.Begin())
		write(x)
		check(x.Send())
		for m, err := range x.Messages() {
			check(err)
			read(m)
		}
	}
}

func (r *rank) wholePhase() func() {
	return r.onePhase(
		func(x *phase.Messenger) { check(phase.Append(x.To(r.right), r.src...)) },
		func(m *phase.Message) { check(phase.ReadInto(r.dst, m)) })
}

// byHand packs the values one by one, exchanges them with ranks that it knows, and unpacks them one by one.
func (r *rank) byHand() func() {
	out, in := new([]float64), make([]float64, len(r.src))
	return func() {
		*out = (*out)[:0]
		for _, v := range r.src { //nolint:staticcheck // The loop is what is timed.
			*out = append(*out, v)
		}
		must(skein.Sendrecv(r.c, in, r.left, 0, *out, r.right, 0))
		check(r.c.Barrier())
		for i, v := range in { //nolint:staticcheck // The loop is what is timed.
			r.dst[i] = v
		}
	}
}

// recordBytes is the length of a record in the row that times them.
const recordBytes = 16

// recordsByHand frames the records of src by their lengths, exchanges them, and copies them out.
func (r *rank) recordsByHand() func() {
	var out, in []byte
	return func() {
		out = out[:0]
		for record := range slices.Chunk(memory.Bytes(r.src), recordBytes) {
			out = append(binary.LittleEndian.AppendUint64(out, uint64(len(record))), record...)
		}
		in = slices.Grow(in[:0], len(out))[:len(out)]
		must(skein.Sendrecv(r.c, in, r.left, 0, out, r.right, 0))
		check(r.c.Barrier())
		for dst, rest := memory.Bytes(r.dst), in; len(rest) > 0; {
			n := copy(dst, rest[8:][:binary.LittleEndian.Uint64(rest)])
			dst, rest = dst[n:], rest[8+n:]
		}
	}
}

var phaseRows = []row{
	{"a phase of one slice", "`append`, `Sendrecv`, `Barrier`", func(r *rank) (_, _ func()) { return r.wholePhase(), r.byHand() }},
	{"a phase of single values", "the same", func(r *rank) (_, _ func()) {
		return r.onePhase(func(x *phase.Messenger) {
			for _, v := range r.src {
				check(phase.Append(x.To(r.right), v))
			}
		}, func(m *phase.Message) {
			for i := range r.dst {
				r.dst[i] = must(phase.Read[float64](m))
			}
		}), r.byHand()
	}},
	{"an unordered phase of records", "the same", func(r *rank) (_, _ func()) {
		x := must(phase.New(r.c))
		check(x.SetOrdered(false))
		return func() {
			check(x.Begin())
			for record := range slices.Chunk(memory.Bytes(r.src), recordBytes) {
				check(x.To(r.right).WriteRecord(record))
			}
			check(x.Send())
			dst := memory.Bytes(r.dst)
			for record, err := range x.Records() {
				check(err)
				dst = dst[copy(dst, record.Data):]
			}
		}, r.recordsByHand()
	}},
}
