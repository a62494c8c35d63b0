//go:build cgo && linux

package mpi

import (
	"errors"
	"unsafe"

	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

// Aliasing says where MPI refuses a call that sends from its receive buffer. The
// standard forbids it everywhere, but programs rely on what their MPI lets pass.
type Aliasing struct {
	InSums, InMoves bool
}

// Aliasing finds that out by trying, since it depends on how the library was built and set up. It tries MPI_Reduce and
// not MPI_Allreduce, whose refusal Open MPI sends to the handler of MPI_COMM_WORLD. The type is empty, since an MPICH
// that lets the call pass would abort at the overlapping copy.
func (d *DropIn) Aliasing() (Aliasing, error) {
	l := d.world.Library
	self, err := clone(l, l.Handle(abi.CommSelf))
	if err != nil {
		return Aliasing{}, err
	}
	op, err := l.NewIdleOp()
	if err != nil {
		return Aliasing{}, err
	}
	empty, err := l.New(libmpi.TypeContiguous, 0, l.Handle(abi.Byte))
	if err != nil {
		return Aliasing{}, err
	}
	if err := l.Call(libmpi.TypeCommit, uintptr(unsafe.Pointer(&empty))); err != nil {
		return Aliasing{}, err
	}
	buf := new(int64)
	return Aliasing{
		InSums:  l.Call(libmpi.Reduce, uintptr(unsafe.Pointer(buf)), uintptr(unsafe.Pointer(buf)), 1, empty, op, 0, self) != nil,
		InMoves: l.Call(libmpi.Allgather, uintptr(unsafe.Pointer(buf)), 1, empty, uintptr(unsafe.Pointer(buf)), 1, empty, self) != nil,
	}, errors.Join(l.Free(libmpi.TypeFree, empty), l.Free(libmpi.OpFree, op), l.Free(libmpi.CommFree, self))
}
