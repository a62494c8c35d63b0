package observer

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/report"
)

const length = 4096

var sent = Destination{Call: config.Alltoall, Copies: 1, Private: true}

// watched is an observer whose clock moves by tick whenever it is read.
type watched struct {
	*Observer
	clock         time.Time
	bytes, opened int
}

func watch(history int, tick time.Duration) *watched {
	s := config.Default()
	s.History = history
	w := &watched{Observer: New(&s, 0), clock: time.Now()}
	w.now = func() time.Time {
		w.clock = w.clock.Add(tick)
		return w.clock
	}
	w.settled = w.clock
	return w
}

func (w *watched) look(c Destination, values []float64) {
	b := memory.Bytes(values)
	w.bytes += int(c.Copies) * len(b)
	if w.Admit(c, len(b)) {
		w.opened++
		w.Observe(c, Piece{Values: b, Width: 8, Total: len(b)})
	}
}

func (w *watched) ratio(s report.Saving) float64 {
	return float64(w.bytes) / (float64(w.bytes) - s.Bytes)
}

func (w *watched) want(t *testing.T, least, most float64) {
	t.Helper()
	if got := w.ratio(w.Savings()[0].Recalled); !(least <= got && got <= most) {
		t.Errorf("the exact ratio is %.2f, not %v to %v", got, least, most)
	}
}

// noise shrinks by about an eighth, for its exponents.
func noise(seed int, scale float64) []float64 {
	values, rng := make([]float64, length), rand.New(rand.NewPCG(uint64(seed), 1))
	for i := range values {
		values[i] = scale * rng.NormFloat64()
	}
	return values
}

func TestRepeatsCountWhileTheMemoryWouldHoldThem(t *testing.T) {
	const distinct = 50
	for memory, want := range map[int][2]float64{4 << 20: {4, 4.7}, 1 << 20: {1, 1.2}, 0: {1, 1.2}} {
		w := watch(memory, 0)
		for i := range 4 * distinct {
			w.look(sent, noise(i%distinct, 1))
		}
		w.want(t, want[0], want[1])
		if memory > 0 && w.summaries.Len() > memory/(8*length) {
			t.Errorf("%d entries stand for %d bytes", w.summaries.Len(), memory)
		}
	}
}

func TestEchoesArePredicted(t *testing.T) {
	w := watch(64<<20, 0)
	for i := range 100 {
		w.look(Destination{Call: config.Alltoall, Private: true}, noise(i, 1))
		w.look(sent, noise(i, 0.25))
	}
	w.want(t, 10, 100)
	if alone := w.ratio(w.Savings()[0].Alone); alone > 1.2 {
		t.Errorf("without history, the ratio is %.2f", alone)
	}
}

func TestLooserBoundsSaveMore(t *testing.T) {
	w := watch(64<<20, 0)
	for i := range 50 {
		w.look(sent, noise(i, 1))
	}
	// A value keeps its sign, about 3 bits' worth of exponent, and 33, 23 or 13 more.
	for i, kept := range []float64{33, 23, 13} {
		if bits := 64 / w.ratio(w.Savings()[i+1].Recalled); bits < kept+3 || bits > kept+13 {
			t.Errorf("a value takes %.1f bits under %v", bits, report.ForecastBounds[i+1])
		}
	}
}

// A program's first messages are often unlike the rest, and a burst of one kind may use up the time for trials.
func TestTrialsOfEveryKindSpanTheRun(t *testing.T) {
	const steps, burst, between = 100, 20, 10 * time.Millisecond
	w, halo, same := watch(0, 0), Destination{Call: config.Send, Copies: burst}, noise(0, 1)
	for i := range steps {
		for range burst {
			w.look(sent, same)
		}
		values := noise(i, 1)
		if i < steps/10 {
			clear(values)
		}
		w.look(halo, values)
		w.clock = w.clock.Add(between)
	}
	w.want(t, 1.1, 1.25)
}

func TestPausesKeepItsShareOfTheTime(t *testing.T) {
	const calls = 200_000
	w, values := watch(64<<20, 100*time.Microsecond), noise(0, 1)
	for range calls {
		w.look(sent, values)
	}
	if share := float64(w.opened) / calls; share < summaryShare/2 || share > summaryShare*1.25 {
		t.Errorf("it read %.3f of the pieces, each of which takes as long as the time between them", share)
	}
	w.want(t, 100, 500)
}

func TestLatestTrialStandsForTheBytesAfterIt(t *testing.T) {
	x, rng := trials{pending: 200}, rand.New(rand.NewPCG(1, 1))
	x.record(0, sizes{0, 0}, rng)
	x.pending = 100
	x.record(0, sizes{1, 0.5}, rng)
	x.pending = 100
	if got, want := x.left(), (sizes{0.5, 0.25}); got != want {
		t.Errorf("%v of the bytes are left, not %v", got, want)
	}
}
