package launcher

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// self is the running process.
type self struct{}

func (self) hasTerminal() bool {
	tty, err := os.Open("/dev/tty")
	return err == nil && tty.Close() == nil
}

// A shell with job control puts each command in a process group other than the
// session leader's.
func (self) isShellJob() bool { return status("/proc/self", "NSpgid") != status("/proc/self", "NSsid") }

func (self) inBatchScript() bool { return slurmStep("/proc", os.Getppid()) == "batch" }

// daemons are the programs that start the ranks of one host.
var daemons = []string{"orterun", "orted", "prterun", "prted", "prte", "hydra_pmi_proxy", "mpispawn"}

// installPrefix is the directory above the bin of the nearest launcher daemon
// among process pid and its ancestors. Scripts often stand in between.
func installPrefix(proc string, pid int) string {
	for dir := range lineage(proc, pid) {
		program, err := os.Readlink(filepath.Join(dir, "exe"))
		if err == nil && slices.Contains(daemons, filepath.Base(program)) {
			return filepath.Dir(filepath.Dir(program))
		}
	}
	return ""
}

// slurmStep is the name, such as "0" or "batch", of the nearest step of Slurm's among process
// pid and its ancestors, or empty. A step's daemon has the title "slurmstepd: [JOB.STEP]".
func slurmStep(proc string, pid int) string {
	for dir := range lineage(proc, pid) {
		title, _ := os.ReadFile(filepath.Join(dir, "cmdline"))
		if rest, ok := strings.CutPrefix(string(title), "slurmstepd: ["); ok {
			id, _, _ := strings.Cut(rest, "]")
			_, step, _ := strings.Cut(id, ".")
			return step
		}
	}
	return ""
}

// lineage gives the directories of process pid and of its ancestors, nearest first.
func lineage(proc string, pid int) iter.Seq[string] {
	return func(yield func(string) bool) {
		for pid > 0 {
			dir := filepath.Join(proc, strconv.Itoa(pid))
			if !yield(dir) {
				return
			}
			pid = status(dir, "PPid")
		}
	}
}

// status returns the first number in a field of dir/status, or 0 if that cannot
// be read.
func status(dir, field string) (n int) {
	text, _ := os.ReadFile(filepath.Join(dir, "status"))
	if _, value, ok := strings.Cut(string(text), "\n"+field+":"); ok {
		_, _ = fmt.Sscan(value, &n)
	}
	return n
}
