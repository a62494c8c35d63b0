package skein

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"slices"
)

// remoteError stands for an error of another process. Addresses mean nothing
// there, so a sentinel is known by its type and its text.
type remoteError struct {
	text  string
	marks []uint64 // of all that the original wraps
}

func (e *remoteError) Error() string { return e.text }

func (e *remoteError) Is(target error) bool { return slices.Contains(e.marks, markOf(target)) }

func markOf(err error) uint64 {
	h := fnv.New64a()
	fmt.Fprintf(h, "%T %v", err, err)
	return h.Sum64()
}

// impliedErrors are those that the standard library's errors answer to without wrapping them.
var impliedErrors = []error{
	fs.ErrExist, fs.ErrNotExist, fs.ErrPermission, errors.ErrUnsupported,
	os.ErrDeadlineExceeded, context.Canceled, context.DeadlineExceeded,
}

// packError gives the number of marks, the marks, and the text.
func packError(err error) []byte {
	marks := appendMarks(nil, err)
	for _, implied := range impliedErrors {
		if errors.Is(err, implied) {
			marks = append(marks, markOf(implied))
		}
	}
	packed := binary.LittleEndian.AppendUint64(nil, uint64(len(marks)))
	for _, mark := range marks {
		packed = binary.LittleEndian.AppendUint64(packed, mark)
	}
	return append(packed, err.Error()...)
}

func appendMarks(marks []uint64, err error) []uint64 {
	switch e := err.(type) { //nolint:errorlint // This is the walk that errors.Is makes.
	case nil:
		return marks
	case *remoteError:
		marks = append(marks, e.marks...)
	case interface{ Unwrap() error }:
		marks = appendMarks(marks, e.Unwrap())
	case interface{ Unwrap() []error }:
		for _, each := range e.Unwrap() {
			marks = appendMarks(marks, each)
		}
	}
	return append(marks, markOf(err))
}

func unpackError(packed []byte) error {
	e := &remoteError{marks: make([]uint64, binary.LittleEndian.Uint64(packed))}
	for i := range e.marks {
		e.marks[i] = binary.LittleEndian.Uint64(packed[8+8*i:])
	}
	e.text = string(packed[8+8*len(e.marks):])
	return e
}
