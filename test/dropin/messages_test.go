//go:build linux

package dropin

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// wantMessagesCompressed checks that at least a share of the bytes of messages were rounded or sampled, and would shrink.
func (o *outcome) wantMessagesCompressed(t *testing.T, share float64) {
	t.Helper()
	all := o.report.PointToPoint
	if z := all.Compressed; z.WireBytes >= z.RawBytes || float64(z.Bytes) < share*float64(all.Bytes) {
		t.Errorf("less than %v of the messages' bytes were compressed\n%s", share, o.report.Table())
	}
}

func (o *outcome) wantAllMessagesCompressed(t *testing.T) {
	t.Helper()
	o.wantMessagesCompressed(t, 1)
}

func (o *outcome) wantNoMessageCompressed(t *testing.T) {
	t.Helper()
	if all := o.report.PointToPoint; all.Calls == 0 || all.Compressed.Calls != 0 {
		t.Errorf("want messages, and none compressed\n%s", o.report.Table())
	}
}

// runUncounted is run without the report, which keeps calls off the hooks' quick paths.
func runUncounted(t *testing.T, m testenv.MPI, job testenv.Job, program string, args ...string) *outcome {
	t.Helper()
	job.Env = append([]string{preload(t)}, job.Env...)
	return &outcome{Result: m.Run(t, job, program, args...).OK(t)}
}

func TestMessagesMatchPlainMPI(t *testing.T) {
	jobs := []struct {
		ranks, rounds, threads int
		bound, level           string
		openMPIOnly            bool // MPICH spins, and so crawls with more threads than cores
	}{
		{2, 200, 0, "exact", "fast", false},
		{2, 60, 1, "abs:1e-4", "dense", false},
		{3, 40, 0, "rel:1e-4", "fast", true},
		{2, 20, 3, "pointwise:1e-3", "fast", true},
	}
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program := compile(t, m, "messages")
		for seed, j := range jobs {
			if j.openMPIOnly && m.Family != testenv.OpenMPI {
				continue
			}
			t.Run(fmt.Sprintf("%d ranks, %d threads, %s", j.ranks, j.threads, j.bound), func(t *testing.T) {
				args := []string{strconv.Itoa(seed), strconv.Itoa(j.rounds), strconv.Itoa(j.threads)}
				hash, _, _ := strings.Cut(m.Run(t, on(j.ranks), program, args...).OK(t).Stdout, "changed 0\n")
				job := on(j.ranks, always, "SKEIN_LOSSY_CALLS=send", "SKEIN_BOUND="+j.bound, "SKEIN_LEVEL="+j.level)
				check := func(o *outcome) {
					wantOnce(t, o.Stdout, hash)
					o.wantChanged(t, j.bound)
				}
				o := run(t, m, job, program, args...)
				check(o)
				o.wantMessagesCompressed(t, 0.6)
				if j.threads == 0 {
					check(runUncounted(t, m, job, program, args...))
				}
			})
		}
	})
}

// promises gives the arguments of testdata/promises.c.
func promises(t *testing.T, level string, cases ...string) []string {
	t.Helper()
	return append([]string{level, filepath.Join(t.TempDir(), "file")}, cases...)
}

func TestMessagesKeepMPIsPromises(t *testing.T) {
	const bound = "SKEIN_BOUND=abs:1e-3 "
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program := compile(t, m, "promises")
		each := []string{"synchronous", "buffered", "buffered_again", "freed_sends", "freed_receive", "handlers"}
		for level, last := range map[string][]string{"single": {"extensions"}, "multiple": {"threads", "finalize"}} {
			t.Run(level, func(t *testing.T) {
				cases := slices.Concat(each, last)
				o := run(t, m, on(2, always), program, promises(t, level, cases...)...)
				o.wantCases(t, cases)
				o.wantMessagesCompressed(t, 0.6)
				runUncounted(t, m, on(2, always), program, promises(t, level, cases...)...).wantCases(t, cases)
			})
		}

		t.Run("files stay exact", func(t *testing.T) {
			job := on(2, always, everythingLossy, "SKEIN_BOUND=abs:1e-3", "SKEIN_BYTES_AS=float32", "SKEIN_MIN_BYTES=64", "OMPI_MCA_io=^ompio")
			wantOnce(t, run(t, m, job, program, promises(t, "single", "file", "losses")...).Stdout, "ok file\nfloat byte ok losses\n")
		})

		for settings, lossy := range map[string]string{
			bound: "",
			bound + allLossy + " SKEIN_BYTES_AS=float32":        "",
			bound + "SKEIN_LOSSY_CALLS=send":                    "float ",
			bound + everythingLossy + " SKEIN_BOUND_SEND=exact": "",
			"SKEIN_BOUND_SEND=rel:1e-4 SKEIN_BYTES_AS=float32":  "float byte ",
		} {
			t.Run(settings, func(t *testing.T) {
				o := run(t, m, on(2, append(strings.Fields(settings), always)...), program, promises(t, "single", "losses")...)
				if o.wantAllMessagesCompressed(t); o.Stdout != lossy+"ok losses\n" {
					t.Errorf("want %q to be lossy: %s", lossy, o.Stdout)
				}
			})
		}

		for name, env := range map[string][]string{"AdaComp's rules": {"ADACOMP_MODE=2"}, "one host": {"SKEIN_BOUND_SEND=abs:1e-3"}} {
			t.Run(name, func(t *testing.T) {
				o := run(t, m, on(2, env...), program, promises(t, "single", "losses")...)
				if o.wantNoMessageCompressed(t); o.Stdout != "ok losses\n" {
					t.Errorf("these are lossy: %s", o.Stdout)
				}
			})
		}
	})
}

func TestRoundedMessagesMayBeLeftCancelledOrTruncated(t *testing.T) {
	cases := []string{"overwritten", "one_way", "backwards", "cancelled", "truncated", "never_received"}
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		o := run(t, m, on(2, always, "SKEIN_LOSSY_CALLS=send", "SKEIN_BOUND=abs:1e-6"), compile(t, m, "history"), cases...)
		o.wantCases(t, cases)
		o.wantMessagesCompressed(t, 0.99)
	})
}

// The rank that holds Go code keeps the other from rounding too.
func TestGoExecutableGetsPlainMessages(t *testing.T) {
	host := goHost(t)
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		plugin, program := compile(t, m, "one_message", "-shared", "-fPIC"), compile(t, m, "one_message")
		r := runUncounted(t, m, on(2, always, "SKEIN_BOUND_SEND=abs:1e-2"), "sh", "-c", lastRankRuns(`exec "$1" "$2"`), program, host, plugin)
		wantOnce(t, r.Stderr, "holds Go code")
		wantOnce(t, r.Stdout, "received")
	})
}
