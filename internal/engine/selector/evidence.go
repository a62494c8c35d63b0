package selector

// mean is a weighted mean in which old observations fade.
type mean struct{ sum, weight float64 }

// add takes an observation, and keeps the given share of the earlier ones.
func (m *mean) add(sum, weight, keep float64) { m.sum, m.weight = m.sum*keep+sum, m.weight*keep+weight }

func (m *mean) known() bool { return m.weight > 0 }

func (m *mean) value() float64 {
	if !m.known() {
		return 0
	}
	return m.sum / m.weight
}

// Outcome is what encoding did to some values.
type Outcome struct {
	Bytes, Wire int // before and after. They are equal if the values went as they were.
	Pieces      int
	Saved       int     // the bytes that history saved
	Seconds     float64 // how long the encoding held this rank up
}

// Waiting is what the link has cost a row since the row was last told.
type Waiting struct {
	// Skipped is the bytes that went raw without a call of [Row.Effort].
	Skipped int
	// Idle is the seconds in which the rank had nothing to do while the row's bytes were still on their way.
	Idle float64
	// Covered is the seconds in which the rank ran the codec while they were.
	Covered float64
}

// linkEvidence is the time that a row's bytes cost the rank on the link.
type linkEvidence struct {
	// raw and coded are the seconds for a byte on the link, while the row went raw and while it was encoded. The first
	// is kept apart because it may be the higher: a row that is encoded may no longer fill the link.
	raw, coded mean
	// overlap is the share of the codec's time or of the link's, whichever is less, that the other hides.
	overlap mean
	// These have been sent since waiting was last reported. codedBytes is what encoding left of givenBytes.
	rawBytes, givenBytes, codedBytes, codecSeconds float64
}

func (l *linkEvidence) encoded(bytes, wire, seconds float64) {
	l.givenBytes, l.codedBytes, l.codecSeconds = l.givenBytes+bytes, l.codedBytes+wire, l.codecSeconds+seconds
}

// The codec's time under a busy link is hidden only if the rank then waits for the link. A second of such waiting
// vouches for at most this many of the codec's.
const mostCovered = 4

// settle shares some waiting among the bytes that have been sent since the last. horizon is that of the row.
func (l *linkEvidence) settle(w Waiting, horizon float64) {
	bytes, hidden := l.rawBytes+l.codedBytes, min(w.Covered, mostCovered*w.Idle)
	if bytes == 0 || w.Idle == 0 && l.rawBytes+l.givenBytes < trialShare*horizon {
		return
	}
	seconds := w.Idle + hidden
	if l.rawBytes > 0 {
		l.raw.add(seconds*l.rawBytes/bytes, l.rawBytes, kept(l.rawBytes, horizon))
	}
	if l.codedBytes > 0 {
		keep := kept(l.givenBytes, horizon)
		l.coded.add(seconds*l.codedBytes/bytes, l.codedBytes, keep)
		l.overlap.add(min(hidden, l.codecSeconds), min(l.codecSeconds, seconds), keep)
	}
	l.rawBytes, l.givenBytes, l.codedBytes, l.codecSeconds = 0, 0, 0, 0
}

// kept is the share of a mean's earlier observations that is left after some more bytes.
func kept(bytes, horizon float64) float64 { return max(1-bytes/horizon, 0.5) }

// tariff is the time that the link costs a rank for a byte of values, by the share of the byte that is sent.
type tariff struct {
	whole   float64 // the seconds if all of it is sent
	slope   float64 // the seconds that are saved for each byte that is not
	overlap float64 // as in linkEvidence
}

// time is the seconds for a byte that has some expense.
func (t tariff) time(e expense) float64 {
	onLink := max(t.whole-t.slope*(1-e.wire), 0) + kernelCost*e.wire
	return e.seconds + onLink - t.overlap*min(e.seconds, onLink)
}

// It is a message's last bytes that a rank waits for, so a byte that is saved may be worth up to steepest times the mean.
const steepest = 3

// tariff draws a line through what the link has cost raw and encoded. wire is the share that encoding leaves.
func (l *linkEvidence) tariff(assumed terms, isRaw bool, wire float64) tariff {
	t, coded := tariff{whole: assumed.price, overlap: assumed.overlap}, l.coded.value()
	if l.overlap.known() {
		t.overlap = min(l.overlap.value(), 1)
	}
	if isRaw && l.raw.known() {
		t.whole = l.raw.value()
	} else if l.raw.known() || l.coded.known() {
		t.whole = max(l.raw.value(), coded)
	}
	if t.slope = t.whole; l.coded.known() && wire < 1 {
		t.slope = min(max((t.whole-coded*wire)/(1-wire), t.whole), steepest*t.whole)
	}
	return t
}

// keep comes before a change of choice. Raw bytes cost no less than a tariff that encoded ones have shown, and the new
// choice may send too little to show it again. The tariff counts as that many bytes of evidence.
func (l *linkEvidence) keep(t tariff, bytes float64) {
	if l.coded.known() && t.whole > l.raw.value() {
		l.raw = mean{t.whole * bytes, bytes}
	}
}

// flat is the tariff if all bytes cost what the encoded ones have lately.
func (l *linkEvidence) flat(t tariff) tariff {
	return tariff{l.coded.value(), l.coded.value(), t.overlap}
}
