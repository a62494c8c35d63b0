package skein

import (
	"fmt"
	"sync"

	"github.com/skein-hpc/skein/internal/encoded"
	"github.com/skein-hpc/skein/internal/memory"
)

// sendBuffers holds a *[]byte for each SendEncoded that has been under way at once.
var sendBuffers = sync.Pool{New: func() any { return new([]byte) }}

func decode[T any](message []byte, from int) (T, error) {
	x, err := encoded.Decode[T](message)
	if err != nil {
		err = fmt.Errorf("what rank %d sent is no encoded %s: %w", from, elementOf[T]().name, err)
	}
	return x, err
}

// SendEncoded is [Send] for one value of any type that [encoding/gob] encodes: a string, a
// slice of any length, a map, or a struct with pointers. Its rules apply: unexported fields
// are not sent, a pointer to a zero number may arrive as nil, a field's negative zero as zero, and
// the types in interfaces must be registered. The call allocates.
func SendEncoded[T any](c *Comm, x T, to, tag int) error {
	const call = "SendEncoded"
	e := elementOf[byte]()
	if err := c.checkSend(e, to, tag, nil); err != nil || to == NoRank {
		return failed(call, err)
	}
	buf, _ := sendBuffers.Get().(*[]byte)
	var err error
	if *buf, err = encoded.Encode(*buf, x); err == nil {
		err = c.send(*buf, to, tag, e, nil)
	}
	if err == nil { // A send that was interrupted may still read its buffer.
		sendBuffers.Put(buf)
	}
	return failed(call, err)
}

// RecvEncoded waits for a value from [SendEncoded]. The Status counts the bytes of its encoding.
func RecvEncoded[T any](c *Comm, from, tag int, opts ...CallOption) (x T, _ Status, _ error) {
	const call = "RecvEncoded"
	message, s, _, err := recvAppend[byte](c, call, nil, from, tag, true, opts)
	if err != nil || from == NoRank {
		return x, s, err
	}
	x, err = decode[T](message, s.Source)
	return x, s, failed(call, err)
}

// BcastEncoded is [BcastValue] for the types of [SendEncoded]. Every rank gets a decoded
// copy, root too, so all get the same. It is collective.
func BcastEncoded[T any](c *Comm, x T, root int) (got T, _ error) {
	k := encodedCall[T](c, bcastEncodedCall)
	var message []byte
	if k.setRoot(root) {
		message = encodeFor(&k, x)
	}
	err := k.run(func() (err error) {
		length := []int{len(message)}
		if err := c.plain.Bcast(memory.Bytes(length), root); err != nil {
			return err
		}
		if c.rank != root {
			message = make([]byte, length[0])
		}
		if err = c.plain.Bcast(message, root); err == nil {
			got, err = decode[T](message, root)
		}
		return err
	})
	return got, err
}

// GatherEncoded is [GatherValue] for the types of [SendEncoded]. It is collective.
func GatherEncoded[T any](c *Comm, x T, root int) ([]T, error) {
	k := encodedCall[T](c, gatherEncodedCall)
	isRoot := k.setRoot(root)
	own := encodeFor(&k, x)
	var all []T
	err := k.run(func() (err error) {
		var lengths []int
		var parts [][]byte
		if isRoot {
			lengths = c.scratchLengths()
			parts = k.cut(0, memory.Bytes(lengths), nil)
		}
		if err := c.plain.Gather(parts, memory.Bytes([]int{len(own)}), root); err != nil {
			return err
		}
		for rank, n := range lengths {
			parts[rank] = make([]byte, n)
		}
		err = c.plain.Gather(parts, own, root)
		for rank := 0; rank < len(parts) && err == nil; rank++ {
			x, err = decode[T](parts[rank], rank)
			all = append(all, x)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

// encodedCall describes a collective whose ranks must agree on T, which here may hold pointers.
func encodedCall[T any](c *Comm, kind kind) call {
	k := c.newCall(kind)
	k.element = &element{id: elementOf[T]().id}
	return k
}

func encodeFor[T any](k *call, x T) []byte {
	message, err := encoded.Encode(nil, x)
	k.fail(err)
	return message
}
