// Package selector is the one place that decides whether a call goes through MPI or
// through Skein, and how hard it is compressed. It predicts times from a model, and
// corrects them with the program's own calls.
//
// A route is the same on all ranks, so it follows only from what they all know: the
// request, the [Machine], and timings that they have agreed on. A level is the
// sender's own choice, since every frame says how it was encoded.
package selector

import (
	"math"
	"math/bits"
	"sync"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// Request describes a call. All ranks pass the same one, except as noted.
type Request struct {
	Call config.Call
	// Bytes is the call's size: the whole vector of a sum, a Bcast, an Allgather or an
	// Alltoall, and one rank's part in a Gather or a Scatter. In a call that is sized
	// by pair it is this rank's own, and does not decide the route.
	Bytes int
	Bound codec.Bound
	// NoSkip says that the caller asks for every call's route, and so wants no [Route.Skip].
	NoSkip bool
	// Direct asks for a plan that needs nothing more of a rank once the rank has started it.
	Direct bool
}

func (r *Request) lossy() bool { return r.Bound.Kind() != codec.KindExact }

func (r *Request) exactSum() bool { return r.Call.IsSum() && !r.lossy() }

// class is a set of calls for which one choice is likely to be best.
type class struct {
	call   config.Call
	size   uint8 // the number of bits in their length
	bound  codec.Kind
	direct bool
}

func (r *Request) class() class {
	return class{r.Call, uint8(bits.Len(uint(r.Bytes))), r.Bound.Kind(), r.Direct}
}

// Selector holds what a rank knows of its job. Once it has been told of the machine,
// any number of goroutines may use it.
type Selector struct {
	settings    *config.Settings
	machine     Machine
	ranksOnHost int
	thresholds  [config.NumCalls][2]int // for exact calls, and for lossy ones

	socketsCompress bool

	mu       sync.Mutex
	stats    map[dataKind]*dataStats
	policies map[class]*HistoryPolicy
}

// New makes a selector, which assumes a typical machine until [Selector.SetMachine].
func New(s *config.Settings) *Selector {
	selector := &Selector{settings: s}
	selector.SetMachine(typical, 1)
	return selector
}

// Machine is the measurements that the model uses.
func (s *Selector) Machine() Machine { return s.machine }

// SetMachine gives the model its measurements, and sets the thresholds. All ranks pass the same arguments.
func (s *Selector) SetMachine(m Machine, ranksOnHost int) {
	s.machine, s.ranksOnHost = m, ranksOnHost
	for call := range config.NumCalls {
		least := max(s.settings.MinBytesFor(call), 1)
		for i, lossy := range [2]bool{false, true} {
			threshold := &s.thresholds[call][i]
			switch *threshold = least; {
			case s.settings.Mode == config.Always:
			case s.settings.Mode == config.Auto && call.IsSum() && !lossy: // The link must not pick the order of adding.
			case !s.settings.Mode.Compresses() || s.linkTooQuick():
				*threshold = math.MaxInt
			case call == config.Send:
				*threshold = s.messageThreshold(lossy, least)
			case call.SizedByPair() && s.socketsCompress && !lossy:
				*threshold = s.pairThreshold(call, lossy, max(least, cutPart))
			case call.SizedByPair():
				*threshold = s.pairThreshold(call, lossy, least)
			}
		}
	}
}

// Threshold is the least size at which a call may be compressed, or math.MaxInt if
// none is. In a call that is sized by pair, it is the least size of a pair that is.
func (s *Selector) Threshold(call config.Call, bound codec.Bound) int {
	if bound.Kind() == codec.KindExact {
		return s.thresholds[call][0]
	}
	return s.thresholds[call][1]
}

// forecast is the model's times for a call on data of which nothing is known.
func (s *Selector) forecast(r *Request, bytes int, hosts *topology.Hosts) (plain, compressed float64) {
	return s.forecastLoad(loadOf(r.Call, float64(bytes), hosts, r.Direct), r.lossy())
}
