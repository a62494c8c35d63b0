//go:build linux

package dropin

import (
	"math"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

const observe = "SKEIN_MODE=observe"

func (o *outcome) forecastRatio(t *testing.T) float64 {
	t.Helper()
	d := &o.report
	if d.Forecast == nil || d.Total.Compressed.Calls+d.PointToPoint.Compressed.Calls != 0 || d.Network.PlainBytes != 0 {
		t.Fatalf("want a forecast, nothing compressed, and nothing between hosts\n%s", d.Table())
	}
	return float64(d.Forecast.PlainBytes) / float64(d.Forecast.Outlooks[0].SentBytes)
}

func TestObserve(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		t.Run("predicts", func(t *testing.T) {
			program := compile(t, m, "history")
			for _, name := range []string{"overwritten", "collectives"} {
				compressed := run(t, m, on(2, always, everythingLossy, "SKEIN_BOUND="+finest), program, name)
				observed := run(t, m, on(2, observe), program, name)
				a, b := compressed.report.Total.Compressed, compressed.report.PointToPoint.Compressed
				want, got := float64(a.RawBytes+b.RawBytes)/float64(a.WireBytes+b.WireBytes), observed.forecastRatio(t)
				// Near-perfect predictions take under the bit and a half a value that a sample allows them.
				if want < 5 || math.Abs(1/got-1/want) > 0.03 {
					t.Errorf("%s: it predicts %.2f, and the ratio is %.2f", name, got, want)
				}
				wantOnce(t, observed.Stdout, m.Run(t, on(2), program, name).OK(t).Stdout)
			}
		})
		t.Run("changes nothing, even with a bound", func(t *testing.T) {
			for program, args := range map[string][]string{"differential": {"1", "150"}, "messages": {"1", "50", "0"}} {
				job := on(2, observe, minBytes, everythingLossy, "SKEIN_BOUND=pointwise:1e-3")
				o := run(t, m, job, compile(t, m, program), args...)
				if o.wantChanged(t, "exact"); o.forecastRatio(t) <= 1 || strings.Contains(o.Stderr, "skein") {
					t.Errorf("%s%s", o.Output(), o.report.Table())
				}
			}
		})
		t.Run("answers for a named cluster", func(t *testing.T) {
			forecast := func(settings ...string) *report.Forecast {
				return run(t, m, on(4, append(settings, observe, "SKEIN_LINK=100mbit")...), compile(t, m, "budget"), "parts").report.Forecast
			}
			apart, pairs, crowded := forecast(), forecast("SKEIN_RANKS_PER_HOST=2"), forecast("SKEIN_RANKS_PER_HOST=64")
			exact := pairs.Outlooks[0]
			if apart.Hosts != 4 || pairs.Hosts != 2 || 4*pairs.PlainBytes > 3*apart.PlainBytes || crowded.PlainBytes != pairs.PlainBytes ||
				math.Abs(pairs.LinkSeconds/(8*float64(pairs.PlainBytes)/2/100e6)-1) > 1e-9 || math.Abs(crowded.LinkSeconds/pairs.LinkSeconds-32) > 1e-9 ||
				!(exact.LeastSaved < exact.MostSaved) {
				t.Errorf("with 1, 2 and 64 ranks a host:\n%+v\n%+v\n%+v", apart, pairs, crowded)
			}
		})
		t.Run("reports on stderr", func(t *testing.T) {
			o := runUncounted(t, m, on(3, observe), compile(t, m, "sum"))
			wantOnce(t, o.Stderr, "about 1.0 MiB would cross between 3 hosts of 1 rank")
			if n := strings.Count(o.Stderr, "bit/s a rank"); n != 4 {
				t.Errorf("want four ratios that pay:\n%s", o.Stderr)
			}
		})
	})
}
