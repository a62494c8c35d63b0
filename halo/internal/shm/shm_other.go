//go:build !linux

package shm

// MachineBytes is 4 TiB, a limit that no machine without Linux reaches.
func MachineBytes() int { return 1 << 42 }

// File cannot be made on this system.
type File struct{}

// Create returns ErrUnsupported.
func Create(int) (*File, error) { return nil, ErrUnsupported }

// Open returns ErrUnsupported.
func Open(Handle) (*File, error) { return nil, ErrUnsupported }

// Handle names no file.
func (*File) Handle() Handle { return Handle{} }

// Close does nothing.
func (*File) Close() error { return nil }

// View cannot be made on this system.
type View struct{}

// Map returns ErrUnsupported.
func (*File) Map(...Span) (*View, error) { return nil, ErrUnsupported }

// Bytes is empty.
func (*View) Bytes() []byte { return nil }

// Abandon does nothing.
func (*View) Abandon() error { return nil }

// Close does nothing.
func (*View) Close() error { return nil }
