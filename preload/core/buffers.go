//go:build cgo && linux

package main

import (
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/preload/internal/datatype"
)

// buffers is a call's operands as the engine takes them.
type buffers struct {
	operands
	stage datatype.Stage
	data  engine.Data
}

// open turns the operands that parse found into the engine's data, which lasts until the stage is released.
func (b *buffers) open(r *engine.Request) (err error) {
	call, isRoot := r.Call.Blocking(), b.rank == b.root
	if isRoot && b.inPlace {
		b.leaveOwnPart(call)
	}
	d := &b.data
	d.Width, d.Root, d.InPlace, d.Links = b.datatype().Width, b.root, b.inPlace, b.links
	if d.In, err = b.openSide(d.In[:0], &b.send, true, false); err != nil {
		return err
	}
	// In a call in place the output is read too, since the engine does not write a part that is there already.
	read, written := b.inPlace, true
	if call == config.Bcast && isRoot {
		read, written = true, d.Width != 0 && r.Bound.Kind() != codec.KindExact // Under a bound the root gets the same rounded bits as the others.
	}
	d.Out, err = b.openSide(d.Out[:0], &b.recv, read, written)
	return err
}

// leaveOwnPart keeps the engine from the part that the root of a Gather or a Scatter has in place.
func (b *buffers) leaveOwnPart(call config.Call) {
	switch call {
	case config.Gather, config.Gatherv:
		b.send.spans[0].count, b.recv.spans[b.rank].count = 0, 0
	case config.Scatter, config.Scatterv:
		b.send.spans[b.rank].count, b.recv.spans[0].count = 0, 0
	default:
	}
}

func (b *buffers) openSide(list []engine.Buffer, s *side, read, written bool) ([]engine.Buffer, error) {
	for i, sp := range s.spans {
		part, err := b.stage.Open(b.job.types, s.typeOf(i), sp.address, sp.count, read, written)
		if err != nil {
			return list, err
		}
		list = append(list, bufferOf(part))
	}
	return list, nil
}

func bufferOf(part datatype.Part) engine.Buffer {
	return engine.Buffer{Bytes: part.Bytes, Scattered: part.Scattered, Length: part.Length}
}
