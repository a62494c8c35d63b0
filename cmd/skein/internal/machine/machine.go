// Package machine describes the host that the command runs on. It leaves out the host's name and addresses, so that
// a description can be published.
package machine

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/skein-hpc/skein/internal/coding/kernel"
)

// Description is a host, in the shape of its JSON. What the system does not tell is left out.
type Description struct {
	Platform       string      `json:"platform"`
	Distribution   string      `json:"distribution,omitempty"`
	Kernel         string      `json:"kernel,omitempty"`
	Processor      string      `json:"processor,omitempty"`
	InstructionSet string      `json:"instruction_set"` // of the codec's kernels
	CPUs           int         `json:"cpus"`            // that this process may use
	MemoryBytes    int64       `json:"memory_bytes,omitempty"`
	Interfaces     []Interface `json:"interfaces,omitempty"`
	RDMADevices    []string    `json:"rdma_devices,omitempty"`
}

// Interface is a network interface that is up.
type Interface struct {
	Name              string `json:"name"`
	MTU               int64  `json:"mtu"`
	MegabitsPerSecond int64  `json:"megabits_per_second,omitempty"`
}

// Describe describes this host.
func Describe() Description { return describe(os.DirFS("/")) }

func describe(root fs.FS) Description {
	// find gives the group of the first line of a file that matches.
	find := func(file, pattern string) string {
		data, _ := fs.ReadFile(root, file)
		if m := regexp.MustCompile("(?m)^" + pattern).FindSubmatch(data); m != nil {
			return strings.TrimSpace(string(m[1]))
		}
		return ""
	}
	number := func(file, prefix string) int64 {
		n, _ := strconv.ParseInt(find(file, prefix+`(\d+)`), 10, 64)
		return n
	}
	d := Description{
		Platform: runtime.GOOS + "/" + runtime.GOARCH, InstructionSet: kernel.Name(), CPUs: runtime.NumCPU(),
		Distribution: find("etc/os-release", `PRETTY_NAME="?([^"\n]*)`),
		Kernel:       find("proc/sys/kernel/osrelease", `(.*)`),
		Processor:    find("proc/cpuinfo", `(?:model name|CPU part|cpu)\s*:(.*)`),
		MemoryBytes:  number("proc/meminfo", `MemTotal: *`) << 10,
	}
	interfaces, _ := fs.Glob(root, "sys/class/net/*")
	for _, dir := range interfaces {
		if find(dir+"/operstate", `(.*)`) == "up" {
			d.Interfaces = append(d.Interfaces, Interface{path.Base(dir), number(dir+"/mtu", ""), number(dir+"/speed", "")})
		}
	}
	for _, class := range []string{"infiniband", "cxi"} {
		devices, _ := fs.ReadDir(root, "sys/class/"+class)
		for _, device := range devices {
			d.RDMADevices = append(d.RDMADevices, device.Name())
		}
	}
	return d
}
