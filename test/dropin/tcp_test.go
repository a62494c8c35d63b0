//go:build linux

package dropin

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// overTCP is a job of one rank a host.
func overTCP(ranks int, env ...string) testenv.Job {
	return testenv.Job{Ranks: ranks, PerHost: 1, Env: env}
}

// eachTransport runs f for each way in which each MPI can use TCP. programs holds the given programs from testdata.
func eachTransport(t *testing.T, names []string, f func(t *testing.T, m testenv.MPI, transport, programs []string)) {
	t.Helper()
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		var programs []string
		for _, name := range names {
			programs = append(programs, compile(t, m, name))
		}
		for name, transport := range m.TCPTransports() {
			t.Run(name, func(t *testing.T) { f(t, m, slices.Clip(transport), programs) })
		}
	})
}

// wantSocketRatio checks that the socket layer compressed at least some bytes, by at least some ratio.
func (o *outcome) wantSocketRatio(t *testing.T, bytes int64, least float64) {
	t.Helper()
	s := o.report.Sockets
	if ratio := float64(s.CompressedBytes) / float64(s.FrameBytes); s.CompressedBytes < bytes || !(ratio >= least) || !s.Measured {
		t.Errorf("want %d bytes compressed on the sockets, by %v or more: %+v\n%s", bytes, least, s, o.report.Table())
	}
}

func (o *outcome) wantSocketsLeftAlone(t *testing.T) {
	t.Helper()
	if s := o.report.Sockets; s.CompressedBytes != 0 {
		t.Errorf("want nothing compressed on the sockets: %+v\n%s", s, o.report.Table())
	}
}

// beneathBytes is most of the array that each case of testdata/beneath.c moves.
const beneathBytes = 300_000

func TestMessagesOverTCPMatchPlainMPI(t *testing.T) {
	eachTransport(t, []string{"messages"}, func(t *testing.T, m testenv.MPI, transport, programs []string) {
		// Without Skein too, MPICH 5.0 and MVAPICH 4.1 hang in this program over UCX's TCP, Open MPI's progress thread
		// often stalls in it, and probes of libfabric's sockets provider give wrong lengths. The next test covers those transports.
		for _, faulty := range []string{"MPIR_CVAR_CH4_NETMOD=ucx", "OMPI_MCA_btl_tcp_progress_thread=1", "FI_PROVIDER=sockets"} {
			if slices.Contains(transport, faulty) {
				return
			}
		}
		for seed, j := range []struct {
			rounds, threads int
			bound           string
		}{{60, 0, "exact"}, {20, 1, "rel:1e-4"}} {
			args := []string{strconv.Itoa(seed), strconv.Itoa(j.rounds), strconv.Itoa(j.threads)}
			hash, _, _ := strings.Cut(m.Run(t, on(2), programs[0], args...).OK(t).Stdout, "changed 0\n")
			o := run(t, m, overTCP(2, append(transport, always, "SKEIN_LOSSY_CALLS=send", "SKEIN_BOUND="+j.bound)...), programs[0], args...)
			wantOnce(t, o.Stdout, hash)
			o.wantChanged(t, j.bound)
			o.wantSocketRatio(t, o.report.PointToPoint.Bytes/2, 1.1)
		}
	})
}

func TestSocketsCompressAllThatMPISends(t *testing.T) {
	eachTransport(t, []string{"beneath", "history"}, func(t *testing.T, m testenv.MPI, transport, programs []string) {
		// Each case moves its array at least twice between the two ranks.
		cases := []string{"one_sided", "non_blocking", "shift"}
		o := run(t, m, overTCP(2, append(transport, always)...), programs[0], cases...)
		o.wantCases(t, cases)
		o.wantSocketRatio(t, (4+3+2)*beneathBytes, 2)

		cases = []string{"overwritten", "one_way", "backwards"}
		o = run(t, m, overTCP(2, append(transport, always, "SKEIN_HISTORY=8MiB")...), programs[1], cases...)
		o.wantCases(t, cases)
		o.wantSocketRatio(t, o.report.PointToPoint.Bytes/2, 1.25*withoutHistory)
	})
}

func TestSocketLayerKeepsToItsOwn(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		if m.Family != testenv.OpenMPI {
			return // These do not depend on the transport, and MPICH spins with more ranks than cores.
		}
		program := compile(t, m, "beneath")
		check := func(name string, job testenv.Job, cases string, want func(*testing.T, *outcome)) {
			t.Run(name, func(t *testing.T) {
				o := run(t, m, job, program, strings.Fields(cases)...)
				o.wantCases(t, strings.Fields(cases))
				want(t, o)
			})
		}
		alone := func(t *testing.T, o *outcome) { o.wantSocketsLeftAlone(t) }
		check("default settings, on unequal hosts", testenv.Job{Ranks: 5, PerHost: 2, Rate: "250mbit"}, "shift file", func(t *testing.T, o *outcome) {
			o.wantSocketRatio(t, 6*beneathBytes, 2)
		})
		check("paused, and the program's own socket", overTCP(2, always), "paused own_socket", alone)
		check("no memory", overTCP(2, always, "SKEIN_SOCKET_MEMORY=0"), "shift", alone)
		// Whoever connects to whom, some rank has memory left for an offer. Of three ranks, each might spend its own on making one.
		check("little memory", overTCP(4, always, "SKEIN_SOCKET_MEMORY=48KiB"), "shift", func(t *testing.T, o *outcome) {
			if s := o.report.Sockets; s.Compressing == 0 || s.Compressing > 8 || s.Connections != 12 {
				t.Errorf("each rank has memory for two of its three connections: %+v", s)
			}
		})
		bypass := cc(t, "libround.so", "-shared", "-fPIC", "testdata/round_libc.c")
		for name, libraries := range map[string]string{"before": bypass + ":" + installed(t, "lib/libskein.so"), "after": installed(t, "lib/libskein.so") + ":" + bypass} {
			job := overTCP(2, always, "LD_PRELOAD="+preloadedFirst+libraries)
			check("reads go round the C library "+name+" Skein", job, "shift", func(t *testing.T, o *outcome) {
				if name == "before" {
					o.wantSocketsLeftAlone(t)
					wantOnce(t, o.report.Table(), "the transport of 2 ranks goes round the C library")
				} else { // Skein's hooks come first, and hand the calls on.
					o.wantSocketRatio(t, 2*beneathBytes, 2)
				}
			})
		}
	})
}

// MPI polls every connection in every wait, so those that the program does not need slow all its messages.
func TestSettingUpOpensFewConnections(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		if m.Family != testenv.OpenMPI {
			return // The others spin with more ranks than cores.
		}
		const ranks = 16
		program := compile(t, m, "connections")
		count := func(r testenv.Result) int {
			sockets, err := strconv.Atoi(strings.TrimSpace(r.Stdout))
			if err != nil {
				t.Fatalf("%v\n%s", err, r.Stderr)
			}
			return sockets
		}
		job := testenv.Job{Ranks: ranks, PerHost: ranks / 2}
		plain := count(m.Run(t, job, program))
		job.Env = []string{"SKEIN_SUM_ORDER=any"} // A new communicator then agrees on its tags.
		if with := count(run(t, m, job, program).Result); with > plain+3*ranks {
			t.Errorf("the ranks have %d sockets, and %d under plain MPI", with, plain)
		}
	})
}
