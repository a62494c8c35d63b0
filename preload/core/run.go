//go:build cgo && linux

package main

import (
	"errors"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/comm"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/transport/mpi"
)

// run makes a compressed call on the operands.
func (o *operands) run(call *comm.Call, r comm.Request, shadow *mpi.Shadow) error {
	if (r.Call == config.Scatter || r.Call == config.Scatterv) && o.rank == o.root && !o.explicit {
		o.send.spans[o.rank].count, o.recv.spans[0].count = 0, 0 // it must not be written
	}
	s := stage{shadow: shadow}
	defer s.release()
	if err := errors.Join(s.open(&o.send, true), s.open(&o.recv, false)); err != nil {
		return err
	}
	if err := o.dispatch(call, r.Call); err != nil {
		return err
	}
	if r.Call == config.Bcast && o.rank == o.root && o.send.width != 0 && r.Bound.Kind() != codec.KindExact {
		return s.store(&o.send) // the root gets the same bits as the others
	}
	return s.store(&o.recv)
}

func (o *operands) dispatch(call *comm.Call, kind config.Call) error {
	src, dst, width := o.send.views, o.recv.views, o.datatype().width
	switch kind {
	case config.Allreduce:
		return call.Allreduce(dst[0], src[0], width)
	case config.Reduce:
		return call.Reduce(only(dst), src[0], o.root, width)
	case config.ReduceScatter:
		return call.ReduceScatter(dst[0], src[0], o.shares, width)
	case config.Bcast:
		if o.rank == o.root {
			return call.Bcast(src[0], o.root, width)
		}
		return call.Bcast(dst[0], o.root, width)
	case config.Allgather, config.Allgatherv:
		return call.Allgather(dst, src[0], width)
	case config.Alltoall, config.Alltoallv:
		return call.Alltoall(dst, src, width)
	case config.Gather, config.Gatherv:
		return call.Gather(dst, src[0], o.root, width)
	default:
		return call.Scatter(dst[0], src, o.root, width)
	}
}

func only(views [][]byte) []byte {
	if len(views) == 0 {
		return nil
	}
	return views[0]
}
