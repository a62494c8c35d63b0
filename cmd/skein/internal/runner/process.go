package runner

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// grace is how long a launcher that was told to stop gets to stop its ranks on
// other hosts.
const grace = 3 * time.Second

// A Failure says why a command that did start did not end well.
type Failure string

// execute runs cmd to its end. If cmd fails or outlasts the limit, or ctx ends,
// it also stops all the processes that cmd started.
func execute(ctx context.Context, cmd *exec.Cmd, limit time.Duration) (Failure, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return "", cannotRun(cmd.Args[0], err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()

	select {
	case err := <-ended:
		if err == nil {
			return "", nil
		}
		stopSession(cmd.Process.Pid)
		// A batch system signals the command too, and that is no failure of the command's.
		return Failure(fmt.Sprintf("it failed (%v)", err)), context.Cause(ctx)
	case <-time.After(limit):
		stopSession(cmd.Process.Pid)
		return Failure(fmt.Sprintf("it was still running after %v", limit.Round(time.Second/10))), nil
	case <-ctx.Done():
		stopSession(cmd.Process.Pid)
		return "", context.Cause(ctx)
	}
}

// stopSession ends a session's processes and their descendants. Launchers give their
// ranks groups or sessions of their own, so a signal to the leader's group is not enough.
func stopSession(leader int) {
	f := processTree{leader: leader, seen: map[identity]bool{}}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		// No process gets a signal twice: a second one tells mpirun to exit without
		// cleaning up.
		members := f.members()
		_ = syscall.Kill(-leader, signal)
		for _, p := range members {
			if p.group != leader {
				_ = syscall.Kill(p.pid, signal)
			}
		}
		for end := time.Now().Add(grace); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
			if len(f.members()) == 0 {
				return
			}
		}
	}
}

// An identity tells a process from a later one with the same pid.
type identity struct{ pid, started int }

type process struct {
	identity
	parent, group, session int
}

// A processTree is a session's processes and their descendants. It remembers
// those that it has seen, since a process whose parent has ended can no longer
// be traced to the session.
type processTree struct {
	leader int
	seen   map[identity]bool
}

func (f *processTree) members() (members []process) {
	all, found := livingProcesses(), map[int]bool{}
	for grown := true; grown; {
		grown = false
		for _, p := range all {
			if !found[p.pid] && (p.session == f.leader || found[p.parent] || f.seen[p.identity]) {
				found[p.pid], f.seen[p.identity], grown = true, true, true
				members = append(members, p)
			}
		}
	}
	return members
}

func livingProcesses() (all []process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		// The fields of proc_pid_stat(5), from the third on. The second is a name, which may hold anything.
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) < 20 || string(fields[0]) == "Z" {
			continue
		}
		field := func(n int) int {
			value, _ := strconv.Atoi(string(fields[n-3]))
			return value
		}
		all = append(all, process{identity{pid, field(22)}, field(4), field(5), field(6)})
	}
	return all
}
