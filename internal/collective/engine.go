// Package collective holds the collective algorithms, written once against the
// transport: uncompressed ones in [Plain], and compressed ones in [Engine].
package collective

import (
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/transport"
)

// Options says how an [Engine] treats one call.
//
// MinPieces is the same on all ranks, and so are Bound and Width in a sum. The rest
// only steers what a rank sends, since every message describes itself.
type Options struct {
	Bound codec.Bound
	Level codec.Level
	// Width is the length of a float, 4 or 8. Zero means bytes of another
	// type, which move exactly and cannot be summed.
	Width int
	// Raw runs the same algorithm, in the same order, without the codec.
	Raw bool
	// MinBytes is the size below which a pair's data is sent raw in Alltoall,
	// Gather and Scatter.
	MinBytes int
	// MinPieces is the least number of pieces that the data is cut into.
	MinPieces int
	// MeasureBound fills in Stats.Bound under a pointwise bound, and
	// MeasureError fills in Stats.MaxError. Each costs a pass over the data.
	MeasureBound, MeasureError bool
}

// Stats describes one rank's part in a call.
type Stats struct {
	// Raw and Wire are the bytes sent to other hosts, before and after compression.
	Raw, Wire int64
	// Bound is the largest absolute bound that a result was held to.
	Bound float64
	// MaxError is the largest absolute error that this rank's encoding made.
	MaxError float64
}

// Engine runs compressed, pipelined collectives on a private communicator with
// two or more ranks, one at a time and on the caller's goroutine. It uses tags
// below 1000. If all ranks share a host, it treats each as a host of its own.
//
// Buffers that are the same memory work in place, and must not otherwise
// overlap. After an error, messages may be in flight, and every call fails.
type Engine struct {
	t transport.Comm
	topology
	parts [][]byte // ReduceScatter's view of its input
	stats Stats
	err   error
}

// NewEngine does not communicate.
func NewEngine(t transport.Comm) *Engine {
	return &Engine{t: t, topology: newTopology(t.Rank(), t.Hosts().Of)}
}

// Stats describes the last call.
func (e *Engine) Stats() Stats { return e.stats }

// run lends a pipe to one algorithm, and waits for all that it started.
func (e *Engine) run(o Options, algorithm func(*pipe)) error {
	if e.err != nil {
		return e.err
	}
	p := idlePipes.Take(newPipe)
	p.session = session{t: e.t, topology: &e.topology, Options: o, extent: emptyExtent()}
	if o.Width == 0 || o.Raw {
		p.Bound = codec.Bound{}
	}
	algorithm(p)
	p.drain()
	if e.stats, e.err = p.stats, p.err; e.err == nil {
		p.release()
	}
	return e.err
}

// topology says which ranks share a host.
type topology struct {
	rank, size   int
	hostOf       []int
	members      [][]int // each host's ranks, in order
	host, index  int     // this rank is members[host][index]
	fewest, most int     // ranks on a host
}

func newTopology(rank int, hostOf []int) topology {
	t := topology{rank: rank, size: len(hostOf), hostOf: hostOf, fewest: len(hostOf)}
	if OneHost(hostOf) {
		t.hostOf = make([]int, t.size)
		for r := range t.hostOf {
			t.hostOf[r] = r
		}
	}
	for r, host := range t.hostOf {
		if host == len(t.members) {
			t.members = append(t.members, nil)
		}
		if r == rank {
			t.host, t.index = host, len(t.members[host])
		}
		t.members[host] = append(t.members[host], r)
	}
	for _, ranks := range t.members {
		t.fewest, t.most = min(t.fewest, len(ranks)), max(t.most, len(ranks))
	}
	return t
}

// OneHost reports whether a result of [transport.Comm.Hosts] names one host only.
func OneHost(hostOf []int) bool {
	for _, host := range hostOf {
		if host != 0 {
			return false
		}
	}
	return true
}

func (t *topology) hosts() int { return len(t.members) }

func (t *topology) remote(rank int) bool { return t.hostOf[rank] != t.host }

// hostAt is the host that lies shift ahead of this one, or behind, round a ring.
func (t *topology) hostAt(shift int) int { return (t.host + shift + t.hosts()) % t.hosts() }

const (
	// A piece, its message and its result fit the L2 cache, and at a ratio of 3
	// the message is one fragment: each costs a trip through the network stack.
	pieceBytes = 186 << 10
	// Under a bound, float64s shrink twice as far as float32s. Their pieces hold as
	// many values in an Allreduce or Reduce from longSumBytes, where all ranks know the type.
	maxPieceBytes = 2 * pieceBytes
	longSumBytes  = 8 << 20
	// Below this, the cost of a message outweighs the overlap that it buys.
	minPieceBytes = 64 << 10
	// Pieces hold whole values of any width, and whole blocks of the codec.
	pieceGranule = 256
	// Encoding the first piece and decoding the last overlap with nothing.
	wantedPieces = 8
)

// cutEvenly shares bytes among owners, and gives the length of a piece and the
// number of rounds in which each owner has one.
func (o *Options) cutEvenly(bytes, owners, longest int) (piece, rounds int) {
	piece = min(max(bytes/wantedPieces, minPieceBytes), longest)
	rounds = ceilDiv(max(ceilDiv(bytes, piece), o.MinPieces, 1), owners)
	piece = ceilDiv(max(bytes, 1), rounds*owners*pieceGranule) * pieceGranule
	if o.MinPieces > ceilDiv(bytes, piece) {
		piece = max(bytes/o.MinPieces&^7, 8)
	}
	return piece, ceilDiv(bytes, piece*owners)
}

// pieceOf is the i-th piece of buf, which is empty past the end.
func pieceOf(buf []byte, piece, i int) []byte {
	return buf[min(i*piece, len(buf)):min((i+1)*piece, len(buf))]
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
