//go:build cgo && linux

package libmpi

import (
	"os"
	"slices"
	"strings"
	"time"

	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
)

// AbortDelay lets a launcher forward what a rank printed before it aborts. The
// Hydra of MPICH 4.0 drops output that is still in a pipe.
const AbortDelay = 100 * time.Millisecond

// WindowAlignment divides the address at which a window must start. MPICH 4.0 over
// UCX rounds any other down, and then reads and writes at the wrong offsets.
const WindowAlignment = 4096

// Overruns reports whether a contiguous receive that is too short may be written
// past its end. Open MPI 4.1 does that with any message that is not sent eagerly.
func (l *Library) Overruns() bool { return l.ABI == abi.OpenMPI }

// NeedsGuards reports whether a contiguous receive that is too short may be overrun, or may succeed. Intel MPI 2021.17
// cuts a long message down without an error, if the message came before the receive.
func (l *Library) NeedsGuards() bool { return l.Overruns() || l.isIntel() }

func (l *Library) isIntel() bool { return strings.HasPrefix(l.Version, "Intel(R) MPI") }

func (l *Library) isMPICH(versionStart string) bool {
	return strings.HasPrefix(l.Version, "MPICH Version: "+versionStart)
}

// LosesEarlyMessages reports whether a receive from any source may never end if its message, from another host, came
// first. That holds for MPICH 5.0 and MVAPICH 4.1 over UCX. It is assumed of their relatives, but for MPICH 4.0 and Intel MPI.
func (l *Library) LosesEarlyMessages() bool {
	return l.ABI != abi.OpenMPI && !l.isIntel() && !l.isMPICH("4.0")
}

// UnlocksForAttributes reports whether MPI may release its lock round an attribute's delete callback, even inside its
// transport, where a pending operation drops the last reference to a freed datatype. Another thread
// can then enter the transport too, and UCX aborts. MPICH 4.0 does so, and its relatives are assumed to.
func (l *Library) UnlocksForAttributes() bool { return l.ABI != abi.OpenMPI }

// MixesUpSwaps reports whether an in-place MPI_Ialltoallv or MPI_Ialltoallw may go wrong if
// some of its parts are empty. Open MPI 4.1's can hang, or overwrite a part before it is sent.
func (l *Library) MixesUpSwaps() bool { return l.ABI == abi.OpenMPI }

// WritesInRequests reports whether the Fortran bindings take the request of a call with arrays
// of types for one of the library's own collectives, and store those arrays in it. Open MPI's
// do from version 5, which would damage a request of any other kind.
func (l *Library) WritesInRequests() bool {
	return l.ABI == abi.OpenMPI && !strings.HasPrefix(l.Version, "Open MPI v4.")
}

// SumsThroughARoot reports whether a non-blocking Allreduce is a Reduce followed by a Bcast, which
// use a link in one direction at a time. Open MPI 4.1's is, unless it is long and among many.
func (l *Library) SumsThroughARoot(ranks, bytes int, inPlace bool) bool {
	return l.ABI == abi.OpenMPI && (ranks < 4 || bytes < 64<<10 || inPlace)
}

// Allgathers gives the library's default algorithm for a result of some bytes, as Open MPI 4.1 and MPICH 4.0 choose it
// for calls of several KiB or more. varying is for Allgatherv.
func (l *Library) Allgathers(ranks, bytes int, varying bool) transport.AllgatherAlgorithm {
	powerOfTwo, part := ranks&(ranks-1) == 0, bytes/ranks
	doubles := bytes < 80<<10 || powerOfTwo && bytes < 512<<10
	if l.ABI == abi.OpenMPI && varying {
		doubles = ranks < 32 && part < 256<<10 && (ranks >= 8 || part >= 16<<10) || 8 <= ranks && ranks < 16 || ranks >= 32 && part < 256<<10/ranks
		powerOfTwo = false // It has only Bruck's.
	} else if l.ABI == abi.OpenMPI {
		doubles = ranks < 32 || part < 1<<10
	}
	switch {
	case !doubles:
		return transport.Ring
	case powerOfTwo:
		return transport.RecursiveDoubling
	}
	return transport.Bruck
}

// TranslatesByScanning reports whether MPI_Group_translate_ranks scans the second group from its start
// for each rank, and so takes quadratic time for a whole group. Open MPI 4.1's and 5.0's do.
func (l *Library) TranslatesByScanning() bool { return l.ABI == abi.OpenMPI }

func derivesFromMPICH(version string) bool {
	return slices.ContainsFunc(abi.MPICHVendors, func(name string) bool { return strings.Contains(version, name) })
}

// ErrorsReturn is MPI_ERRORS_RETURN, and needs MPI to be initialized. Intel MPI 2021.17 has a
// draft of the standard ABI, in which that has the value that became MPI_ERRORS_ABORT's, under
// the same version number. The handler that files have by default tells the two apart.
func (l *Library) ErrorsReturn() uintptr {
	const draft, fileNull = 0x142, 0x118
	final := l.Handle(abi.ErrorsReturn)
	if l.ABI != abi.Standard || !l.isIntel() {
		return final
	}
	if ofFiles, _ := l.New(FileGetErrhandler, fileNull); ofFiles == final {
		return final
	}
	return draft
}

// ThreadsRemedy says how to get MPI_THREAD_MULTIPLE from a library that refused it.
// MVAPICH 2 and 3 refuse it while they pin ranks to cores, as they do by default.
func (l *Library) ThreadsRemedy() string {
	switch {
	case strings.HasPrefix(l.Version, "MVAPICH2"):
		return "set MV2_ENABLE_AFFINITY=0"
	case strings.HasPrefix(l.Version, "MVAPICH"):
		return "set MVP_ENABLE_AFFINITY=0"
	}
	return "use a build of it that supports threads"
}

// Spins reports whether blocking calls keep the processor even where ranks
// outnumber cores, so that each costs several time slices there. Those of MPICH
// 4.0 do; Open MPI's launcher tells its ranks to yield.
func (l *Library) Spins() bool { return l.ABI != abi.OpenMPI }

// FinalizeDelay is how long ranks on several hosts pause between a last barrier and MPI_Finalize. MPICH 4.0 over UCX's
// TCP hangs if one rank closes its connections while another is still in that barrier, as one that has lost its core can be.
// MPICH 5.0 and MVAPICH 4.1 do not.
func (l *Library) FinalizeDelay() time.Duration {
	if l.isMPICH("3.") || l.isMPICH("4.") {
		return 50 * time.Millisecond
	}
	return 0
}

// AfterFinalize completes MPI_Finalize. MPICH 5 takes leave of its launcher in an exit
// handler, which Go never runs, and the launcher would then kill the other ranks.
func (l *Library) AfterFinalize() {
	if l.ABI != abi.OpenMPI {
		l.object.runExitHandlers()
	}
}

// RefusesThreadedWindows reports whether the job was launched with Open MPI 4's pt2pt
// as its only one-sided component, which refuses MPI_THREAD_MULTIPLE with a banner.
func (l *Library) RefusesThreadedWindows() bool {
	return l.ABI == abi.OpenMPI && os.Getenv("OMPI_MCA_osc") == "pt2pt"
}

// ReducesInPlace reports whether MPI_Reduce takes MPI_IN_PLACE at root. MPICH 4.0.2
// crashes on more than 2 KiB at any root but 0.
func (l *Library) ReducesInPlace(root int) bool { return l.ABI == abi.OpenMPI || root == 0 }

// Reduces reports whether every MPI computes op on t as Go does. Left out are:
//   - sums and products of 8 and 16 bits, which Open MPI 4.1's vector code saturates;
//   - the minimum and maximum of unsigned types, which MPICH 4.0 compares as signed,
//     and of floats, where the standard leaves NaN and the zeros open;
//   - complex products, since C recovers infinities where Go does not;
//   - the logical operators, which leave a lone rank's values as they are.
func Reduces(t transport.Type, op transport.Op) bool {
	signed := t == transport.Int32 || t == transport.Int64
	integer := signed || t == transport.Uint32 || t == transport.Uint64
	float := t == transport.Float32 || t == transport.Float64
	switch op {
	case transport.Sum:
		return integer || float || t == transport.Complex64 || t == transport.Complex128
	case transport.Prod:
		return integer || float
	case transport.Min, transport.Max:
		return signed
	case transport.BitAnd, transport.BitOr, transport.BitXor:
		return integer
	default:
		return false
	}
}
