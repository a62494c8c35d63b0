package testenv

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	defaultLimit = 90 * time.Second
	// killDelay gives a launcher that was told to stop the time to stop its ranks.
	killDelay = 5 * time.Second
)

// Job says how to run a program. The zero value is usable.
type Job struct {
	Ranks int // for [MPI.Run]
	// PerHost, if it is not zero, has [MPI.Run] put that many ranks on each of netlab's hosts. Their links have Rate, or no limit.
	PerHost int
	Rate    string
	Env     []string      // NAME=VALUE, added to [Environ]; under MPI, in the ranks only
	Dir     string        // the working directory
	Limit   time.Duration // 90 s if zero; past it the test fails
}

// Result is the output and the exit status of a program.
type Result struct {
	Stdout, Stderr string
	Status         int // the exit status, or -1 after a signal
}

// Output is both streams, for messages.
func (r Result) Output() string { return r.Stdout + r.Stderr }

// OK ends the test unless the program succeeded.
func (r Result) OK(tb testing.TB) Result {
	tb.Helper()
	if r.Status != 0 {
		tb.Fatalf("exit status %d\n%s", r.Status, r.Output())
	}
	return r
}

// Run runs a program. It ends the test if the program does not start, or
// outlasts the job's limit.
func Run(tb testing.TB, job Job, program string, args ...string) Result {
	tb.Helper()
	if job.Limit == 0 {
		job.Limit = defaultLimit
	}
	ctx, cancel := context.WithTimeout(tb.Context(), job.Limit)
	defer cancel()

	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(Environ(), job.Env...)
	cmd.Dir = job.Dir
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = killDelay

	err := cmd.Run()
	if ctx.Err() != nil {
		tb.Fatalf("%s\nwas still running after %v\n%s%s", cmd, job.Limit, &stdout, &stderr)
	}
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		tb.Fatalf("%s: %v\n%s%s", cmd, err, &stdout, &stderr)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}
}
