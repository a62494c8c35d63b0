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
	Link                       float64 // for a byte on a host's link
	Exact, Lossy               Codec   // at level Fast
	FastestExact, FastestLossy Codec
	Workers                    float64 // threads that compress beside a rank's own
}

// threads is how many share the work on some bytes.
func (m *Machine) threads(bytes float64) float64 {
	return max(min(1+m.Workers, bytes/float64(plan.PieceBytes(int(bytes)))/2), 1)
}

// Codec is the times of one core for a byte of values.
type Codec struct{ Encode, Decode float64 }

// typical is TCP at 10 Gbit/s.
var typical = Machine{
	Latency: 15e-6, Link: 1 / 1.25e9, Exact: Codec{1 / 3e9, 1 / 4e9}, Lossy: Codec{1 / 4.1e9, 1 / 4.4e9},
	FastestExact: Codec{1 / 7e9, 1 / 8e9}, FastestLossy: Codec{1 / 10e9, 1 / 10e9},
}

const (
	// What data is taken to shrink by until it has been seen, and the most that is hoped for.
	exactRatio, lossyRatio, bestRatio = 1.25, 3, 8
	// A compressed call costs this before it saves anything.
	startCost = 20e-6
	// Plain MPI's copying and adding of a byte.
	addCost = 1 / 4e9
	// Sending and receiving a fragment takes the processor for about two latencies, up to this.
	mostFragmentCost = 40e-6
	// At least this share of the shorter of two overlapping activities shows in the time.
	leastExposed = 0.25

	// Compression must save this share of the time, and this much, to be worth its loss.
	margin, leastSaving = 0.03, 30e-6
	// Where the model alone decides, it must save this share.
	modelMargin = 0.1
)

// load is what a call asks of its busiest link and rank, in bytes of values.
type load struct {
	link, plainLink float64 // one way, in Skein's plan and in MPI's
	encode, decode  float64
	add             float64 // in plain MPI
	combine         float64 // added within a host, in Skein's plan
	apart           bool    // different ranks encode and decode
	messages, hops  float64 // at least so many, and so many in a row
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

// pairLoad is for a rank that sends n bytes, as do the others of its host unless there is a root.
func pairLoad(call config.Call, n float64, ranksOnHost int) load {
	link, rooted := n, call.Blocking() == config.Gatherv || call.Blocking() == config.Scatterv
	if !rooted {
		link *= float64(ranksOnHost)
	}
	return load{link: link, plainLink: link, encode: n, decode: n, apart: rooted, messages: 1, hops: 1}
}

// prospect is for data of which nothing is known.
func (m *Machine) prospect(lossy bool) prospect {
	fast, fastest, ratio := m.Exact, m.FastestExact, exactRatio
	if lossy {
		fast, fastest, ratio = m.Lossy, m.FastestLossy, lossyRatio
	}
	return prospect{ratio, [...]Codec{codec.Fast: fast, codec.Dense: {fast.Encode * denseEncode, fast.Decode * denseDecode}, codec.Fastest: fastest}}
}

func (m *Machine) plain(l load) float64 {
	return l.plainLink*m.Link + l.add*addCost + l.hops*m.Latency
}

// Exposed is the share of the shorter of two overlapping activities on so many bytes that shows in the time.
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

// timeOf is compressed, for one load.
func (m *Machine) timeOf(l load) func(Codec, float64) float64 {
	return func(c Codec, ratio float64) float64 { return m.compressed(l, c, ratio) }
}

func (s *Selector) forecastLoad(l load, lossy bool) (plain, compressed float64) {
	p := s.machine.prospect(lossy)
	_, compressed = p.quickest(s.quickLevels(), s.machine.timeOf(l))
	return s.machine.plain(l), compressed
}

func pays(plain, compressed, margin float64) bool { return compressed+leastSaving < plain*(1-margin) }

const longCall = 64 << 20

// hopeless reports whether the link is too quick for the best of data to gain.
func (s *Selector) hopeless() bool {
	l, p := pairLoad(config.Alltoallv, longCall, s.ranksOnHost), s.machine.prospect(true)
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
