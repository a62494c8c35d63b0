//go:build slow

package netlab

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

// sentByHosts adds up the lines of the case "counters".
func sentByHosts(stdout string) (sum float64) {
	hosts := map[string]float64{}
	for line := range strings.Lines(stdout) {
		var host string
		var sent float64
		if _, err := fmt.Sscanf(line, "sent %s %g", &host, &sent); err == nil {
			hosts[host] = sent
		}
	}
	for _, sent := range hosts {
		sum += sent
	}
	return sum
}

func (l lab) reportAgreesWithCounters(t *testing.T) {
	program := l.compile(t, "test/dropin/testdata/budget.c")
	for ranks, cases := range map[string][]string{"-n 2": {"wholes", "parts", "scans", "window"}, "-n 4 -p 2": {"parts", "window"}} {
		command := slices.Concat([]string{program}, cases, []string{"counters"})
		plain, off := l.run(t, ranks+" -r 1gbit -e SKEIN_MODE=off", command...)
		sent, always := l.run(t, ranks+" -r 1gbit -e SKEIN_MODE=always -e SKEIN_HISTORY=0 -e SKEIN_BOUND=abs:1e-3", command...)
		wantCompressed(t, &always, "alltoall", "alltoallv")
		for what, c := range map[string]struct {
			reported int64
			counted  float64
		}{
			"plain bytes in mode off": {off.Network.PlainBytes, sentByHosts(plain)},
			"sent bytes in mode off":  {off.Network.SentBytes, sentByHosts(plain)},
			"plain bytes":             {always.Network.PlainBytes, sentByHosts(plain)},
			"sent bytes":              {always.Network.SentBytes, sentByHosts(sent)},
		} {
			if !(math.Abs(float64(c.reported)/c.counted-1) < 0.05) {
				t.Errorf("%s: %s are %d, and the interfaces counted %.0f", ranks, what, c.reported, c.counted)
			}
		}
	}
}
