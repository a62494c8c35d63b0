// Package netlab tests bench/netlab, which the published figures rest on.
package netlab

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// netlab runs the script, or ends the test if it cannot run here.
func netlab(t *testing.T, args ...string) testenv.Result {
	t.Helper()
	testenv.Tool(t, "tc")
	if r := testenv.Run(t, testenv.Job{}, testenv.Tool(t, "unshare"), "--net", "--mount", "true"); r.Status != 0 {
		testenv.Missing(t, "the right to make network namespaces: %s", r.Stderr)
	}
	return testenv.Run(t, testenv.Job{}, filepath.Join(testenv.Root(t), "bench", "netlab"), args...)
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

// The drop-in must compress between hosts, with several ranks on each, over real TCP.
func TestDropInAcrossHosts(t *testing.T) {
	root, dir := testenv.Root(t), t.TempDir()
	collbench, data := filepath.Join(dir, "collbench"), filepath.Join(root, "internal", "data", "sample", "navy_uwind.f32")
	testenv.Run(t, testenv.Job{Dir: root}, testenv.Tool(t, "mpicc.openmpi"), "-O2", "bench/collbench.c", "-o", collbench, "-ldl", "-lm").OK(t)
	testenv.Run(t, testenv.Job{Dir: root}, "sh", "preload/build.sh", dir).OK(t)
	for _, call := range []string{"allreduce", "bcast"} {
		out := netlab(t, "-t", "30", "-n", "5", "-p", "2", "-r", "none", "-e", "LD_PRELOAD="+filepath.Join(dir, "libskein.so"),
			"-e", "SKEIN_MODE=always", "-e", "SKEIN_BOUND=rel:1e-4", "-e", "SKEIN_LOSSY_CALLS=all",
			collbench, call, data, "262144", "rel:1e-4", "1").OK(t).Stdout
		var ratio float64
		_, rest, _ := strings.Cut(out, "wire_ratio=")
		if _, err := fmt.Sscan(rest, &ratio); err != nil || ratio < 2.5 || !strings.HasSuffix(out, " right\n") {
			t.Errorf("%s: %s", call, out)
		}
	}
}
