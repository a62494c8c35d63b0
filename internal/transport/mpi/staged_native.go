//go:build cgo && linux

package mpi

import "github.com/skein-hpc/skein/internal/transport"

func (s *staged) Bcast(buf []byte, root int) error {
	if s.Rank() == root {
		return throughBounces(nil, buf, func(_, src []byte) (int, error) { return 0, s.direct.Bcast(src, root) })
	}
	return throughBounces(buf, nil, func(dst, _ []byte) (int, error) { return len(dst), s.direct.Bcast(dst, root) })
}

func (s *staged) Allreduce(dst, src []byte, t transport.Type, op transport.Op) error {
	return throughBounces(dst, src, func(dst, src []byte) (int, error) {
		return len(src), s.direct.Allreduce(dst, src, t, op)
	})
}

func (s *staged) Reduce(dst, src []byte, t transport.Type, op transport.Op, root int) error {
	if s.Rank() != root {
		dst = nil
	}
	return throughBounces(dst, src, func(dst, src []byte) (int, error) {
		return min(len(dst), len(src)), s.direct.Reduce(dst, src, t, op, root)
	})
}

func (s *staged) Allgather(dst, src []byte) error {
	return throughBounces(dst, src, func(dst, src []byte) (int, error) { return len(dst), s.direct.Allgather(dst, src) })
}

func (s *staged) Alltoall(dst, src []byte) error {
	return throughBounces(dst, src, func(dst, src []byte) (int, error) { return len(dst), s.direct.Alltoall(dst, src) })
}
