//go:build linux

package dropin

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// verboseCall is AdaComp's line for a call, and then the test program's.
var verboseCall = regexp.MustCompile(`(?m)^ADACOMP,(\w+),(\w+),(\d+),\d+\.\d,(\d+\.\d\d),(\d+\.\d{6})\nERROR,(.*)$`)

func TestAdaComp(t *testing.T) {
	const counts = "2047 2048 32767 32768 65536"
	dir := t.TempDir()
	writeFile(t, dir, "adacomp.conf", "ADACOMP_VERBOSE=1\r\nADACOMP_MODE=3\r\n")
	writeFile(t, dir, "tuned.conf", "ADACOMP_VERBOSE=1\nADACOMP_MODE=4\nADACOMP_THRESHOLD_LOSSLESS=10\nADACOMP_THRESHOLD_LOSSY=3e3\n"+
		"ADACOMP_THRESHOLD_PIPELINE=2000\nADACOMP_PIPELINE_CHUNKS=7\nADACOMP_ERROR_BOUND=1\nADACOMP_ZSTD_LEVEL=9\n")
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program := compile(t, m, "adacomp")
		for _, c := range []struct {
			name, env, counts, tiers string
			bound                    float64
		}{
			{"by name", "LD_PRELOAD=" + installed(t, "lib/libadacomp.so"), counts, "RAW LOSSLESS LOSSLESS LOSSY LOSSY", 1e-4},
			{"mode 0", "ADACOMP_MODE=0", "65536", "RAW", 0},
			{"mode 1", "ADACOMP_MODE=1", "500 65536", "LOSSLESS LOSSLESS", 0},
			{"mode 2", "ADACOMP_MODE=2 SKEIN_LOSSY_CALLS=gather", "500 65536", "LOSSY LOSSY", 1e-4},
			{"mode 4", "ADACOMP_MODE=4", counts, "RAW LOSSLESS LOSSLESS LOSSY PIPELINED_LOSSY", 1e-4},
			{"every key", "ADACOMP_CONFIG=tuned.conf ADACOMP_ERROR_BOUND=1d-2", "9 1999 2000 3000", "RAW LOSSLESS PIPELINED_LOSSLESS PIPELINED_LOSSY", 1e-2},
		} {
			t.Run(c.name, func(t *testing.T) {
				counts, tiers := strings.Fields(c.counts), strings.Fields(c.tiers)
				o := run(t, m, testenv.Job{Ranks: 2, Dir: dir, Env: strings.Fields(c.env)}, program, counts...)
				lines := verboseCall.FindAllStringSubmatch(o.Stdout, -1)
				if len(lines) != 3*len(counts) || strings.Count(o.Stdout, "ADACOMP,") != len(lines)+1 {
					t.Fatalf("not a line for each float call and the Bcast of doubles:\n%s", o.Stdout)
				}
				for i, line := range lines {
					call, tier := []string{"ALLREDUCE", "REDUCE", "BCAST"}[i%3], tiers[i/3]
					if call != "ALLREDUCE" {
						tier = strings.TrimPrefix(tier, "PIPELINED_")
					}
					if line[1] != call || line[2] != tier || line[3] != counts[i/3] || !figuresFit(line, c.bound) {
						t.Errorf("for %s, %s, %s values, bound %g:\n%s", call, tier, counts[i/3], c.bound, line[0])
					}
				}
				if noticed := strings.Contains(o.Stderr, "lossy compression is on"); noticed != (c.bound > 0) {
					t.Errorf("stderr is %q", o.Stderr)
				}
			})
		}
	})
}

// figuresFit checks a verboseCall's ratio, accuracy and real error against its tier.
func figuresFit(line []string, bound float64) bool {
	var figures [3]float64
	for i := range figures {
		figures[i], _ = strconv.ParseFloat(line[4+i], 64)
	}
	ratio, claimed, actual := figures[0], 1-figures[1]/100, figures[2]
	switch strings.TrimPrefix(line[2], "PIPELINED_") {
	case "RAW":
		return ratio == 1 && claimed == 0 && actual == 0
	case "LOSSLESS":
		return ratio >= 0.95 && claimed == 0 && actual == 0
	}
	// Rank 0 encodes in an Allreduce, and need not in the other calls, where it receives.
	measured := line[1] != "ALLREDUCE" || claimed > bound/100
	return ratio > 1.5 && actual > 0 && actual <= bound && claimed <= bound+1e-8 && measured
}
