package config

import (
	"io/fs"
	"math"
	"path"
	"strconv"
	"strings"
)

// By default the histories of a host's ranks together take at most one byte in historyShare of its memory.
const historyShare = 50

// HistoryLimit is the most memory for the history of one of a host's ranks. root is the host's file system.
func (s *Settings) HistoryLimit(root fs.FS, ranksOnHost int) int {
	if s.History != defaultHistory || s.sources[historyVar] != "" {
		return s.History
	}
	return int(min(defaultHistory, hostMemory(root)/historyShare/int64(ranksOnHost)))
}

// hostMemory is the least of the host's memory and the limits of this process's cgroup and its ancestors. It is
// math.MaxInt64 if none is known.
func hostMemory(root fs.FS) int64 {
	read := func(name string) string {
		text, _ := fs.ReadFile(root, name) // A missing file sets no limit.
		return string(text)
	}
	least := int64(math.MaxInt64)
	lower := func(text string, unit int64) {
		number, _, _ := strings.Cut(strings.TrimSpace(text), " ")
		if n, err := strconv.ParseInt(number, 10, 64); err == nil && n > 0 {
			least = min(least, n*unit)
		}
	}
	_, total, _ := strings.Cut(read("proc/meminfo"), "MemTotal:")
	lower(total, 1<<10)
	for line := range strings.Lines(read("proc/self/cgroup")) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(line, ":")
		mount, file := "sys/fs/cgroup", "memory.max"
		if strings.Contains(controllers, "memory") { // cgroup version 1
			mount, file = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
		} else if controllers != "" {
			continue
		}
		for group = path.Join("/", group); ; group = path.Dir(group) {
			if lower(read(path.Join(mount, group, file)), 1); group == "/" {
				break
			}
		}
	}
	return least
}
