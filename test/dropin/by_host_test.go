//go:build linux

package dropin

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// timedOut is netlab's status for a job that outlasted its limit.
const timedOut = 124

// byHost is a job in which plans that know the hosts make every call that they can.
func byHost(ranks, perHost int) testenv.Job {
	return testenv.Job{Ranks: ranks, PerHost: perHost, Env: []string{always, "SKEIN_MIN_BYTES=4MiB"}}
}

func TestCallsByHostMatchPlainMPI(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		program := compile(t, m, "by_host")
		compare := func(job testenv.Job, steps, threads int) *outcome {
			o := run(t, m, job, program, strconv.Itoa(job.Ranks), strconv.Itoa(steps), strconv.Itoa(threads))
			wantOnce(t, o.Stdout, "same as MPI\n")
			return o
		}
		if m.Family != testenv.OpenMPI { // The others spin, and so crawl with more ranks than cores.
			if o := compare(byHost(3, 2), 120, 1); o.report.HostPlans.Calls < 100 {
				t.Errorf("too few calls were made by host\n%s", o.report.Table())
			}
			if o := compare(byHost(5, 2), 30, 1); o.report.HostPlans.Calls < 30 {
				t.Errorf("too few calls were made by host on 3 hosts\n%s", o.report.Table())
			}
			return
		}
		o := compare(byHost(8, 3), 300, 1)
		for call := range strings.FieldsSeq("allreduce reduce bcast allgather allgatherv alltoall alltoallv alltoallw gather gatherv scatter scatterv") {
			if o.report.Calls[call].NotCompressed["by_host"].Calls == 0 || o.report.HostPlans.Vetoed == 0 {
				t.Errorf("no %s was made by host, or no call was vetoed\n%s", call, o.report.Table())
			}
		}
		if o = compare(byHost(7, 2), 30, 2); o.report.HostPlans.Calls == 0 {
			t.Errorf("no thread's call was made by host\n%s", o.report.Table())
		}
		if o = compare(testenv.Job{Ranks: 5, PerHost: 2}, 2400, 1); o.report.HostPlans.Calls == 0 || o.report.HostPlans.Won+o.report.HostPlans.Lost == 0 {
			t.Errorf("the default settings led to no trial\n%s", o.report.Table())
		}
	})
}

func TestCallsByHostTakeAbsoluteAddresses(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		if m.Family != testenv.OpenMPI {
			return // The others spin with more ranks than cores.
		}
		o := run(t, m, testenv.Job{Ranks: 4, PerHost: 2}, compile(t, m, "by_host_bottom"))
		wantOnce(t, o.Stdout, "right\n")
		if o.report.HostPlans.Calls == 0 {
			t.Errorf("no call was made by host\n%s", o.report.Table())
		}
	})
}

func TestCallsByHostSpareTheLink(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		if m.Family != testenv.OpenMPI {
			return // The plans do not depend on the MPI, and the others spin with more ranks than cores.
		}
		program := compile(t, m, "by_host")
		const ranks, perHost, hosts, times, long = 8, 4, 2, 40, 64 << 10
		sent := func(job testenv.Job, call string, length int) (packets, bytes int) {
			out := run(t, m, job, program, "loop", call, strconv.Itoa(length), strconv.Itoa(times)).Stdout
			if _, err := fmt.Sscan(out, &packets, &bytes); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			return packets, bytes
		}
		plain, _ := sent(testenv.Job{Ranks: ranks, PerHost: perHost, Env: []string{"SKEIN_MODE=off"}}, "alltoall", 1024)
		if packets, _ := sent(byHost(ranks, perHost), "alltoall", 1024); packets > plain/3 {
			t.Errorf("an Alltoall took %d packets by host, and %d by MPI", packets, plain)
		}
		for call, copies := range map[string]int{"bcast": hosts - 1, "allgather": (hosts - 1) * ranks} {
			if _, bytes := sent(byHost(ranks, perHost), call, long); bytes > times*copies*long*105/100 {
				t.Errorf("%s sent %d bytes, where one copy for each host is %d", call, bytes, times*copies*long)
			}
		}
	})
}

func TestABoundLeavesAPlanItsTrial(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		job := testenv.Job{Ranks: 3, PerHost: 2, Env: []string{"SKEIN_BOUND_ALLTOALL=pointwise:1e-6"}}
		if o := run(t, m, job, compile(t, m, "by_host"), "loop", "alltoall", "8192", "20"); o.report.Calls["alltoall"].NotCompressed["by_host"].Calls == 0 {
			t.Errorf("no call was tried by host\n%s", o.report.Table())
		}
	})
}

func TestCallsByHostNeedNoSharedMemory(t *testing.T) {
	// Each rank gets a /dev/shm of its own that is full. Only netlab's folder there, which the launcher uses, has room.
	const fill = `mount -t tmpfs -o size=4k none "$0" && mkdir "$0/netlab" && mount --bind /dev/shm/netlab "$0/netlab" &&
		mount --rbind "$0" /dev/shm && ! head -c 1M /dev/zero >/dev/shm/full && exec "$@"`
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		if m.Family != testenv.OpenMPI {
			return // MPI's own shared memory must go elsewhere, which Open MPI's variables arrange.
		}
		job := byHost(4, 2)
		job.Env = append(job.Env, "OMPI_MCA_btl_vader_backing_directory=/dev/shm/netlab", "OMPI_MCA_btl_sm_backing_directory=/dev/shm/netlab")
		o := run(t, m, job, "unshare", "--mount", "sh", "-c", fill, t.TempDir(), compile(t, m, "by_host"), "1", "60", "1")
		if wantOnce(t, o.Stdout, "same as MPI\n"); o.report.HostPlans.Calls == 0 {
			t.Errorf("no call was made by host\n%s", o.report.Table())
		}
	})
}

func TestCallsByHostEndWithAKilledRank(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		job := byHost(4, 2)
		job.Env, job.Limit = append(job.Env, preload(t)), 30*time.Second
		if r := m.Run(t, job, compile(t, m, "by_host"), "killed"); r.Status == 0 || r.Status == timedOut || strings.Contains(r.Stdout, "passed") {
			t.Errorf("a job with a killed rank ended with status %d:\n%s", r.Status, r.Output())
		}
	})
}
