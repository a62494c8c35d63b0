//go:build linux

package dropin

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// alongEdges names Alltoallw and the neighborhood collectives, in all their forms.
var alongEdges = []string{"alltoallw", "neighbor"}

func TestRandomCallsAlongEdgesMatchPlainMPI(t *testing.T) {
	jobs := []struct {
		ranks, batches      int
		forms, bound, lossy string
		openMPIOnly         bool // MPICH spins, and so crawls with more ranks than cores
	}{
		{2, 150, "bip", finest, "everything", false},
		{2, 60, "bip", "pointwise:1e-3", "alltoallw,neighbor", false},
		{2, 40, "b", "exact", "everything", false},
		{3, 12, "bip", "rel:1e-4", "everything", false},
		{4, 45, "bip", finest, "everything", true},
		{6, 24, "bip", "abs:1e-3", "everything", true},
	}
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program := compile(t, m, "edges")
		for seed, j := range jobs {
			if j.openMPIOnly && m.Family != testenv.OpenMPI {
				continue
			}
			if m.Vendor() == "Intel(R) MPI" { // 2021.17's own persistent collectives are unsound.
				j.forms = strings.ReplaceAll(j.forms, "p", "i")
			}
			t.Run(fmt.Sprintf("%d ranks, %s", j.ranks, j.bound), func(t *testing.T) {
				job := on(j.ranks, always, minBytes, "SKEIN_BOUND="+j.bound, "SKEIN_LOSSY_CALLS="+j.lossy)
				o := run(t, m, job, program, strconv.Itoa(seed), strconv.Itoa(j.batches), j.forms)
				o.wantCompressed(t, alongEdges...)
				o.wantChanged(t, j.bound)
			})
		}
	})
}

func TestLossAlongEdgesIsAskedForByName(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program := compile(t, m, "edges")
		for settings, lossy := range map[string]string{
			"SKEIN_LOSSY_CALLS=all,ialltoall,iallgather":               "",
			"SKEIN_LOSSY_CALLS=alltoallw":                              "alltoallw",
			"SKEIN_BOUND_NEIGHBOR=abs:1e-5":                            "neighbor",
			"SKEIN_BOUND_ALLTOALLW=exact SKEIN_LOSSY_CALLS=everything": "neighbor",
		} {
			t.Run(settings, func(t *testing.T) {
				o := run(t, m, on(2, append(strings.Fields(settings), always, minBytes, "SKEIN_BOUND=abs:1e-3")...), program, "1", "30", "bi")
				o.wantCompressed(t, alongEdges...)
				if unchanged := strings.Contains(o.Stdout, "changed 0\n"); unchanged != (lossy == "") {
					t.Errorf("the program says: %s", o.Stdout)
				}
				for _, call := range alongEdges {
					if bounded := o.report.Calls[call].Compressed.LargestBound > 0; bounded != (call == lossy) {
						t.Errorf("%s has the wrong bound\n%s", call, o.report.Table())
					}
				}
			})
		}
	})
}
