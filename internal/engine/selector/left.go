package selector

import (
	"math"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/report"
)

// SetSocketsCompress says whether the socket layer compresses MPI's connections between hosts.
// All ranks set the same, before any call is routed and before they ask [Selector.LeftToMPI].
func (s *Selector) SetSocketsCompress(on bool) {
	s.socketsCompress = on
	s.SetGuess(s.guess, s.ranksOnHost)
}

// Transports cut a message of cutPart bytes or more into fragments, at places that depend on its datatype. History
// beneath MPI then cannot tell that a transpose sends back what the one before brought, as the engine's can.
const cutPart = 64 << 10

// The engine copies more than MPI does, and overlaps less. Better predictions repay that only where a byte takes
// slowLink seconds on a rank's share of the link, which is 500 Mbit/s.
const slowLink = 16e-9

func transposes(call config.Call) bool {
	return call == config.Alltoall || call == config.Alltoallv || call == config.Alltoallw
}

// LeftToMPI reports whether the drop-in leaves every such collective to MPI, whatever its size, and
// why. blocking is false for the non-blocking and persistent forms. ranks is the size of the world.
func (s *Selector) LeftToMPI(call config.Call, blocking bool, ranks int) (report.Reason, bool) {
	q := Request{Call: call, Bytes: math.MaxInt, Bound: s.settings.BoundFor(call)}
	switch {
	case s.settings.KeepsMPIOrder(call):
		return report.SumOrder, true
	case call == config.Send || call.IsSum() || q.lossy():
		return 0, false
	}
	return report.Sockets, !blocking || s.leftToSockets(&q, ranks)
}

// leftToSockets reports whether the socket layer does as well on a call as a plan would. That holds
// for an exact call in which each part goes straight to one rank: a plan would encode the same bytes.
// The long parts of a transpose on a slow link are the exception. Where sizes are by pair, the threshold tells those apart.
func (s *Selector) leftToSockets(q *Request, ranks int) bool {
	if !s.socketsCompress || s.settings.Mode != config.Auto || q.lossy() || q.Call.IsSum() {
		return false
	}
	call := q.Call.Blocking()
	if transposes(call) && s.guess.Link*s.sendersAtOnce(s.ranksOnHost) >= slowLink {
		return !call.SizedByPair() && 1<<(q.class().size-1) < cutPart*ranks
	}
	manyReaders := call == config.Bcast || call == config.Allgather || call == config.Allgatherv
	return !manyReaders || ranks <= 2
}
