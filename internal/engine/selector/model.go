package selector

import (
	"math"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/engine/plan"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// Radix is the most hosts that add in one stage of a sum.
const Radix = 32

// Guess is the first guess of a job's speeds. All times are in seconds.
type Guess struct {
	Latency float64 // of a short message between hosts
	Link    float64 // of a byte on a host's link
	Workers float64 // threads that compress beside a rank's own
}

// threads is how many threads share the work on this many bytes.
func (g *Guess) threads(bytes float64) float64 {
	return max(min(1+g.Workers, bytes/float64(plan.PieceBytes(int(bytes)))/2), 1)
}

// typical is TCP at 10 Gbit/s.
var typical = Guess{Latency: 15e-6, Link: 1 / 1.25e9}

const (
	// These are the ratios that are assumed where no trial is possible, and the best that is hoped for.
	exactRatio, lossyRatio, bestRatio = 1.25, 3, 8
	// startCost is the fixed time of a compressed call.
	startCost = 20e-6
	// addCost is the time that plain MPI takes to copy and add a byte.
	addCost = 1 / 4e9
	// Sending and receiving a fragment takes the processor for about two latencies, up to this.
	mostFragmentCost = 40e-6
	// At least this share of the shorter of two overlapping activities shows in the time.
	leastExposed = 0.25

	// Where the model alone decides, compression must save this share of a call's time, and this many seconds.
	modelMargin, leastSaving = 0.1, 30e-6
)

// load is the work that a call gives its busiest link and its busiest rank, in bytes of values.
type load struct {
	link, plainLink float64 // sent one way, in Skein's plan and in MPI's
	encode, decode  float64
	add             float64 // added in plain MPI
	combine         float64 // added within a host, in Skein's plan
	apart           bool    // different ranks encode and decode
	messages, hops  float64 // the least number of messages, and how many follow one another
}

func loadOf(call config.Call, n float64, hosts *topology.Hosts, direct bool) load {
	h, local, ranks := float64(hosts.Count()), float64(hosts.Most), float64(hosts.Ranks())
	others, remote := n*(h-1)/h, ranks-local
	l := load{messages: h - 1, hops: 1}
	var directLink float64
	switch call = call.Blocking(); call {
	case config.Allreduce, config.Reduce:
		stages, peers := plan.Stages(hosts.Count(), Radix)
		lanes := float64(plan.Lanes(int(n), hosts.Most))
		l.link, l.encode, l.decode, l.add, l.combine = 2*others, n/lanes, 2*others/lanes, n, (local-1)*n/lanes
		if directLink, l.apart = remote*n, call == config.Reduce && h == 2; call == config.Allreduce {
			directLink *= local
		}
		if direct {
			l.encode, l.decode, l.combine, l.messages = n, (ranks-1)*n, 0, ranks-1
		} else if h > 2 {
			l.messages, l.hops = float64(2*peers), float64(2*stages)
		}
	case config.ReduceScatter:
		l.link, l.encode, l.decode, l.add, directLink = others, others/local, others/local, n, local*others
		if direct {
			l.encode, l.decode = n, n
		} else {
			l.combine = (local - 1) * n / local
		}
	case config.Bcast:
		l.link, l.encode, l.decode, l.apart, directLink = n, n, n, true, remote*n
		l.messages, l.hops = 1, math.Log2(h)
	case config.Allgather, config.Allgatherv:
		l.link, l.encode, l.decode, directLink = others, n/ranks, n-n/ranks, local*others
	case config.Alltoall:
		l.link, l.encode, l.decode, l.messages = local*n*remote/ranks, n*remote/ranks, n*remote/ranks, remote
	case config.Gather:
		l.link, l.encode, l.decode, l.apart, l.messages = remote*n, n, remote*n, true, remote
	case config.Scatter:
		l.link, l.encode, l.decode, l.apart, l.messages = remote*n, remote*n, n, true, remote
	default:
		return pairLoad(call, n, hosts.Most)
	}
	if l.plainLink = l.link; direct {
		l.link = max(l.link, directLink)
	}
	return l
}

// pairLoad is the load of a call that is sized by pair, in which a rank sends n bytes. So do the other ranks of its
// host, unless the call has a root.
func pairLoad(call config.Call, n float64, ranksOnHost int) load {
	link, rooted := n, call.Blocking() == config.Gatherv || call.Blocking() == config.Scatterv
	if !rooted {
		link *= float64(ranksOnHost)
	}
	return load{link: link, plainLink: link, encode: n, decode: n, apart: rooted, messages: 1, hops: 1}
}

func (g *Guess) plain(l load) float64 {
	return l.plainLink*g.Link + l.add*addCost + l.hops*g.Latency
}

// Exposed is the share of the shorter of two overlapping activities, such as coding and sending, that still adds to
// the time. It falls as this many bytes are cut into more pieces.
func Exposed(bytes float64) float64 {
	return min(max(float64(plan.PieceBytes(int(bytes)))/bytes, leastExposed), 1)
}

// compressed is the time of a load at the quicker of the levels Fastest and Fast, given its ratio at Fast.
func (g *Guess) compressed(l load, ratio float64) float64 {
	const fastestPower = 0.82 // The ratio at Fastest is about this power of that at Fast.
	return min(g.atLevel(l, codec.Fast, ratio), g.atLevel(l, codec.Fastest, math.Pow(ratio, fastestPower)))
}

func (g *Guess) atLevel(l load, level codec.Level, ratio float64) float64 {
	longest := max(l.encode, l.decode)
	exposed := Exposed(longest)
	overlap := func(a, b float64) float64 { return max(a, b) + exposed*min(a, b) }
	bytes := l.encode + l.decode
	if l.apart {
		bytes = overlap(l.encode, l.decode)
	}
	work := bytes*hoped[level].seconds/2/g.threads(longest) + l.combine*addCost
	// MPI's own call sends one message too.
	work += (max(channel.FragmentsIn(longest/ratio), l.messages) - 1) * min(2*g.Latency, mostFragmentCost)
	return overlap(l.link/ratio*g.Link, work) + l.hops*g.Latency + startCost
}

func (s *Selector) forecastLoad(l load, lossy bool) (plain, compressed float64) {
	ratio := exactRatio
	if lossy {
		ratio = lossyRatio
	}
	return s.guess.plain(l), s.guess.compressed(l, ratio)
}

func pays(plain, compressed float64) bool { return compressed+leastSaving < plain*(1-modelMargin) }

const longCall = 64 << 20

// linkTooQuick reports whether the link is so quick that even the best data would not gain.
func (s *Selector) linkTooQuick() bool {
	l := pairLoad(config.Alltoallv, longCall, s.ranksOnHost)
	l.decode = 0 // Decoding may overlap, or take the place of adding.
	return s.guess.compressed(l, bestRatio) > s.guess.plain(l)
}

func (s *Selector) pairThreshold(call config.Call, lossy bool, least int) int {
	for n := least; n <= max(longCall, least); n += n/4 + 1 {
		if plain, compressed := s.forecastLoad(pairLoad(call, float64(n), s.ranksOnHost), lossy); pays(plain, compressed) {
			return n
		}
	}
	return math.MaxInt
}
