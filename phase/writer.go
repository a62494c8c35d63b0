package phase

import (
	"encoding/binary"
	"fmt"

	"github.com/skein-hpc/skein/internal/inline"
	"github.com/skein-hpc/skein/internal/memory"
)

// recordHeader is the length of the little-endian count that starts a record.
const recordHeader = 8

// Writer appends to the open phase's message for one rank. Any write makes a
// message, even one of no bytes. A Writer may be kept from phase to phase.
type Writer struct {
	x    *Messenger
	rank int
}

// To is the Writer for a rank, which may be this one. Its writes fail if there is no such rank, and
// [Messenger.Send] then fails too.
func (x *Messenger) To(rank int) Writer { return Writer{x, rank} }

// Write copies b onto the end of the message.
func (w Writer) Write(b []byte) (int, error) {
	if err := w.write("Write", b); err != nil {
		return 0, err
	}
	return len(b), nil
}

// WriteRecord appends b's length, in 8 bytes, and then b, so that the reader gets
// it back as one piece from [Message.ReadRecord] or [Messenger.Records].
func (w Writer) WriteRecord(b []byte) error {
	p, err := w.open("WriteRecord", recordHeader)
	if err == nil {
		p.data = append(binary.LittleEndian.AppendUint64(p.data, uint64(len(b))), b...)
	}
	return err
}

// Append copies values, of any type without pointers, onto the end of w's message.
func Append[T any](w Writer, values ...T) (err error) {
	inline.Call(func() {
		// One value of a type that has been seen, for which there is room, is stored without a call.
		if p := w.x.out.recent[uint(w.rank)%recentRanks]; p != nil && p.rank == w.rank && len(values) == 1 && isKnown[T](w.x) {
			if at, end := len(p.data), len(p.data)+memory.SizeOf[T](); uint(end) <= uint(cap(p.data)) && memory.SizeOf[T]() > 0 {
				p.data = p.data[:end]
				*memory.At[T](p.data, at) = values[0]
				return
			}
		}
		err = appendAny(w, values)
	})
	return err
}

func appendAny[T any](w Writer, values []T) error {
	x := w.x
	b := memory.Bytes(values)
	id, err := identify[T](x)
	if err != nil {
		return w.refuse("Append", len(b), err)
	}
	if err = w.write("Append", b); err == nil && x.checking {
		x.out.find(w.rank).noteType(id, len(b))
	}
	return err
}

// Len is the number of bytes written to the rank in the open phase.
func (w Writer) Len() int {
	if p := w.x.out.find(w.rank); p != nil && w.x.state == writing {
		return len(p.data)
	}
	return 0
}

func (w Writer) write(call string, b []byte) error {
	p, err := w.open(call, len(b))
	if err == nil {
		p.data = append(p.data, b...)
	}
	return err
}

// open returns the buffer for a write of n bytes.
func (w Writer) open(call string, n int) (*buffer, error) {
	if p := w.x.out.recent[uint(w.rank)%recentRanks]; p != nil && p.rank == w.rank {
		return p, nil
	}
	if err := w.x.expect(call, writing); err != nil {
		return nil, err
	}
	if size := w.x.private.Size(); w.rank < 0 || w.rank >= size {
		return nil, w.refuse(call, n, fmt.Errorf("rank %d is outside the communicator's ranks 0 to %d", w.rank, size-1))
	}
	p := w.x.out.open(w.rank)
	if !w.x.checking {
		w.x.out.recent[w.rank%recentRanks] = p
	}
	return p, nil
}

// refuse returns the error of a write of n bytes, and keeps it for Send if the phase thereby lacks data.
func (w Writer) refuse(call string, n int, err error) error {
	if out := &w.x.out; n > 0 && w.x.state == writing && out.refused == nil {
		out.refused = fmt.Errorf("the phase was sent without the data of a refused %s: %w", call, err)
	}
	return failed(call, err)
}
