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

// Machine is what is measured once for a job. All times are in seconds.
type Machine struct {
	Latency                    float64 // of a short message between hosts
	Link                       float64 // of a byte on a host's link
	Exact, Lossy               Codec   // at level Fast
	FastestExact, FastestLossy Codec
	Workers                    float64 // threads that compress beside a rank's own
}

// threads is how many threads share the work on this many bytes.
func (m *Machine) threads(bytes float64) float64 {
	return max(min(1+m.Workers, bytes/float64(plan.PieceBytes(int(bytes)))/2), 1)
}

// Codec is the time that one core takes to encode a byte of values, and to decode it.
type Codec struct{ Encode, Decode float64 }

// typical is TCP at 10 Gbit/s.
var typical = Machine{
	Latency: 15e-6, Link: 1 / 1.25e9, Exact: Codec{1 / 3e9, 1 / 4e9}, Lossy: Codec{1 / 4.1e9, 1 / 4.4e9},
	FastestExact: Codec{1 / 7e9, 1 / 8e9}, FastestLossy: Codec{1 / 10e9, 1 / 10e9},
}

const (
	// These are the ratios that are assumed until the data has been seen, and the best that is hoped for.
	exactRatio, lossyRatio, bestRatio = 1.25, 3, 8
	// startCost is the fixed time of a compressed call.
	startCost = 20e-6
	// addCost is the time that plain MPI takes to copy and add a byte.
	addCost = 1 / 4e9
	// Sending and receiving a fragment takes the processor for about two latencies, up to this.
	mostFragmentCost = 40e-6
	// At least this share of the shorter of two overlapping activities shows in the time.
	leastExposed = 0.25

	// Compression must save this share of a call's time, and this many seconds, to be chosen.
	margin, leastSaving = 0.03, 30e-6
	// Where the model alone decides, it must save this share.
	modelMargin = 0.1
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

// estimate is what the levels are expected to do to data of which nothing is known.
func (m *Machine) estimate(lossy bool) estimate {
	fast, fastest, ratio := m.Exact, m.FastestExact, exactRatio
	if lossy {
		fast, fastest, ratio = m.Lossy, m.FastestLossy, lossyRatio
	}
	return estimate{ratio, [...]Codec{codec.Fast: fast, codec.Dense: {fast.Encode * denseEncode, fast.Decode * denseDecode}, codec.Fastest: fastest}}
}

func (m *Machine) plain(l load) float64 {
	return l.plainLink*m.Link + l.add*addCost + l.hops*m.Latency
}

// Exposed is the share of the shorter of two overlapping activities, such as coding and sending, that still adds to
// the time. It falls as this many bytes are cut into more pieces.
func Exposed(bytes float64) float64 {
	return min(max(float64(plan.PieceBytes(int(bytes)))/bytes, leastExposed), 1)
}

func (m *Machine) compressed(l load, c Codec, ratio float64) float64 {
	longest := max(l.encode, l.decode)
	exposed := Exposed(longest)
	overlap := func(a, b float64) float64 { return max(a, b) + exposed*min(a, b) }
	work := l.encode*c.Encode + l.decode*c.Decode
	if l.apart {
		work = overlap(l.encode*c.Encode, l.decode*c.Decode)
	}
	work = work/m.threads(longest) + l.combine*addCost
	// MPI's own call sends one message too.
	work += (max(channel.FragmentsIn(longest/ratio), l.messages) - 1) * min(2*m.Latency, mostFragmentCost)
	return overlap(l.link/ratio*m.Link, work) + l.hops*m.Latency + startCost
}

// timeOf gives the compressed time of one load, as a function of the codec and the ratio.
func (m *Machine) timeOf(l load) func(Codec, float64) float64 {
	return func(c Codec, ratio float64) float64 { return m.compressed(l, c, ratio) }
}

func (s *Selector) forecastLoad(l load, lossy bool) (plain, compressed float64) {
	p := s.machine.estimate(lossy)
	_, compressed = p.quickest(s.quickLevels(), s.machine.timeOf(l))
	return s.machine.plain(l), compressed
}

func pays(plain, compressed, margin float64) bool { return compressed+leastSaving < plain*(1-margin) }

const longCall = 64 << 20

// linkTooQuick reports whether the link is so quick that even the best data would not gain.
func (s *Selector) linkTooQuick() bool {
	l, p := pairLoad(config.Alltoallv, longCall, s.ranksOnHost), s.machine.estimate(true)
	l.decode, p.ratio = 0, bestRatio // Decoding may overlap, or take the place of adding.
	_, least := p.quickest(s.quickLevels(), s.machine.timeOf(l))
	return least > s.machine.plain(l)
}

func (s *Selector) pairThreshold(call config.Call, lossy bool, least int) int {
	for n := least; n <= max(longCall, least); n += n/4 + 1 {
		if plain, compressed := s.forecastLoad(pairLoad(call, float64(n), s.ranksOnHost), lossy); pays(plain, compressed, modelMargin) {
			return n
		}
	}
	return math.MaxInt
}
