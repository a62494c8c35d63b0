//go:build cgo && linux

package libmpi

// #include "calls.h"
import "C"

import (
	"sync/atomic"
	"unsafe"

	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
)

// spinsBeforeYield is some tens of microseconds of polling, after which a
// system call between polls no longer shows.
const spinsBeforeYield = 1000

// Port makes the calls that must be quick. Each is one cgo call and allocates
// nothing. Buffers may have any length, except in collectives.
type Port struct {
	*Library
	c                 C.skein_mpi
	anySource, anyTag C.int
}

// NewPort needs MPI to be initialized. The port's waits yield at once, until [Port.Spin].
func (l *Library) NewPort() *Port {
	f := &l.functions
	p := &Port{Library: l, anySource: C.int(l.Constant(abi.AnySource)), anyTag: C.int(l.Constant(abi.AnyTag))}
	p.c = C.skein_mpi{
		send: f[Send], isend: f[Isend], irecv: f[Irecv], test: f[Test], cancel: f[Cancel], test_cancelled: f[TestCancelled],
		iprobe: f[Iprobe], improbe: f[Improbe], imrecv: f[Imrecv],
		get_count: f[GetCount], get_elements: f[GetElementsX],
		type_contiguous: f[TypeContiguous], type_create_struct: f[TypeCreateStruct],
		type_commit: f[TypeCommit], type_free: f[TypeFree],
		byte: C.word(l.Handle(abi.Byte)), in_place: C.word(l.Constant(abi.InPlace)),
		status_source: C.int(l.Constant(abi.StatusSource)), status_tag: C.int(l.Constant(abi.StatusTag)),
		narrow_handles: flag(l.ABI == abi.MPICH), overruns: flag(l.Overruns()), needs_guards: flag(l.NeedsGuards()),
		any_source: p.anySource, loses_early_messages: flag(l.LosesEarlyMessages()),
	}
	C.skein_prepare(&p.c)
	return p
}

// Spin makes waits poll for a while before they yield. Call it before the port is shared.
func (p *Port) Spin() { p.c.spins = spinsBeforeYield }

// Result is the outcome of a point-to-point call.
type Result struct{ c C.skein_result }

// Code is MPI's error code.
func (r *Result) Code() int { return int(r.c.error) }

// Done reports whether a request completed, or a probe found a message.
func (r *Result) Done() bool { return r.c.done != 0 }

// Stopped reports whether a call that waits gave up because its [Stop] was set.
func (r *Result) Stopped() bool { return r.c.done == 0 && r.c.error == 0 }

// Handle is the request that was started, or the message that a probe matched.
func (r *Result) Handle() uintptr { return uintptr(r.c.handle) }

// Status describes the message that was received or probed.
func (r *Result) Status() transport.Status {
	return transport.Status{Source: int(r.c.source), Tag: int(r.c.tag), Bytes: int(r.c.bytes)}
}

// Stop ends the waits that are given it, while it is not zero. A receive is then cancelled unless it has been
// matched, but MPI keeps a send and its buffer. A nil Stop never ends a wait.
type Stop struct{ atomic.Int32 }

func (s *Stop) word() *C.int { return (*C.int)(unsafe.Pointer(s)) }

func flag(b bool) C.int {
	if b {
		return 1
	}
	return 0
}

func address(b []byte) *C.char { return (*C.char)(unsafe.Pointer(unsafe.SliceData(b))) }

func (p *Port) source(rank int) C.int {
	if rank == transport.AnySource {
		return p.anySource
	}
	return C.int(rank)
}

func (p *Port) tag(tag int) C.int {
	if tag == transport.AnyTag {
		return p.anyTag
	}
	return C.int(tag)
}

// Send is MPI_Send.
func (p *Port) Send(comm uintptr, buf []byte, to, tag int, stop *Stop) Result {
	return Result{C.skein_send(&p.c, address(buf), C.int64_t(len(buf)), C.int(to), C.int(tag), C.word(comm), stop.word())}
}

// Recv is MPI_Recv.
func (p *Port) Recv(comm uintptr, buf []byte, from, tag int, stop *Stop) Result {
	return Result{C.skein_recv(&p.c, address(buf), C.int64_t(len(buf)), p.source(from), p.tag(tag), C.word(comm), stop.word())}
}

// Sendrecv is MPI_Sendrecv.
func (p *Port) Sendrecv(comm uintptr, out []byte, to, sendTag int, in []byte, from, recvTag int, stop *Stop) Result {
	return Result{C.skein_sendrecv(&p.c, address(out), C.int64_t(len(out)), C.int(to), C.int(sendTag),
		address(in), C.int64_t(len(in)), p.source(from), p.tag(recvTag), C.word(comm), stop.word())}
}

// Start calls f, which is Isend, Issend or Irecv. The caller has pinned buf.
func (p *Port) Start(f Function, comm uintptr, buf []byte, peer, tag int) Result {
	return Result{C.skein_start(&p.c, p.functions[f], address(buf), C.int64_t(len(buf)), p.source(peer), p.tag(tag), C.word(comm))}
}

// StartGuarded is MPI_Irecv, made safe where [Library.NeedsGuards]. The caller has pinned buf.
func (p *Port) StartGuarded(comm uintptr, buf []byte, from, tag int) Result {
	return Result{C.skein_start_guarded(&p.c, address(buf), C.int64_t(len(buf)), p.source(from), p.tag(tag), C.word(comm))}
}

// Finish is MPI_Wait or MPI_Test. Only a receive has a status.
func (p *Port) Finish(request uintptr, receive, wait bool) Result {
	return Result{C.skein_finish(&p.c, C.word(request), flag(receive), flag(wait), nil)}
}

// Wait is MPI_Wait that can be stopped.
func (p *Port) Wait(request uintptr, receive bool, stop *Stop) Result {
	return Result{C.skein_finish(&p.c, C.word(request), flag(receive), 1, stop.word())}
}

// Probe is MPI_Probe, MPI_Iprobe, or with match MPI_Mprobe or MPI_Improbe.
func (p *Port) Probe(comm uintptr, from, tag int, match, wait bool, stop *Stop) Result {
	return Result{C.skein_probe(&p.c, p.source(from), p.tag(tag), C.word(comm), flag(match), flag(wait), stop.word())}
}

// RecvMatched is MPI_Mrecv.
func (p *Port) RecvMatched(matched *Result, buf []byte) Result {
	return Result{C.skein_receive_matched(&p.c, matched.c, address(buf), C.int64_t(len(buf)))}
}

// Barrier is MPI_Barrier.
func (p *Port) Barrier(comm uintptr) error { return p.call(Barrier, words{C.word(comm)}) }

// Fence is MPI_Win_fence.
func (p *Port) Fence(window uintptr) error { return p.call(WinFence, words{0, C.word(window)}) }

// Access calls f, which is Get or Put. The caller has pinned buf.
func (p *Port) Access(f Function, window uintptr, buf []byte, rank, offset int) error {
	start, n := C.word(uintptr(unsafe.Pointer(address(buf)))), C.word(len(buf))
	return p.call(f, words{start, n, p.c.byte, C.word(rank), C.word(offset), n, p.c.byte, C.word(window)})
}

type words = [C.SKEIN_MAX_ARGS]C.word

func (p *Port) call(f Function, args words) error {
	return p.Check(f, int(C.skein_call(p.functions[f], C.skein_args{at: args})))
}

// Ibarrier is MPI_Ibarrier.
func (p *Port) Ibarrier(comm uintptr) Result {
	return Result{C.skein_ibarrier(p.functions[Ibarrier], C.word(comm))}
}

// Bcast is MPI_Bcast of bytes.
func (p *Port) Bcast(comm uintptr, buf []byte, root int) error {
	return p.Check(Bcast, int(C.skein_bcast(p.functions[Bcast], address(buf), C.word(len(buf)), p.c.byte, C.word(root), C.word(comm))))
}

// Reduce is MPI_Reduce, in place if src is nil.
func (p *Port) Reduce(comm uintptr, dst, src []byte, count int, t, op abi.Handle, root int) error {
	return p.reduce(Reduce, dst, src, count, t, op, C.word(root), C.word(comm))
}

// Allreduce is MPI_Allreduce, in place if src is nil.
func (p *Port) Allreduce(comm uintptr, dst, src []byte, count int, t, op abi.Handle) error {
	return p.reduce(Allreduce, dst, src, count, t, op, C.word(comm), 0)
}

func (p *Port) reduce(f Function, dst, src []byte, count int, t, op abi.Handle, sixth, seventh C.word) error {
	return p.Check(f, int(C.skein_reduce(&p.c, p.functions[f], address(src), address(dst), C.word(count),
		C.word(p.handles[t]), C.word(p.handles[op]), sixth, seventh)))
}

// Exchange calls f, which is Allgather or Alltoall, with part bytes for each pair of ranks.
func (p *Port) Exchange(f Function, comm uintptr, dst, src []byte, part int) error {
	return p.Check(f, int(C.skein_exchange(&p.c, p.functions[f], address(src), address(dst), C.word(part), C.word(comm))))
}
