package launcher

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// daemons are the programs that start the ranks of one host.
var daemons = []string{"orterun", "orted", "prterun", "prted", "prte", "hydra_pmi_proxy"}

// installPrefix is the directory above the bin of the nearest launcher daemon
// among process pid and its ancestors. Scripts often stand in between.
func installPrefix(proc string, pid int) string {
	for pid > 0 {
		dir := filepath.Join(proc, strconv.Itoa(pid))
		program, err := os.Readlink(filepath.Join(dir, "exe"))
		if err == nil && slices.Contains(daemons, filepath.Base(program)) {
			return filepath.Dir(filepath.Dir(program))
		}
		pid = parent(dir)
	}
	return ""
}

// parent is 0 where the process has none, or cannot be inspected.
func parent(dir string) int {
	status, err := os.ReadFile(filepath.Join(dir, "status"))
	if err != nil {
		return 0
	}
	for line := range strings.Lines(string(status)) {
		if value, ok := strings.CutPrefix(line, "PPid:"); ok {
			pid, _ := strconv.Atoi(strings.TrimSpace(value))
			return pid
		}
	}
	return 0
}
