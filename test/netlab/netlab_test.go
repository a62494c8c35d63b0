// Package netlab tests bench/netlab, which the published figures rest on, and
// uses it to test the drop-in between hosts.
package netlab

import (
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// netlab runs the script, or ends the test if it cannot run here.
func netlab(t *testing.T, args ...string) testenv.Result {
	t.Helper()
	return testenv.Run(t, testenv.Job{}, testenv.Netlab(t), args...)
}

func TestNetlabPutsSeveralRanksOnAHost(t *testing.T) {
	for _, family := range []string{"openmpi", "mpich"} {
		testenv.Tool(t, "mpirun."+family)
		hosts := strings.Fields(netlab(t, "-m", family, "-n", "5", "-p", "2", "hostname").OK(t).Stdout)
		if slices.Sort(hosts); !slices.Equal(hosts, []string{"node1", "node1", "node2", "node2", "node3"}) {
			t.Errorf("%s: the ranks are on %v", family, hosts)
		}
	}
}

func TestNetlabNamesBadOptions(t *testing.T) {
	for _, option := range [][]string{{"-n", "0"}, {"-p", "two"}, {"-l", "100"}, {"-r", "fast"}} {
		if r := netlab(t, option[0], option[1], "true"); r.Status != 2 || !strings.Contains(r.Stderr, "'"+option[1]+"'") {
			t.Errorf("%v: status %d and %q", option, r.Status, r.Stderr)
		}
	}
}
