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

// MPI's own Allgathers and short collectives send a part between two hosts several times over.
// Without history the crumbs are too short to compress, so only a plan can spare their bytes.
func (l lab) reportCreditsPlans(t *testing.T) {
	program := l.compile(t, "test/dropin/testdata/budget.c")
	for name, settings := range map[string]string{"gathers": "-e SKEIN_MODE=always", "crumbs": "-e SKEIN_HISTORY=0"} {
		plain, off := l.run(t, "-n 4 -p 2 -r 20mbit -e SKEIN_MODE=off", program, name, "counters")
		_, d := l.run(t, "-n 4 -p 2 -r 20mbit "+settings, program, name)
		// On a busy machine the plan may lose a trial, and it then makes too few of the calls to judge by.
		for tries := 1; name == "crumbs" && 3*d.HostPlans.Calls < 2*d.Calls["allreduce"].Calls && tries < 8; tries++ {
			_, d = l.run(t, "-n 4 -p 2 -r 20mbit "+settings, program, name)
		}
		counted := sentByHosts(plain)
		if math.Abs(float64(d.Network.PlainBytes)/counted-1) > 0.1 || float64(d.Network.SentBytes) > 0.8*counted {
			t.Errorf("%s: the interfaces counted %.0f bytes without Skein\n%s", name, counted, d.Table())
		}
		if name == "crumbs" && math.Abs(float64(d.Network.PlainMessages)/float64(off.Network.SentMessages)-1) > 0.1 {
			t.Errorf("plain MPI sent %d messages\n%s", off.Network.SentMessages, d.Table())
		}
	}
}

func (l lab) verdicts(t *testing.T) {
	program := l.compile(t, "test/dropin/testdata/limited.c")
	for _, c := range []struct{ name, options, want string }{
		{"computing", "-n 2 -r 50mbit", "computing"},
		{"waiting", "-n 4 -p 2 -r 50mbit", "waiting"},
		{"messages", "-n 2 -r none", "messages"},
		{"integers", "-n 2 -r 30mbit", "bandwidth"},
		{"reals", "-n 2 -r 30mbit -e SKEIN_MODE=off", "bandwidth"},
	} {
		_, d := l.run(t, c.options, program, c.name)
		if d.Verdict.LimitedBy != c.want || strings.Contains(d.Table(), "skein tune") != (c.name == "reals") {
			t.Errorf("%s: want the verdict %s, and a bound advised only for floats\n%s", c.name, c.want, d.Table())
		}
		m := d.Matrix
		if sum := m.Bytes[0][1] + m.Bytes[1][0]; m.Hosts[1].Name != "node2" || m.Hosts[1].Received != m.Bytes[0][1] || math.Abs(float64(sum-d.Network.SentBytes)) > 0.01*float64(sum)+2000 {
			t.Errorf("%s: the matrix does not add up\n%s", c.name, d.Table())
		}
	}
}
