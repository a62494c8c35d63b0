// Package shm makes files that live in memory, and maps scattered pages of one
// side by side, so that they can be sent or received as a single buffer.
package shm

import "errors"

// ErrUnsupported is what Create returns on a system without such files.
var ErrUnsupported = errors.New("shared-memory files need Linux")

// Handle names a file to the other processes of its user on this machine.
type Handle struct {
	Process, Descriptor int
	Token               [16]byte
}

// Span is a range of a file, in bytes.
type Span struct {
	Offset, Len int
}
