//go:build cgo && linux

package mpi

import (
	"hash/fnv"
	"math"
	"math/bits"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// family is what a communicator shares with all those that are split from it.
type family struct {
	*libmpi.Port
	cores           transport.Cores
	yielder         *yielder
	messages, bytes atomic.Int64
}

// place is where a rank runs. Containers and network namespaces are hosts of
// their own, but share their machine's cores.
type place struct {
	host, machine int // hashes of their names
	cores         unix.CPUSet
}

func here() place {
	// A failure leaves a zero value, which costs speed at worst.
	name, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	p := place{host: digest(name + string(boot)), machine: digest(string(boot))}
	_ = unix.SchedGetaffinity(0, &p.cores)
	return p
}

func digest(s string) int {
	h := fnv.New64a()
	h.Write([]byte(s))
	return int(h.Sum64())
}

// newFamily makes the first communicator of a family, by asking every rank where it runs.
func newFamily(l *libmpi.Library, handle uintptr) (*comm, error) {
	rank, err := l.Int(libmpi.CommRank, handle)
	if err != nil {
		return nil, err
	}
	size, err := l.Int(libmpi.CommSize, handle)
	if err != nil {
		return nil, err
	}
	places := make([]place, size)
	f := &family{Port: l.NewPort()}
	c := &comm{family: f, handle: handle, rank: rank}
	if err := c.allgather(memory.Bytes(places), memory.Bytes([]place{here()})); err != nil {
		return nil, err
	}
	if f.cores = coresOf(places); !f.crowded() {
		f.Spin()
	}
	hosts := make([]int, size)
	for i, p := range places {
		hosts[i] = p.host
	}
	c.hosts = topology.New(hosts)
	return c, nil
}

// crowded reports whether, on some machine, ranks outnumber the cores that they may use.
func (f *family) crowded() bool { return f.cores.Sharers > 1 }

// machine is the ranks on one machine, with the cores that at least one of them may use, and those that several may.
type machine struct {
	ranks       int
	once, twice unix.CPUSet
}

func coresOf(places []place) transport.Cores {
	machines := map[int]machine{}
	for _, p := range places {
		m := machines[p.machine]
		for i, mask := range p.cores {
			m.once[i], m.twice[i] = m.once[i]|mask, m.twice[i]|m.once[i]&mask
		}
		m.ranks++
		machines[p.machine] = m
	}
	cores := transport.Cores{Own: math.MaxInt}
	for _, p := range places {
		m, own := machines[p.machine], 0
		for i, mask := range p.cores {
			own += bits.OnesCount64(uint64(mask &^ m.twice[i]))
		}
		cores.Own, cores.Sharers = min(cores.Own, own), max(cores.Sharers, 1+(m.ranks-1)/max(m.once.Count(), 1))
	}
	return cores
}

// Cores implements [transport.Placed].
func (f *family) Cores() transport.Cores { return f.cores }
