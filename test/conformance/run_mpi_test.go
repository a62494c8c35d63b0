package conformance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func TestOneFailedRankAbortsAnMPIJob(t *testing.T) {
	const variable = "SKEIN_TEST_FAILURE"
	if ranktest.IsRank(t) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		if os.Getenv(variable) == "SKEIN_MODE" && os.Getenv("OMPI_COMM_WORLD_RANK")+os.Getenv("PMI_RANK") == "1" {
			t.Setenv("SKEIN_MODE", "off")
		}
		_ = skein.Run(ctx, func(c *skein.Comm) error {
			failure := os.Getenv(variable)
			if failure == "no input" {
				defer must(skein.NewWindow(c, make([]int, 9))).Close()
			}
			switch {
			case c.Rank() != 1:
				return c.Barrier()
			case failure == "context canceled":
				onceBlocked(cancel)
				return errorOf(skein.Recv(c, []int{0}, 0, 0))
			case failure == "no input":
				return errors.New(failure)
			case failure == "without returning":
				runtime.Goexit()
			}
			panic("boom")
		})
		return
	}
	whole := t
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		for _, failure := range []string{"panic: boom", "no input", "without returning", "context canceled", "SKEIN_MODE"} {
			got := ranktest.Launch(t, whole, m, testenv.Job{Ranks: 3, Env: []string{variable + "=" + failure}, Limit: 30 * time.Second})
			if _, blame, _ := strings.Cut(got.Output(), "skein: rank 1: "); got.Status == 0 || !strings.Contains(blame, failure) {
				t.Errorf("%s: status %d\n%s", failure, got.Status, got.Output())
			}
		}
	})
}

// These launchers' variables come without their services, so MPI takes the process for a job of its own.
func TestARankOfAnotherLauncherNeverRunsAlone(t *testing.T) {
	if os.Getenv("SKEIN_TEST_LAUNCHED") != "" {
		fmt.Println(skein.Run(t.Context(), func(*skein.Comm) error { return nil }))
		return
	}
	whole := t
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		if !m.System() || m.Family != testenv.MPICH {
			return
		}
		for variable, want := range map[string]string{
			"MV2_COMM_WORLD_SIZE=4": "MVAPICH's mpirun_rsh started 4 processes",
			"MVP_COMM_WORLD_SIZE=4": "MVAPICH's mpirun_rsh started 4 processes",
			"PMI_ID=1":              "started this process as rank 1",
			"PALS_RANKID=3":         "PALS started this process as rank 3",
		} {
			env := []string{"SKEIN_TEST_LAUNCHED=1", "SKEIN_MPI_LIB=libmpich.so.12", "UCX_TLS=self,sm", variable}
			if out := testenv.Run(t, testenv.Job{Env: env}, must(os.Executable()), "-test.run=^"+whole.Name()+"$").Output(); !strings.Contains(out, want) {
				t.Errorf("with %s, want %q:\n%s", variable, want, out)
			}
		}
	})
}

func signalsStayGos(c *skein.Comm) {
	before, after := ring(c)
	got := must(skein.Irecv(c, []int{0}, before, 0))
	sent := make(chan error)
	// The delay lets many of TestSignals' signals arrive during the wait.
	time.AfterFunc(100*time.Millisecond, func() { sent <- skein.Send(c, []int{1}, after, 0) })
	must(got.Wait())
	check(<-sent)

	func() {
		defer func() { refused(fmt.Errorf("%v", recover()), "nil pointer") }()
		var missing *particle
		missing.ID++
	}()

	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	check(syscall.Kill(os.Getpid(), syscall.SIGINT))
	<-interrupts
}

func TestSignals(t *testing.T) {
	go func() { // from before Init to after Finalize
		for t.Context().Err() == nil {
			_ = syscall.Kill(os.Getpid(), syscall.SIGURG)
			time.Sleep(time.Millisecond)
		}
	}()
	if ranktest.IsRank(t) {
		check(skein.Run(t.Context(), suite{{"", signalsStayGos}}.cases()[0].Run))
		refused(skein.Run(t.Context(), func(*skein.Comm) error { return nil }), "Run")
		return
	}
	whole := t
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) { ranktest.Launch(t, whole, m, testenv.Job{Ranks: 2}).OK(t) })
}

func TestWrappingAProgramsCommunicator(t *testing.T) {
	dir := t.TempDir()
	library := filepath.Join(dir, "libguest.so")
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		if _, err := os.Stat(library); err != nil {
			testenv.Run(t, testenv.Job{Limit: 5 * time.Minute}, testenv.Tool(t, "go"), "build", "-buildmode=c-shared", "-o", library, "./testdata/guest").OK(t)
		}
		hosts := []string{"testdata/host.c"}
		if m.Fortran() {
			hosts = append(hosts, "testdata/host.f90")
		}
		for _, host := range hosts {
			out := m.Run(t, testenv.Job{Ranks: 3}, m.Compile(t, host, library, "-lm")).OK(t).Output()
			if strings.Count(out, "up to 2") != 2 || strings.Count(out, "up to 1") != 1 {
				t.Errorf("%s printed\n%s", host, out)
			}
		}
	})
}
