// Package observer estimates what compression would save, from data that travels as it is.
//
// Most of the exact gain comes from earlier messages, so a sample of the messages would miss it. Every piece
// leaves a summary instead: a checksum, which finds whole repeats, and a few values, by which history chooses
// its predictions. Only some pieces are encoded.
package observer

import (
	"math/bits"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/coding/series"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/history"
	"github.com/skein-hpc/skein/internal/report"
)

const (
	// Summaries take at most summaryShare of the time. They are made for a stretch at a time, since history needs messages
	// in a row, and then pause until they can afford another.
	summaryShare, stretch = 0.0075, 20 * time.Millisecond
	// Trials have a share of their own, and can save little of it up, which spreads them over the run.
	trialShare, mostForTrials = 0.005, 4 * time.Millisecond
	// They are not left out in a stratum's first leastTried bytes.
	leastTried = 512 << 10
	// A trial is charged by its length. By the clock, one that lost its core would leave seconds of the run untried.
	trialCost, trialByteCost = 20 * time.Microsecond, 3 * time.Nanosecond
	// For the same reason, a summary is charged at most this.
	summaryCost, summaryByteCost = 20 * time.Microsecond, 4 * time.Nanosecond
	// It does not pause in a kind of call of which it has read fewer than leastRead bytes.
	leastRead = 1 << 20
	// Pieces that shrink by less than this share would be sent as they are, at no cost.
	leastShrinking = 0.02
)

// Destination is where a part of a call goes.
type Destination struct {
	Call config.Call
	Peer int // in the world
	// Copies is how many times the part's bytes cross between hosts. It is zero for a part that has been received.
	Copies float64
	// Private says that only the peer reads it, so history applies.
	Private bool
	// OneWay says that what the peer sends back in such calls is not observed.
	OneWay bool
}

// Piece is whole words of a part.
type Piece struct {
	Values        []byte
	Width         int // of its floats, or zero
	Total, Offset int
}

// Observer is one rank's. Any number of goroutines may use it.
type Observer struct {
	now func() time.Time

	mu           sync.Mutex
	credit       time.Duration // for summaries
	forTrials    time.Duration
	settled      time.Time
	pausing      bool
	read, unread [config.NumCalls]float64
	strata       map[kind]*stratum
	summaries    *history.Summaries // nil without history
	summary      series.Coder
	tester       tester
	rng          *rand.Rand
}

// New makes an observer. Ranks pass different seeds, so that they try different pieces.
func New(s *config.Settings, seed int) *Observer {
	o := &Observer{
		now: time.Now, credit: stretch, forTrials: mostForTrials, settled: time.Now(), strata: map[kind]*stratum{},
		tester: tester{level: s.Level.Codec()}, rng: rand.New(rand.NewPCG(uint64(seed), 0)),
	}
	if s.History > 0 {
		o.summaries = history.NewSummaries(s.History)
	}
	return o
}

// Admit reports whether the observer has time for the next piece of a part, of which this many bytes remain. If it
// has none, it counts them all as unread.
func (o *Observer) Admit(c Destination, bytes int) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.settle(0); !o.pausing || c.Copies > 0 && o.read[c.Call] < leastRead {
		return true
	}
	o.unread[c.Call] += float64(bytes) * c.Copies
	return false
}

// Observe reads a piece that was just admitted, and keeps none of its memory.
func (o *Observer) Observe(c Destination, p Piece) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.take(c, p, func(c Destination, from past) { o.sample(c, p, from) })
	o.settle(p.mostCharged())
}

func (p Piece) mostCharged() time.Duration {
	return summaryCost + summaryByteCost*time.Duration(len(p.Values))
}

// settle updates the credits of time, for the time since its last call. Up to charged of it went to summaries.
func (o *Observer) settle(charged time.Duration) {
	now := o.now()
	elapsed := now.Sub(o.settled)
	o.forTrials = min(o.forTrials+time.Duration(trialShare*float64(elapsed)), mostForTrials)
	o.settled, o.credit = now, min(o.credit+time.Duration(summaryShare*float64(elapsed)), stretch)-min(elapsed, charged)
	o.pausing = o.credit <= 0 || o.pausing && o.credit < stretch
}

// take adds a piece to what later ones could be predicted from. If the piece is sent, it first calls sent with its past.
func (o *Observer) take(c Destination, p Piece, sent func(Destination, past)) {
	var from past
	if c.Private = c.Private && o.summaries != nil && len(p.Values) >= history.ShortestPiece; c.Private {
		o.summary.Begin(p.Values, p.wordWidth(), segment.Precision{})
		defer o.summary.End()
		at, sends, cost := history.Address{Peer: c.Peer, Total: p.Total, Offset: p.Offset}, c.Copies > 0, len(p.Values)
		if c.OneWay { // As many bytes are assumed to come back.
			cost *= 2
		}
		if from.repeats = o.summaries.Repeats(c.Peer, &o.summary.Summary); !from.repeats {
			if sends {
				from.earlier, from.echo = o.summaries.Candidates(at, o.summary.Shape)
				o.summary.Follow(from.earlier)
			}
			defer o.summaries.Add(at, sends, &o.summary.Summary, cost)
		}
	}
	if c.Copies > 0 {
		sent(c, from)
	}
}

func (o *Observer) stratumOf(c Destination, p Piece, from past, rounded bool) (kind, *stratum) {
	k := kind{c.Call, bits.Len(uint(len(p.Values))), p.Width, c.Private, from.repeats, rounded}
	if o.strata[k] == nil {
		o.strata[k] = new(stratum)
	}
	return k, o.strata[k]
}

// Estimate gives the bytes that a piece would shrink to at a precision, by the latest trial of a piece like it.
// It has no budget of time, so a run repeats. An observer serves either this or [Observer.Observe].
func (o *Observer) Estimate(c Destination, p Piece, precision segment.Precision) (bytes float64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.take(c, p, func(c Destination, from past) {
		_, s := o.stratumOf(c, p, from, precision.Tolerance > 0)
		if s.due(0, 0, o.rng) {
			s.latest = o.tester.try(p, precision, from, nil).withHistory
		}
		s.pieces, bytes = s.pieces+1, s.latest*float64(len(p.Values))
	})
	return bytes
}

func (o *Observer) sample(c Destination, p Piece, from past) {
	k, s := o.stratumOf(c, p, from, false)
	bytes := c.Copies * float64(len(p.Values))
	affordable := o.forTrials > 0 || s.bytes < leastTried
	for i, b := range report.ForecastBounds {
		if x := &s.series[i]; k.series(i) == i && (s.due(i, bytes, o.rng) && affordable || x.stale()) {
			o.settle(p.mostCharged())
			x.record(i, o.tester.try(p, segment.Precision{Tolerance: b.Value(), Pointwise: i > 0}, from, &x.speed), o.rng)
			o.settle(0)
			o.forTrials = max(o.forTrials-trialCost-trialByteCost*time.Duration(len(p.Values)), -mostForTrials)
		}
	}
	s.pieces, s.bytes, s.copies, o.read[c.Call] = s.pieces+1, s.bytes+bytes, s.copies+c.Copies, o.read[c.Call]+bytes
}

// series is the index of a bound's trials, or that of the exact ones if the bound would change nothing.
func (k kind) series(bound int) int {
	if k.width == 0 || k.width == 4 && report.ForecastBounds[bound].Value() < 0x1p-23 {
		return 0
	}
	return bound
}

// Savings is the estimate so far. What passed during a pause is assumed to be like the other calls of its kind.
func (o *Observer) Savings() (all report.Savings) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for k, s := range o.strata {
		scale, left := 1+o.unread[k.call]/o.read[k.call], sizes{1, 1}
		saving := func(left, seconds float64) report.Saving {
			if left > 1-leastShrinking {
				return report.Saving{}
			}
			return report.Saving{Bytes: scale * s.bytes * (1 - left), Seconds: scale * seconds}
		}
		for i := range all {
			x := s.series[k.series(i)]
			// A bound is tried seldom, and chance must not make it look worse than a tighter one.
			left = left.least(x.left())
			all[i].Alone.Add(saving(left.alone, x.speed.seconds(s.bytes, s.copies, false)))
			all[i].Recalled.Add(saving(left.withHistory, x.speed.seconds(s.bytes, s.copies, k.private)))
		}
	}
	for i := range all { // On quicker links, history is not used.
		all[i].Recalled.Seconds = max(all[i].Recalled.Seconds, all[i].Recalled.Bytes*quickestHistoryLink)
	}
	return all
}
