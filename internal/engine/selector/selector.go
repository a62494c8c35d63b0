// Package selector is the one place that decides whether a call goes through MPI or through Skein, and how bytes are
// encoded. It decides from what the job really spends. A model gives only the first guess.
//
// A route is the same on all ranks, so it follows only from what they all know: the request, the [Guess], and the
// times that they agree on in a [Trial]. How bytes are encoded is the sender's own choice, since every frame says it.
// The sender keeps a [Row] for each kind of traffic. Trials and rows try again by the same backoff.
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

const auto = config.Auto

// Selector holds what a rank knows of its job. After [Selector.SetGuess], any number of goroutines may use it.
type Selector struct {
	settings    *config.Settings
	guess       Guess
	ranksOnHost int
	sharers     int                     // the ranks that take turns on a core
	thresholds  [config.NumCalls][2]int // for exact calls, and for lossy ones
	allowed     []choice

	socketsCompress bool

	mu                 sync.Mutex // guards the rest, and all rows
	rows               map[kind]*Row
	lastCalled         *Row    // that of the latest collective, if waiting is to be charged to it
	remembered         float64 // the bytes of history's memory that this rank has ever filled
	encoding, decoding mean    // seconds for a byte
}

// New makes a selector, which assumes a typical network until [Selector.SetGuess].
func New(s *config.Settings) *Selector {
	selector := &Selector{settings: s, sharers: 1, allowed: choicesFor(s, false)}
	selector.SetGuess(typical, 1)
	return selector
}

// Guess is the first guess of the job's speeds.
func (s *Selector) Guess() Guess { return s.guess }

// RanksOnHost is the number of ranks that share a host's link and memory.
func (s *Selector) RanksOnHost() int { return s.ranksOnHost }

// SetSharers says how many ranks take turns on a core. It comes before any row is made.
func (s *Selector) SetSharers(ranks int) { s.sharers = max(ranks, 1) }

// AllowHistory says that the rank keeps history. It comes before any row is made.
func (s *Selector) AllowHistory() { s.allowed = choicesFor(s.settings, true) }

// SetGuess gives the model its first guess, and sets the thresholds. All ranks pass the same arguments.
func (s *Selector) SetGuess(g Guess, ranksOnHost int) {
	s.guess, s.ranksOnHost = g, ranksOnHost
	for call := range config.NumCalls {
		least := max(s.settings.MinBytesFor(call), 1)
		for i, lossy := range [2]bool{false, true} {
			threshold := &s.thresholds[call][i]
			switch *threshold = least; {
			case s.settings.Mode == config.Always:
			case s.settings.Mode == auto && call.IsSum() && !lossy: // The link must not pick the order of adding.
			case !s.settings.Mode.Compresses() || s.linkTooQuick():
				*threshold = math.MaxInt
			case call == config.Send:
			case call.SizedByPair() && s.socketsCompress && !lossy:
				*threshold = s.pairThreshold(call, lossy, max(least, cutPart))
			case call.SizedByPair():
				*threshold = s.pairThreshold(call, lossy, least)
			}
		}
	}
}

// UsesHistory reports whether the settings let calls use history.
func (s *Selector) UsesHistory() bool { return s.settings.History > 0 && s.settings.Mode.Compresses() }

// WriteThreshold is the least length at which a write to a socket may be compressed, or math.MaxInt if none is. It does
// not depend on the first guess, since the socket layer sees the link itself. With history it is shortestRemembered,
// unless the user has set another.
func (s *Selector) WriteThreshold(shortestRemembered int) int {
	switch {
	case !s.settings.Mode.Compresses():
		return math.MaxInt
	case s.settings.History > 0 && s.settings.MinBytesIsDefault():
		return shortestRemembered
	}
	return max(s.settings.MinBytesFor(config.Send), 1)
}

// Threshold is the least size at which a call may be compressed, or math.MaxInt if
// none is. In a call that is sized by pair, it is the least size of a pair that is.
func (s *Selector) Threshold(call config.Call, bound codec.Bound) int {
	if bound.Kind() == codec.KindExact {
		return s.thresholds[call][0]
	}
	return s.thresholds[call][1]
}

// forecast is the first guess of the times for a call on data of which nothing is known.
func (s *Selector) forecast(r *Request, bytes int, hosts *topology.Hosts) (plain, compressed float64) {
	return s.forecastLoad(loadOf(r.Call, float64(bytes), hosts, r.Direct), r.lossy())
}
