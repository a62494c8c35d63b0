package skein

import (
	"bytes"
	"encoding/gob"
	"fmt"

	"github.com/skein-hpc/skein/internal/memory"
)

// boxed wraps a value, since gob cannot encode a nil pointer, or keep an interface's type, at the top level.
type boxed[T any] struct{ Value T }

func encode[T any](x T) ([]byte, error) {
	var b bytes.Buffer
	if err := gob.NewEncoder(&b).Encode(&boxed[T]{x}); err != nil {
		return nil, err
	}
	return b.Bytes(), nil
}

func decode[T any](encoded []byte, from int) (T, error) {
	var box boxed[T]
	if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(&box); err != nil {
		var zero T
		return zero, fmt.Errorf("what rank %d sent is no encoded %s: %w", from, elementOf[T]().name, err)
	}
	return box.Value, nil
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
	encoded, err := encode(x)
	if err == nil {
		err = c.send(encoded, to, tag, e, nil)
	}
	return failed(call, err)
}

// RecvEncoded waits for a value from [SendEncoded]. The Status counts the bytes of its encoding.
func RecvEncoded[T any](c *Comm, from, tag int, opts ...CallOption) (x T, _ Status, _ error) {
	const call = "RecvEncoded"
	encoded, s, _, err := recvAppend[byte](c, call, nil, from, tag, true, opts)
	if err != nil || from == NoRank {
		return x, s, err
	}
	x, err = decode[T](encoded, s.Source)
	return x, s, failed(call, err)
}

// BcastEncoded is [BcastValue] for the types of [SendEncoded]. Every rank gets a decoded
// copy, root too, so all get the same. It is collective.
func BcastEncoded[T any](c *Comm, x T, root int) (got T, _ error) {
	k := encodedCall[T](c, bcastEncodedCall)
	var encoded []byte
	if k.setRoot(root) {
		encoded = encodeFor(&k, x)
	}
	err := k.run(func() (err error) {
		length := []int{len(encoded)}
		if err := c.plain.Bcast(memory.Bytes(length), root); err != nil {
			return err
		}
		if c.rank != root {
			encoded = make([]byte, length[0])
		}
		if err = c.plain.Bcast(encoded, root); err == nil {
			got, err = decode[T](encoded, root)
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
	encoded, err := encode(x)
	k.fail(err)
	return encoded
}
