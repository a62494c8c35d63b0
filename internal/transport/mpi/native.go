//go:build cgo && linux

package mpi

import (
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/memory/libc"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

// The handles of the types and operators that [libmpi.Reduces] allows.
var (
	types = [...]abi.Handle{
		transport.Int32: abi.Int32, transport.Int64: abi.Int64,
		transport.Uint32: abi.Uint32, transport.Uint64: abi.Uint64,
		transport.Float32: abi.Float, transport.Float64: abi.Double,
		transport.Complex64: abi.FloatComplex, transport.Complex128: abi.DoubleComplex,
	}
	operators = [...]abi.Handle{
		transport.Sum: abi.Sum, transport.Prod: abi.Prod, transport.Min: abi.Min, transport.Max: abi.Max,
		transport.BitAnd: abi.BitAnd, transport.BitOr: abi.BitOr, transport.BitXor: abi.BitXor,
	}
)

func (c *comm) PreferNative() bool { return !c.crowded() }

func (c *comm) Reduces(t transport.Type, op transport.Op) bool { return libmpi.Reduces(t, op) }

func (c *comm) Barrier() error {
	c.yielder.before(0)
	return c.Port.Barrier(c.handle)
}

func (c *comm) Bcast(buf []byte, root int) error {
	c.yielder.before(len(buf))
	return c.Port.Bcast(c.handle, buf, root)
}

// Empty slices may share an address or have none, which MPI would refuse, so the
// methods below do not pass them on.

func (c *comm) Allreduce(dst, src []byte, t transport.Type, op transport.Op) error {
	count := len(src) / t.Size()
	if count == 0 {
		return nil
	}
	if memory.Same(dst, src) {
		src = nil
	}
	c.yielder.before(len(dst))
	return c.Port.Allreduce(c.handle, dst, src, count, types[t], operators[op])
}

func (c *comm) Reduce(dst, src []byte, t transport.Type, op transport.Op, root int) error {
	count := len(src) / t.Size()
	switch {
	case count == 0:
		return nil
	case c.rank != root:
		dst = nil
	case !memory.Same(dst, src):
	case c.ReducesInPlace(root):
		src = nil
	default:
		input, err := allocate(len(src)) // MPI cannot reduce in place here, and must not see Go's heap.
		if err != nil {
			return err
		}
		defer libc.Free(input)
		src = input[:copy(input, src)]
	}
	c.yielder.before(count * t.Size())
	return c.Port.Reduce(c.handle, dst, src, count, types[t], operators[op], root)
}

func (c *comm) Allgather(dst, src []byte) error { return c.exchange(libmpi.Allgather, dst, src) }
func (c *comm) Alltoall(dst, src []byte) error  { return c.exchange(libmpi.Alltoall, dst, src) }

func (c *comm) exchange(f libmpi.Function, dst, src []byte) error {
	if len(src) == 0 {
		return nil
	}
	c.yielder.before(len(dst))
	return c.Exchange(f, c.handle, dst, src, len(dst)/c.Size())
}
