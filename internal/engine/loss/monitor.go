// Package loss notices when a bound, although it holds, does what its user is unlikely to
// have meant: when it erases or blurs small values, changes whole numbers, or applies to nothing.
package loss

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/report"
)

const (
	// Each of the first firstPieces pieces is sampled, and after that about one piece in sampleGap values.
	firstPieces, sampleGap = 256, 128 << 10
	// A kind of call is judged each time that window of its non-zero values have been sampled.
	window = 512
	// A warning is due from these shares of a window on. The last is above a tenth, since a tenth of readings to one
	// decimal place are whole by chance.
	manyZeroed, manySmall, manyWhole = 1.0 / 10, 1.0 / 4, 1.0 / 7
)

const holds = "The bound holds, but the program's answer may be wrong. "

const elsewhere = "warning: on another rank, the bound erases or blurs many small values, or changes many whole numbers. " + holds +
	"Try a tight pointwise bound, which keeps both, or let skein tune find one"

// Monitor samples the values that one rank rounds. Any number of goroutines may use it.
type Monitor struct {
	warn    func(line string)
	pieces  atomic.Int32
	reached atomic.Uint32 // a config.CallSet
	alarmed atomic.Bool

	mu      sync.Mutex
	total   report.Losses
	windows [config.NumCalls]report.Losses
	room    [2 * samples]float64
}

// New makes a monitor that calls warn at most once.
func New(warn func(line string)) *Monitor { return &Monitor{warn: warn} }

// Sample is given every piece that is encoded under a bound. It samples some, and may warn.
func (w *Monitor) Sample(p *Piece) {
	if !config.CallSet(w.reached.Load()).Has(p.Call) {
		w.reached.Or(1 << p.Call)
	}
	standsFor := len(p.Values) / p.Width
	switch {
	case w.pieces.Load() < firstPieces:
		w.pieces.Add(1)
	case rand.IntN(sampleGap) < standsFor: // A fixed gap could fall in step with the program.
		standsFor = max(standsFor, sampleGap)
	default:
		return
	}
	if full := w.add(p, standsFor); full.NonZero > 0 && !w.Alarmed() {
		if line := judge(p.Call, p.Bound, full); line != "" {
			w.raise(line)
		}
	}
}

// add counts a piece's sample. It returns the counts of the call's window if that is now full.
func (w *Monitor) add(p *Piece, standsFor int) (full report.Losses) {
	w.mu.Lock()
	defer w.mu.Unlock()
	l, taken := p.count(&w.room)
	w.total.Add(l, int64((standsFor+taken/2)/max(taken, 1)))
	if w.windows[p.Call].Add(l, 1); w.windows[p.Call].NonZero >= window {
		full, w.windows[p.Call] = w.windows[p.Call], full
	}
	return full
}

func judge(call config.Call, bound codec.Bound, l report.Losses) string {
	const keepSmall = "Try a pointwise bound, which keeps small values, or let skein tune find one"
	percent := func(n int64) float64 { return 100 * float64(n) / float64(l.NonZero) }
	switch start := fmt.Sprintf("warning: in calls of %v, %v ", call, bound); {
	case percent(l.BecameZero) >= 100*manyZeroed:
		return start + fmt.Sprintf("turns about %.0f%% of the non-zero values into zero. ", percent(l.BecameZero)) + holds + keepSmall
	case percent(l.Small) >= 100*manySmall:
		return start + fmt.Sprintf("lets about %.0f%% of the non-zero values move by more than %.3g%% of themselves, since it is relative to their range. ",
			percent(l.Small), 100*surprising(bound)) + holds + keepSmall
	case percent(l.WholeChanged) >= 100*manyWhole:
		return start + fmt.Sprintf("changes whole numbers, which are about %.0f%% of the non-zero values. ", percent(l.WholeChanged)) + holds +
			"If they are counts or indices, use exact, or a pointwise bound well under 1 over the largest"
	}
	return ""
}

func (w *Monitor) raise(line string) {
	if !w.alarmed.Swap(true) {
		w.warn(line)
	}
}

// Alarmed reports whether this rank has seen many losses, or another rank has told it of them.
func (w *Monitor) Alarmed() bool { return w.alarmed.Load() }

// RaiseForPeer raises the alarm because another rank has.
func (w *Monitor) RaiseForPeer() { w.raise(elsewhere) }

// Losses is the estimated losses in all of this rank's values so far.
func (w *Monitor) Losses() report.Losses {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.total
}

// Findings is what one monitor has found, or several together. It can be sent as its bytes.
type Findings struct {
	Reached config.CallSet // the calls in which values were encoded under a bound
	Alarmed bool
}

// Findings is what this monitor has found so far.
func (w *Monitor) Findings() Findings { return Findings{config.CallSet(w.reached.Load()), w.Alarmed()} }

// Merge adds another rank's findings.
func (f *Findings) Merge(g Findings) {
	f.Reached, f.Alarmed = f.Reached|g.Reached, f.Alarmed || g.Alarmed
}
