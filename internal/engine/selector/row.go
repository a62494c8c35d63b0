package selector

import (
	"github.com/skein-hpc/skein/codec"
)

const (
	// A row's evidence fades over horizonPieces pieces, or over longestHorizon bytes if that is less.
	horizonPieces, longestHorizon = 256, 16 << 20
	// A trial lasts for this share of the horizon, unless it is of history.
	trialShare = 1.0 / 16
	// History gains only once it has something to predict from. So its trial goes on until it wins, until the rank has
	// filled half of history's memory, or until it has lost firstAllowance seconds, which each further trial doubles.
	firstAllowance, lastAllowance = 0.04, 0.32
	// A piece takes at least this much of history's memory.
	leastPiece = 8 << 10

	// These are the costs that no timer round the codec sees, in seconds: entering Go and the further system calls
	// for a piece, copying a byte, and the kernel's work on a byte that is sent.
	pieceCost, copyCost, kernelCost = 3e-6, 0.1e-9, 0.2e-9
	// A rank may lose its core while it encodes, so one timing counts as at most this many times the usual.
	mostOutlier = 4
	// A rank may well not wait for a piece that the first guess gives under this many seconds, and loses little if it
	// does. So where its waiting can be seen, such a row tries nothing on that guess alone.
	leastGuessed = 250e-6
	// In mode always only bytes count, and history must save this share of them.
	leastSaved = 0.02
	// A row that goes raw is asked again after this many pieces.
	mostSkipped = 255
)

// Effort is how a rank encodes the values of one call, message or piece of a stream.
type Effort struct {
	Raw     bool // the values are sent as they are
	Level   codec.Level
	History bool
	// LeastSaving is the share of a piece that a prediction must save to be worth its time.
	LeastSaving float64
	// Skips is how many more such pieces may go raw without asking, unless the rank waits for them.
	Skips int

	row    *Row // nil if there is nothing to learn
	choice choice
}

// Watched reports whether [Effort.Observe] needs the outcome of the encoding.
func (e *Effort) Watched() bool { return e.row != nil && !e.Raw }

// Row is one kind of traffic in the selector's table. It learns what each choice spends in the codec and leaves for
// the link, and what the link costs the rank, and takes the choice with the least time.
type Row struct {
	selector *Selector
	kind     kind
	allowed  []choice
	piece    float64 // the usual length of what it is given at once
	horizon  float64 // in bytes
	terms    terms
	link     linkEvidence

	options [numChoices]option
	present choice
	latest  choice  // the latest to have been the present one, other than raw
	bytes   float64 // all that it has been given
	trial   struct {
		on                      bool
		of                      choice
		bytes, lost, remembered float64
	}
}

// terms is what a row assumes where it has measured nothing.
type terms struct {
	price   float64 // the seconds that a byte on the link costs
	timed   bool    // the price is from the time of MPI's own call, and is not the first guess
	overlap float64 // as in linkEvidence
	decodes float64 // the bytes that are decoded, in the same stretch of time, for each that is encoded
}

type option struct {
	seconds, wire mean
	due, soonest  float64 // the row's bytes at which it may be tried again: usually, and after a change
	lostTo        float64 // the time for a byte of the choice that it lost to
	backoff       backoff
	allowance     float64
	chosen        int64 // the bytes that have gone this way
}

func (r *Row) bytesOnly() bool { return r.selector.settings.Mode != auto }

// tariff is the row's time on the link, as far as it is known.
func (r *Row) tariff() tariff {
	if r.bytesOnly() {
		return tariff{whole: 1, slope: 1}
	}
	latest, _ := r.measured(r.latest)
	return r.link.tariff(r.terms, r.present == raw, latest.wire)
}

func (r *Row) measured(c choice) (_ expense, known bool) {
	if c == raw {
		return expense{wire: 1}, true
	}
	o := &r.options[c]
	return expense{o.seconds.value(), o.wire.value()}, o.wire.known()
}

// promises reports whether a choice may be hoped to beat the present one, which takes least seconds for a byte.
func (r *Row) promises(c choice, t tariff, least float64) bool {
	latest, known := r.measured(r.latest)
	switch {
	case r.bytesOnly(): // History says what it saves, so the level alone needs no trial.
		return c.history()
	case c == raw: // The link may have become as cheap for it as it is for the present choice.
		t = r.link.flat(t)
		return r.link.coded.known() && t.time(expense{wire: 1}) < t.time(latest)*(1-margin)
	}
	fresh := c.hope()
	fresh.seconds += pieceCost / r.piece
	switch {
	case known && (r.present != raw || c != r.allowed[0]):
		e := c.hopeBeside(r.latest, latest)
		fresh = expense{min(e.seconds, mostOutlier*fresh.seconds), e.wire}
	case c.history():
		return false
	}
	return t.time(fresh) < least*(1-margin)
}

// Effort chooses for the next bytes of the row.
func (r *Row) Effort(bytes int) Effort {
	r.selector.mu.Lock()
	defer r.selector.mu.Unlock()
	return r.effort(bytes)
}

// EffortAfter is [Row.Effort] for a caller that skips some pieces, or that watches the rank wait for the link.
func (r *Row) EffortAfter(w Waiting, watched bool, bytes int) Effort {
	r.selector.mu.Lock()
	defer r.selector.mu.Unlock()
	if r.sentRaw(float64(w.Skipped)); watched {
		if r.settleSpun(w); r.terms.price*r.piece < leastGuessed {
			r.terms.price = 0
		}
	}
	return r.effort(bytes)
}

// Waited takes what the link has cost the rank for the row's bytes since it was last told.
func (r *Row) Waited(w Waiting) {
	r.selector.mu.Lock()
	defer r.selector.mu.Unlock()
	r.link.settle(w, r.horizon)
}

func (r *Row) effort(bytes int) Effort {
	c := r.choose()
	if c == raw {
		e := Effort{Raw: true, Skips: mostSkipped, row: r}
		if r.sentRaw(float64(bytes)); r.trial.on {
			e.Skips = 0
		}
		return e
	}
	e := Effort{Level: c.level(), History: c.history(), row: r, choice: c}
	if !r.bytesOnly() {
		e.LeastSaving = hopedOfHistory.seconds / r.tariff().slope
	}
	return e
}

func (r *Row) sentRaw(bytes float64) {
	r.bytes, r.link.rawBytes = r.bytes+bytes, r.link.rawBytes+bytes
	if r.options[raw].chosen += int64(bytes); r.trial.on && r.trial.of == raw {
		r.trial.bytes += bytes
	}
}

func (r *Row) choose() choice {
	t := r.tariff()
	best, least := r.quickest(t)
	if r.trial.on && r.trialGoesOn(t, best, least) {
		return r.trial.of
	}
	if r.adopt(best, t, least); r.trial.on {
		r.endTrial(t, least)
	}
	for _, c := range r.allowed {
		if c != r.present && r.isDue(c, least) && r.promises(c, t, least) {
			r.link.keep(t, trialShare*r.horizon)
			r.beginTrial(c)
			return c
		}
	}
	return r.present
}

// quickest is the measured choice with the least time. The present one stays unless another beats it by the margin.
func (r *Row) quickest(t tariff) (best choice, least float64) {
	lead := 1 - margin
	if r.bytesOnly() {
		lead = 1
	}
	e, known := r.measured(r.present)
	if !known {
		e.wire = 1
	}
	best, least = r.present, t.time(e)
	limit := least * lead
	for _, c := range r.allowed {
		if e, known := r.measured(c); known && t.time(e) < limit {
			best, least, limit = c, t.time(e), t.time(e)
		}
	}
	return best, least
}

// adopt makes a choice the present one. It takes least seconds for a byte.
func (r *Row) adopt(best choice, t tariff, least float64) {
	if e, _ := r.measured(r.present); best != r.present {
		r.options[best].backoff.reset()
		length := trialShare * r.horizon
		r.postpone(r.present, length, length*(t.time(e)-least), least)
		r.link.keep(t, length)
	}
	if r.present = best; best != raw {
		r.latest = best
	}
}

// postpone follows a trial of some bytes in which a choice has lost some seconds, to one that takes least for a byte.
func (r *Row) postpone(c choice, bytes, lost, least float64) {
	o := &r.options[c]
	o.due, o.soonest, o.lostTo = r.bytes+o.backoff.after(bytes, lost/least), r.bytes+r.horizon, least
}

// isDue reports whether a choice may be tried again. That comes early if the present choice's time has halved or
// doubled, since the data or the link has then changed, except for history, whose trials are long.
func (r *Row) isDue(c choice, least float64) bool {
	o := &r.options[c]
	changed := least < o.lostTo/2 || least > 2*o.lostTo
	return r.bytes >= o.due || changed && r.bytes >= o.soonest && !c.history()
}

func (r *Row) beginTrial(c choice) {
	r.trial.on, r.trial.of, r.trial.bytes, r.trial.lost, r.trial.remembered = true, c, 0, 0, r.selector.remembered
	o := &r.options[c]
	o.seconds, o.wire, o.allowance = mean{}, mean{}, min(max(2*o.allowance, firstAllowance), lastAllowance)
	if c == raw {
		r.link.raw.add(0, 0, trialShare*trialShare) // What is left counts for little beside the trial.
	}
}

func (r *Row) trialGoesOn(link tariff, best choice, least float64) bool {
	t, s := &r.trial, r.selector
	switch {
	case t.bytes < trialShare*r.horizon:
		return true
	case !t.of.history() || best == t.of || s.remembered-t.remembered >= float64(s.settings.History/2):
		return false
	}
	return r.bytesOnly() || t.lost < r.options[t.of].allowance && r.promises(t.of, link, least)
}

// endTrial follows the adoption of the quickest choice, whose time for a byte is least.
func (r *Row) endTrial(link tariff, least float64) {
	t := &r.trial
	if t.on = false; t.of == r.present {
		return
	}
	if t.of == raw {
		t.lost = t.bytes * (link.whole - least)
	}
	r.postpone(t.of, t.bytes, t.lost, least)
	if _, known := r.measured(r.latest); !known || r.present == raw && t.of == r.allowed[0] {
		r.latest = t.of
	}
}

// Observe learns from the encoding of the values that the effort was chosen for.
func (e *Effort) Observe(o Outcome) {
	if !e.Watched() || o.Bytes == 0 {
		return
	}
	r := e.row
	r.selector.mu.Lock()
	defer r.selector.mu.Unlock()
	c, bytes, wire := e.choice, float64(o.Bytes), float64(o.Wire)
	seconds, horizon := r.secondsOf(c, &o), r.horizon
	own := &r.options[c]
	if t := &r.trial; t.on && t.of == c {
		// A codec's first pieces meet cold caches and fresh pages, so a trial starts from its quickest.
		if own.seconds.known() && t.bytes < trialShare*r.horizon {
			seconds = min(seconds, own.seconds.value()*bytes)
			own.seconds.sum = own.seconds.weight * seconds / bytes
		}
		link := r.tariff()
		_, least := r.quickest(link)
		t.bytes, t.lost = t.bytes+bytes, t.lost+bytes*(link.time(expense{seconds / bytes, wire / bytes})-least)
		horizon /= 4 // The start of a trial is its worst part.
	}
	keep := kept(bytes, horizon)
	own.seconds.add(seconds, bytes, keep)
	own.wire.add(wire, bytes, keep)
	own.chosen += int64(o.Bytes)
	if c.history() {
		r.selector.remembered += max(bytes, float64(o.Pieces*leastPiece))
		if without := &r.options[choiceOf(c.level(), false)]; without.wire.known() || r.bytesOnly() {
			without.wire.add(min(wire+float64(o.Saved), bytes), bytes, keep)
		}
	}
	r.bytes += bytes
	r.link.encoded(bytes, wire, seconds)
}

// secondsOf is the whole time that an outcome takes at both ends.
func (r *Row) secondsOf(c choice, o *Outcome) float64 {
	bytes := float64(o.Bytes)
	switch {
	case r.bytesOnly() && c.history():
		return leastSaved * bytes
	case r.bytesOnly():
		return 0
	}
	usual := max(r.options[c].seconds.value(), mostOutlier*(c.hope().seconds+pieceCost/r.piece))
	encoding := min(o.Seconds, mostOutlier*usual*bytes)
	seconds := encoding + (float64(o.Pieces)*pieceCost+bytes*copyCost)/2
	if o.Wire >= o.Bytes {
		return seconds
	}
	r.selector.encoding.add(encoding, bytes, kept(bytes, longestHorizon))
	return seconds*2 + encoding*(r.selector.decodeShare()*r.terms.decodes-1)
}
