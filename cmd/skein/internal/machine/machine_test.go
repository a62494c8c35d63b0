package machine

import (
	"reflect"
	"testing"
	"testing/fstest"
)

func TestDescribe(t *testing.T) {
	root := fstest.MapFS{}
	for name, text := range map[string]string{
		"etc/os-release":               "NAME=Rocky\nPRETTY_NAME=\"Rocky Linux 9\"\n",
		"proc/sys/kernel/osrelease":    "5.14.0\n",
		"proc/cpuinfo":                 "processor\t: 0\ncpu family\t: 25\nmodel name\t: EPYC 9654\n",
		"proc/meminfo":                 "MemTotal:       1024 kB\n",
		"sys/class/net/eth0/operstate": "up\n", "sys/class/net/eth0/mtu": "9000\n", "sys/class/net/eth0/speed": "25000\n",
		"sys/class/net/eth1/operstate": "down\n",
		"sys/class/net/ens2/operstate": "up\n", "sys/class/net/ens2/mtu": "1500\n", "sys/class/net/ens2/speed": "-1\n",
		"sys/class/infiniband/mlx5_0/node_type": "1: CA\n",
	} {
		root[name] = &fstest.MapFile{Data: []byte(text)}
	}
	want := describe(fstest.MapFS{})
	want.Distribution, want.Kernel, want.Processor, want.MemoryBytes = "Rocky Linux 9", "5.14.0", "EPYC 9654", 1<<20
	want.Interfaces, want.RDMADevices = []Interface{{"ens2", 1500, 0}, {"eth0", 9000, 25000}}, []string{"mlx5_0"}
	if got := describe(root); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
