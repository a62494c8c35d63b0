package observer

import (
	"math/rand/v2"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/report"
)

const (
	// At first every piece of a stratum is due for a trial. The mean gap between trials then grows by one for each exactThinning
	// pieces, up to exactGap. Under a bound it grows faster and further.
	exactThinning, exactGap = 16, 16
	lossyThinning, lossyGap = 2, 128
	// However short the time for trials is, a stratum's untried bytes stay under these multiples of its tried ones.
	exactUntried, lossyUntried = 0.5, 4
)

// kind is what the pieces of a stratum have in common. They tend to shrink alike.
type kind struct {
	call                      config.Call
	size, width               int // the number of bits in their length, and the length of their floats
	private, repeats, rounded bool
}

// A stratum, as in stratified sampling, is all the pieces of one kind. Some of them are tried under each bound.
type stratum struct {
	pieces        int
	bytes, copies float64
	series        [len(report.ForecastBounds)]trials
	latest        float64 // the share of the last piece that Observer.Estimate tried which was left
}

// sizes is what pieces would shrink to, without history and with it.
type sizes struct{ alone, withHistory float64 }

func (a sizes) least(b sizes) sizes {
	return sizes{min(a.alone, b.alone), min(a.withHistory, b.withHistory)}
}

// trials is the samples that were encoded under one bound. Each stands for the bytes since the one before.
type trials struct {
	wait           int // pieces
	pending, tried float64
	mostPending    float64
	sizes                // of the bytes that are tried
	last           sizes // the shares that the latest trial left
	speed          speed
}

// due counts a piece for a bound, and reports whether it is to be tried. The gaps are
// random, since fixed ones could fall in step with the program.
func (s *stratum) due(bound int, bytes float64, rng *rand.Rand) bool {
	x := &s.series[bound]
	if x.pending += bytes; x.wait > 0 {
		x.wait--
		return false
	}
	gap := min(s.pieces/exactThinning, exactGap)
	if bound > 0 {
		gap = min(s.pieces/lossyThinning, lossyGap)
	}
	x.wait = rng.IntN(2*gap + 1)
	return true
}

// stale reports whether so many bytes have passed that a trial cannot wait.
func (x *trials) stale() bool { return x.pending >= x.mostPending }

// record takes the result of a trial: the shares of a piece that were left.
func (x *trials) record(bound int, left sizes, rng *rand.Rand) {
	x.alone, x.withHistory = x.alone+left.alone*x.pending, x.withHistory+left.withHistory*x.pending
	x.tried, x.pending, x.last = x.tried+x.pending, 0, left
	untried := exactUntried
	if bound > 0 {
		untried = lossyUntried
	}
	x.mostPending = untried * x.tried * rng.Float64() // At random, for the same reason as the gaps.
}

// left gives the shares of all the bytes that would be left. Data drifts as a program runs, so the latest
// trial also stands for the bytes after it.
func (x *trials) left() sizes {
	all := x.tried + x.pending
	return sizes{(x.alone + x.last.alone*x.pending) / all, (x.withHistory + x.last.withHistory*x.pending) / all}
}
