package p2p

import (
	"errors"
	"fmt"

	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/mpi"
)

// compress returns what should be sent for buf: a compressed message and the block that holds it, or buf and nil.
func (c *Comm) compress(buf []byte, to int, v Values) ([]byte, *channel.Block) {
	e := c.endpoint
	if e.Wrapped {
		defer mpi.StandardFloats().Restore()
	}
	block := e.Pool.Take(engine.CompressRoom(len(buf)))
	if compressed := e.codec.Compress(block.Bytes, &engine.Outgoing{Bytes: buf, Width: v.Width, Bound: v.Bound, Peer: c.WorldRank(to), Batch: v.batch}); compressed != nil {
		return compressed, block
	}
	block.Release()
	return buf, nil
}

// mayBeCompressed reports whether a message may be compressed, judging by its sender and its length.
func (c *Comm) mayBeCompressed(s transport.Status) bool {
	return engine.MayBeCompressed(s.Bytes) && c.reaches(s.Source)
}

// originalBytes is the length that a received message had before any compression.
func (c *Comm) originalBytes(message []byte) int {
	if header, is := c.endpoint.codec.Recognize(message); is {
		return header.Bytes
	}
	return len(message)
}

// deliver puts the original of a received message into buf. The message may already lie in buf.
func (c *Comm) deliver(buf, message []byte, s transport.Status) (_ transport.Status, err error) {
	e := c.endpoint
	if header, is := e.codec.Recognize(message); is {
		if e.Wrapped {
			defer mpi.StandardFloats().Restore()
		}
		s.Bytes, err = header.Bytes, e.codec.Decompress(buf, message, header)
	} else if !memory.Overlap(buf, message) {
		copy(buf, message)
	}
	if err != nil {
		e.codec.EraseMagic(buf)
		err = fmt.Errorf("from rank %d: %w", s.Source, err)
	} else if s.Bytes > len(buf) {
		err = &transport.TruncatedError{Source: s.Source, Tag: s.Tag, Bytes: s.Bytes, Room: len(buf)}
	}
	return s, err
}

// arrived completes a receive that the transport made into buf.
func (c *Comm) arrived(buf []byte, s transport.Status, err error) (transport.Status, error) {
	if err == nil {
		if c.mayBeCompressed(s) {
			return c.deliver(buf, buf[:s.Bytes], s)
		}
		return s, nil
	}
	if long, ok := errors.AsType[*transport.TruncatedError](err); ok {
		if engine.MayBeCompressed(long.Bytes) {
			long.Bytes = -1 // The original's length is not known.
		}
		c.endpoint.codec.EraseMagic(buf)
	}
	return s, err
}
