package check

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
	text   string
	hashes []uint64 // of the original error, and of every error that it wraps
}

func (e *remoteError) Error() string { return e.text }

func (e *remoteError) Is(target error) bool { return slices.Contains(e.hashes, hashOf(target)) }

func hashOf(err error) uint64 {
	h := fnv.New64a()
	fmt.Fprintf(h, "%T %v", err, err)
	return h.Sum64()
}

// impliedErrors are the sentinels that the standard library's errors match through an Is method, without wrapping
// them.
var impliedErrors = []error{
	fs.ErrExist, fs.ErrNotExist, fs.ErrPermission, errors.ErrUnsupported,
	os.ErrDeadlineExceeded, context.Canceled, context.DeadlineExceeded,
}

// packError encodes an error for another process: the number of hashes, the hashes, and the text.
func packError(err error) []byte {
	hashes := appendHashes(nil, err)
	for _, implied := range impliedErrors {
		if errors.Is(err, implied) {
			hashes = append(hashes, hashOf(implied))
		}
	}
	packed := binary.LittleEndian.AppendUint64(nil, uint64(len(hashes)))
	for _, hash := range hashes {
		packed = binary.LittleEndian.AppendUint64(packed, hash)
	}
	return append(packed, err.Error()...)
}

func appendHashes(hashes []uint64, err error) []uint64 {
	switch e := err.(type) { //nolint:errorlint // This is the walk that errors.Is makes.
	case nil:
		return hashes
	case *remoteError:
		hashes = append(hashes, e.hashes...)
	case interface{ Unwrap() error }:
		hashes = appendHashes(hashes, e.Unwrap())
	case interface{ Unwrap() []error }:
		for _, each := range e.Unwrap() {
			hashes = appendHashes(hashes, each)
		}
	}
	return append(hashes, hashOf(err))
}

func unpackError(packed []byte) error {
	e := &remoteError{hashes: make([]uint64, binary.LittleEndian.Uint64(packed))}
	for i := range e.hashes {
		e.hashes[i] = binary.LittleEndian.Uint64(packed[8+8*i:])
	}
	e.text = string(packed[8+8*len(e.hashes):])
	return e
}
