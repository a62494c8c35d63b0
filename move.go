package skein

import (
	"fmt"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/memory"
)

// Bcast copies root's buf into every other rank's. It is collective: all ranks
// pass the same length, root and bound. T is any type without pointers.
func Bcast[T any](c *Comm, buf []T, root int, opts ...CallOption) error {
	var k call
	initBcast(&k, c, bcastCall, buf, root, opts)
	return k.run(k.bcast)
}

// Ibcast starts a [Bcast], which proceeds while the caller works. It is collective.
func Ibcast[T any](c *Comm, buf []T, root int, opts ...CallOption) (Request, error) {
	var k call
	initBcast(&k, c, ibcastCall, buf, root, opts)
	return k.start()
}

func initBcast[T any](k *call, c *Comm, kind kind, buf []T, root int, opts []CallOption) {
	k.init(c, kind, elementOf[T](), len(buf), opts)
	k.setRoot(root)
	k.dst = memory.Bytes(buf)
}

// Gather joins all ranks' src, in rank order, in root's dst. The other ranks'
// dst is not used, and may be nil. It is collective: all ranks pass the same
// length of src, root and bound. Root's src may be its own part of dst.
func Gather[T any](c *Comm, dst, src []T, root int, opts ...CallOption) error {
	var k call
	k.init(c, gatherCall, elementOf[T](), len(src), opts)
	if k.setRoot(root) {
		k.need("dst", len(dst), k.comm.size*len(src))
	} else {
		dst = nil
	}
	k.setBuffers(memory.Bytes(dst), memory.Bytes(src), root*len(src))
	return k.run(func() error { return k.gather(config.Gather, len(k.src), nil) })
}

// Scatter cuts root's src into equal parts, and puts part r in rank r's dst. The other ranks' src is not used, and
// may be nil. It is collective: all ranks pass the same length of dst, root and bound. Root's dst may be its own
// part of src.
func Scatter[T any](c *Comm, dst, src []T, root int, opts ...CallOption) error {
	var k call
	k.init(c, scatterCall, elementOf[T](), len(dst), opts)
	if k.setRoot(root) {
		k.need("src", len(src), k.comm.size*len(dst))
	} else {
		src = nil
	}
	k.setBuffers(memory.Bytes(dst), memory.Bytes(src), root*len(dst))
	return k.run(func() error { return k.scatter(config.Scatter, len(k.dst), nil) })
}

// Allgather joins all ranks' src, in rank order, in every dst. It is collective:
// all ranks pass the same lengths and bound. src may be this rank's part of dst.
func Allgather[T any](c *Comm, dst, src []T, opts ...CallOption) error {
	var k call
	k.init(c, allgatherCall, elementOf[T](), len(src), opts)
	k.need("dst", len(dst), k.comm.size*len(src))
	k.setBuffers(memory.Bytes(dst), memory.Bytes(src), k.comm.rank*len(src))
	return k.run(k.allgather)
}

// Alltoall cuts src and dst into one equal part per rank, and sends part r of
// src to rank r, where it becomes this rank's part of dst. It is collective: all
// ranks pass the same length and bound. dst may be src.
func Alltoall[T any](c *Comm, dst, src []T, opts ...CallOption) error {
	var k call
	initAlltoall(&k, c, alltoallCall, dst, src, opts)
	return k.run(k.alltoall)
}

// Ialltoall starts an [Alltoall], which proceeds while the caller works. It is collective.
func Ialltoall[T any](c *Comm, dst, src []T, opts ...CallOption) (Request, error) {
	var k call
	initAlltoall(&k, c, ialltoallCall, dst, src, opts)
	return k.start()
}

func initAlltoall[T any](k *call, c *Comm, kind kind, dst, src []T, opts []CallOption) {
	initMatched(k, c, kind, dst, src, opts)
	if len(src)%k.comm.size != 0 {
		k.fail(fmt.Errorf("src holds %d values, which is not a multiple of the %d ranks", len(src), k.comm.size))
	}
}

func (k *call) bcast() error {
	c := k.comm
	return k.route(config.Bcast, len(k.dst), func() error {
		if c.nativeFor(len(k.dst)) {
			return c.native.Bcast(k.dst, k.root)
		}
		return c.plain.Bcast(k.dst, k.root)
	}, k.matched)
}

func (k *call) gather(which config.Call, bytes int, counts []int) error {
	var parts [][]byte
	if k.comm.rank == k.root {
		parts = k.cut(0, k.dst, counts)
	}
	return k.route(which, bytes,
		func() error { return k.comm.plain.Gather(parts, k.src, k.root) },
		func() (in, out [][]byte) { return k.onePart(1, k.src), parts })
}

func (k *call) scatter(which config.Call, bytes int, counts []int) error {
	var parts [][]byte
	if k.comm.rank == k.root {
		parts = k.cut(0, k.src, counts)
	}
	return k.route(which, bytes,
		func() error { return k.comm.plain.Scatter(k.dst, parts, k.root) },
		func() (in, out [][]byte) { return parts, k.onePart(0, k.dst) })
}

func (k *call) allgather() error {
	return k.route(config.Allgather, len(k.dst),
		func() error { return k.comm.allgatherPlain(k.dst, k.src) },
		func() (in, out [][]byte) { return k.onePart(1, k.src), k.cut(0, k.dst, nil) })
}

func (c *Comm) allgatherPlain(dst, src []byte) error {
	if c.nativeFor(len(dst)) {
		return c.native.Allgather(dst, c.unaliased(src, dst))
	}
	if c.direct != nil {
		return c.direct.Allgather(dst, src, c.rank*len(src))
	}
	return c.plain.Allgather(dst, src, func(rank int) int { return rank * len(src) })
}

func (k *call) alltoall() error {
	return k.route(config.Alltoall, len(k.src),
		func() error { return k.alltoallPlain(k.dst, k.src) },
		func() (in, out [][]byte) { return k.cut(1, k.src, nil), k.cut(0, k.dst, nil) })
}

func (k *call) alltoallPlain(dst, src []byte) error {
	c := k.comm
	if c.nativeFor(len(src)) {
		return c.native.Alltoall(dst, c.unaliased(src, dst))
	}
	if c.direct != nil {
		return c.direct.Alltoall(dst, c.unaliased(src, dst))
	}
	return c.plain.Alltoall(k.cut(0, dst, nil), k.cut(1, src, nil))
}

// unaliased returns src, or a copy of it if it overlaps dst. MPI requires that all ranks work in place or none,
// while Skein lets each rank choose.
func (c *Comm) unaliased(src, dst []byte) []byte {
	if !memory.Overlap(src, dst) {
		return src
	}
	c.staged = append(c.staged[:0], src...)
	return c.staged
}
