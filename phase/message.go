package phase

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"github.com/skein-hpc/skein/internal/inline"
	"github.com/skein-hpc/skein/internal/memory"
)

// Message is all that one rank wrote to this one in a phase, in the order written. A Message, and the slices that
// it returns, are valid until the loop reaches the next message.
//
// A read of more than is left fails with [io.ErrUnexpectedEOF] and takes nothing,
// except in [Message.Read].
type Message struct {
	x *Messenger
	buffer
	read int
}

// Sender is the rank that wrote the message.
func (m *Message) Sender() int { return m.rank }

// Size is the message's whole length in bytes.
func (m *Message) Size() int { return len(m.data) }

// Len is the number of bytes not yet read.
func (m *Message) Len() int { return len(m.data) - m.read }

// Read implements [io.Reader].
func (m *Message) Read(b []byte) (int, error) {
	if m.Len() == 0 && len(b) > 0 {
		return 0, io.EOF
	}
	n := copy(b, m.data[m.read:])
	m.read += n
	return n, nil
}

// Next returns the next n bytes, without copying them. Next(m.Len()) skips the rest.
func (m *Message) Next(n int) ([]byte, error) { return m.take("Next", n) }

// ReadRecord returns the bytes of the next [Writer.WriteRecord], without copying them.
func (m *Message) ReadRecord() ([]byte, error) {
	const call = "ReadRecord"
	if rest := m.data[m.read:]; len(rest) >= recordHeader {
		if n := binary.LittleEndian.Uint64(rest); n <= uint64(len(rest)-recordHeader) {
			m.read += recordHeader + int(n)
			return rest[recordHeader:][:n:n], nil
		}
	}
	header, err := m.take(call, recordHeader) // One of the two takes will fail.
	if err != nil {
		return nil, err
	}
	record, err := m.take(call, int(min(binary.LittleEndian.Uint64(header), math.MaxInt)))
	m.read -= recordHeader
	return record, err
}

// Read takes the next value that [Append] wrote. In checking mode it fails, and takes nothing, if that was of another type.
func Read[T any](m *Message) (value T, err error) {
	inline.Call(func() {
		// A value of a known type is loaded without a call. Outside a loop over the messages, m is empty.
		if at, end := m.read, m.read+memory.SizeOf[T](); end <= len(m.data) && memory.SizeOf[T]() > 0 && len(m.spans) == 0 && isKnown[T](m.x) {
			m.read, value = end, *memory.At[T](m.data, at)
		} else {
			value, err = readAny[T](m)
		}
	})
	return value, err
}

func readAny[T any](m *Message) (T, error) {
	var value [1]T
	err := readInto("Read", value[:], m)
	return value[0], err
}

// ReadInto fills dst with the next values that [Append] wrote.
func ReadInto[T any](dst []T, m *Message) error { return readInto("ReadInto", dst, m) }

func readInto[T any](call string, dst []T, m *Message) error {
	id, err := identify[T](m.x)
	if err == nil {
		err = m.checkType(id, len(memory.Bytes(dst)))
	}
	if err != nil {
		return failed(call, err)
	}
	b, err := m.take(call, len(dst)*memory.SizeOf[T]())
	copy(memory.Bytes(dst), b)
	return err
}

func (m *Message) take(call string, n int) ([]byte, error) {
	if err := m.x.expect(call, reading); err != nil {
		return nil, err
	}
	if n < 0 || n > m.Len() {
		return nil, failed(call, fmt.Errorf("%d bytes are wanted, and rank %d's message has %d left: %w", n, m.rank, m.Len(), io.ErrUnexpectedEOF))
	}
	m.read += n
	return m.data[m.read-n : m.read : m.read], nil
}
