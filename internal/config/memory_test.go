package config

import (
	"testing"
	"testing/fstest"
)

func TestAHostsRanksShareOneBudgetForHistory(t *testing.T) {
	const meminfo = "MemTotal:       51200000 kB\nMemFree: 1 kB\n"
	for name, c := range map[string]struct {
		files       map[string]string
		ranks, want int
	}{
		"nothing known": {nil, 100, defaultHistory},
		"few ranks":     {map[string]string{"proc/meminfo": meminfo}, 4, defaultHistory},
		"many ranks":    {map[string]string{"proc/meminfo": meminfo}, 100, 10 << 20},
		"cgroup 2": {map[string]string{
			"proc/meminfo": meminfo, "proc/self/cgroup": "0::/job/step\n",
			"sys/fs/cgroup/job/step/memory.max": "max\n", "sys/fs/cgroup/job/memory.max": "1000000000\n",
		}, 4, 5000000},
		"cgroup 1": {map[string]string{
			"proc/self/cgroup": "5:cpu:/other\n4:memory:/job\n", "sys/fs/cgroup/memory/job/memory.limit_in_bytes": "1000000000\n",
		}, 2, 10000000},
	} {
		root, s := fstest.MapFS{}, Default()
		for file, text := range c.files {
			root[file] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := s.HistoryLimit(root, c.ranks); got != c.want {
			t.Errorf("%s: the limit is %d, and should be %d", name, got, c.want)
		}
		if s.History = 1 << 30; s.HistoryLimit(root, c.ranks) != s.History {
			t.Errorf("%s: a limit that was set is not kept", name)
		}
	}
}
