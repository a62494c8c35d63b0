package selector

import (
	"math"
	"math/bits"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// kind names a row of the table.
type kind struct {
	class
	host int // where the bytes go, since links differ; or everywhere, for a collective
}

const everywhere = -1

// row finds or makes a row. The caller holds the lock.
func (s *Selector) row(k kind, assumed func() terms) *Row {
	if r := s.rows[k]; r != nil {
		return r
	}
	r := &Row{selector: s, kind: k, allowed: s.allowed, piece: 0.75 * math.Ldexp(1, int(k.size)), terms: assumed()}
	if r.horizon, r.latest = min(horizonPieces*r.piece, longestHorizon), r.allowed[0]; r.bytesOnly() {
		r.present = r.latest
	}
	if s.rows == nil {
		s.rows = map[kind]*Row{}
	}
	s.rows[k] = r
	return r
}

// MessageRow is the row of the point-to-point messages, or of the pieces of a stream, that have about some length and
// go to one host.
func (s *Selector) MessageRow(host, bytes int, bound codec.Bound) *Row {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.row(kind{class{call: config.Send, size: uint8(bits.Len(uint(bytes))), bound: bound.Kind()}, host}, func() terms {
		return terms{price: s.guess.Link * math.Sqrt(s.sendersAtOnce(s.ranksOnHost)), decodes: 1}
	})
}

// CallEffort chooses for a collective that is routed to the engine. If watched is set, w is the waiting for what the
// engine has sent since the last such call.
func (s *Selector) CallEffort(q *Request, hosts *topology.Hosts, w Waiting, watched bool) Effort {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.lastCalled; r != nil && watched {
		// The engine's coding is not timed against the link, so it is taken to overlap as the model says.
		w.Covered = r.link.codecSeconds * r.terms.overlap
		r.settleSpun(w)
	}
	r := s.callRow(q, hosts)
	if s.lastCalled = r; routedByTrial(q) { // Its trials measure the link.
		s.lastCalled = nil
	}
	return r.effort(int(loadOf(q.Call, float64(q.Bytes), hosts.Compressing(), q.Direct).encode))
}

func (s *Selector) callRow(q *Request, hosts *topology.Hosts) *Row {
	return s.row(kind{q.class(), everywhere}, func() terms {
		l := loadOf(q.Call, float64(max(q.Bytes, 1)), hosts.Compressing(), q.Direct)
		t := terms{price: s.guess.Link * l.link / l.encode, overlap: 1 - Exposed(max(l.encode, l.decode)), decodes: l.decode / l.encode}
		if t.price *= s.sendersAtOnce(hosts.Most) / float64(hosts.Most); l.apart {
			t.decodes = max(t.decodes-1, leastExposed)
		}
		return t
	})
}

// sendersAtOnce is how many of some ranks of a host can encode at the same time.
func (s *Selector) sendersAtOnce(ranks int) float64 { return float64(max(ranks/s.sharers, 1)) }

// settleSpun takes waiting that is in the time of the rank's own thread. Ranks that share a core all spin while any of
// them waits for the link, so that rank sees only its share of the time that is lost. But however many wait together,
// their bytes lose the core no more time than they take to cross.
func (r *Row) settleSpun(w Waiting) {
	s := r.selector
	crossing := s.guess.Link * (r.link.rawBytes + r.link.codedBytes)
	w.Idle = max(w.Idle, min(w.Idle*float64(s.sharers), crossing))
	r.link.settle(w, r.horizon)
}

// priceCall tells a collective's row how long MPI's own call has taken, which is a measure of the link.
func (s *Selector) priceCall(q *Request, hosts *topology.Hosts, seconds float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := loadOf(q.Call, float64(q.Bytes), hosts, q.Direct)
	t := &s.callRow(q, hosts).terms
	t.price, t.timed = seconds/l.encode*s.sendersAtOnce(hosts.Most)/float64(hosts.Most), true
}

// ObserveDecoding takes the time that this rank spent on decoding some bytes. Its own frames are taken to cost their
// readers as much, in proportion to the time of encoding.
func (s *Selector) ObserveDecoding(bytes int, seconds float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.decoding.known() {
		seconds = min(seconds, mostOutlier*(s.decoding.value()*float64(bytes)+pieceCost))
	}
	s.decoding.add(seconds, float64(bytes), kept(float64(bytes), longestHorizon))
}

// decodeShare is the time of decoding a byte, as a share of that of encoding it.
func (s *Selector) decodeShare() float64 {
	const least, usual, most = 0.25, 0.7, 1.5
	if !s.decoding.known() || s.encoding.value() == 0 {
		return usual
	}
	return min(max(s.decoding.value()/s.encoding.value(), least), most)
}

// Choices is the table as it stands, for the report. It is empty unless the mode is auto, in which alone time decides.
func (s *Selector) Choices() (all report.Choices) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.rows {
		if !r.bytesOnly() {
			all.Add(r.summary())
		}
	}
	return all
}

func (r *Row) summary() report.Choice {
	s := report.Choice{Collective: r.kind.call != config.Send, UpTo: 1 << r.kind.size, Raw: r.options[raw].chosen}
	for c := raw + 1; c < numChoices; c++ {
		if c.history() {
			s.WithHistory += r.options[c].chosen
		} else {
			s.Encoded += r.options[c].chosen
		}
	}
	if r.link.raw.known() || r.link.coded.known() || r.terms.timed {
		s.Priced, s.LinkSeconds = int64(r.bytes), r.bytes*r.tariff().whole
	}
	if e, known := r.measured(r.latest); known {
		s.Tried, s.CodecSeconds, s.Wire = int64(r.bytes), r.bytes*e.seconds, int64(r.bytes*e.wire)
	}
	return s
}
