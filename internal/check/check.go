// Package check is the Go library's checking mode, which finds mistakes that no rank can see alone.
//
// For collectives, a [Comparer] compares the ranks' [Args] before the call runs. For point-to-point
// messages, a [Comm] follows each send with a short type message, which the receive compares with
// its own type. A [Rank] finds the requests that were never waited for and, with the other ranks'
// counts, the messages that were never received.
//
// Outside checking mode the *Rank and the *Comm are nil, and their methods then do nothing.
package check

import (
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/skein-hpc/skein/internal/memory"
)

// TypeID tells Go types apart between processes. It holds the first 16 bytes of the type's name,
// its size, and a checksum of the whole name.
type TypeID [3]uint64

var bytesID = NewTypeID("uint8", 1)

// NewTypeID identifies the type with that name and size in bytes.
func NewTypeID(name string, size int) (id TypeID) {
	copy(memory.Bytes(id[:2]), name)
	id[2] = uint64(size)<<32 | uint64(crc32.ChecksumIEEE([]byte(name)))
	return id
}

func (id TypeID) String() string {
	return fmt.Sprintf("%s (%d bytes)", strings.TrimRight(string(memory.Bytes(id[:2])), "\x00"), id[2]>>32)
}
