//go:build cgo && linux

package main

// #include "protocol.h"
import "C"

import (
	"unsafe"

	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/engine/selector"
)

// These functions are the socket layer's struct socket_codec. They run inside MPI's transport, on any
// of its threads, so they never call MPI.

func input(c *C.struct_socket_coding) []byte { return unsafe.Slice((*byte)(c.from), c.from_bytes) }
func room(c *C.struct_socket_coding) []byte  { return unsafe.Slice((*byte)(c.to), c.to_bytes) }

func waitingOf(w C.struct_socket_waiting) (_ selector.Waiting, known bool) {
	return selector.Waiting{Skipped: int(w.skipped), Idle: float64(w.idle_ns) / 1e9, Covered: float64(w.covered_ns) / 1e9}, w.known != 0
}

// concludeCoding sets the results of a call. The text of an error is not freed, since the job then ends.
func concludeCoding(c *C.struct_socket_coding, written int, err error) *C.char {
	if err != nil {
		return C.CString(err.Error())
	}
	c.to_bytes, c.due = C.size_t(written), C.int(theJob.sockets.codec.NextDue())
	return nil
}

//export skeinCoreEncode
func skeinCoreEncode(c *C.struct_socket_coding) *C.char {
	piece := engine.StreamPiece{Bytes: input(c), Header: int(c.header_bytes), Following: int(c.following_bytes), Peer: int(c.peer), Cost: C.SOCKET_FRAME_COST}
	piece.Connection = uint64(c.connection)
	piece.Waiting, piece.Watched = waitingOf(c.waiting)
	frame, skips := theJob.sockets.codec.Encode(room(c), &piece)
	c.skips = C.int(skips)
	return concludeCoding(c, len(frame), nil)
}

//export skeinCoreDecode
func skeinCoreDecode(c *C.struct_socket_coding) *C.char {
	written, err := theJob.sockets.codec.Decode(room(c), input(c))
	return concludeCoding(c, written, err)
}

//export skeinCoreWriteNotices
func skeinCoreWriteNotices(c *C.struct_socket_coding) *C.char {
	return concludeCoding(c, theJob.sockets.codec.WriteNotices(room(c), int(c.peer)), nil)
}

//export skeinCoreReadNotices
func skeinCoreReadNotices(c *C.struct_socket_coding) *C.char {
	return concludeCoding(c, 0, theJob.sockets.codec.ReadNotices(input(c), int(c.peer)))
}
