//go:build cgo && linux

package datatype

import (
	"fmt"

	"github.com/skein-hpc/skein/internal/cuda"
)

// Scattered is data that does not lie in host memory as it would in a message.
// Offsets count the bytes of the message, and pieces may come in any order.
type Scattered interface {
	ReadAt(dst []byte, offset int) error
	WriteAt(src []byte, offset int) error
}

// spread is host memory with gaps.
type spread struct {
	layout  *layout
	address uintptr
}

func (s *spread) ReadAt(dst []byte, offset int) error { return s.copy(pack, dst, offset) }

func (s *spread) WriteAt(src []byte, offset int) error { return s.copy(unpack, src, offset) }

func (s *spread) copy(d direction, piece []byte, offset int) error {
	if err := checkPiece(piece, offset, s.layout.size); err != nil || len(piece) == 0 {
		return err
	}
	d.copyLayout(piece, offset, s.layout, int(s.address))
	return nil
}

// deviceRun is device memory without gaps.
type deviceRun struct {
	address uintptr
	length  int
}

func (r *deviceRun) ReadAt(dst []byte, offset int) error {
	if err := checkPiece(dst, offset, r.length); err != nil || len(dst) == 0 {
		return err
	}
	return cuda.ToHost(dst, r.address+uintptr(offset))
}

func (r *deviceRun) WriteAt(src []byte, offset int) error {
	if err := checkPiece(src, offset, r.length); err != nil || len(src) == 0 {
		return err
	}
	return cuda.ToDevice(r.address+uintptr(offset), src)
}

// checkPiece does the bounds check that Go cannot do on the program's memory.
func checkPiece(piece []byte, offset, length int) error {
	if offset < 0 || offset > length-len(piece) {
		return fmt.Errorf("a piece of %d bytes at %d is outside the buffer's %d bytes", len(piece), offset, length)
	}
	return nil
}
