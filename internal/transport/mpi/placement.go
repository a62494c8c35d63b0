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
	if f.cores = (transport.Cores{Own: ownCores(places), Sharers: sharers(places)}); !f.crowded() {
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

func sharers(places []place) (most int) {
	ranks, cores := map[int]int{}, map[int]*unix.CPUSet{}
	for _, p := range places {
		if ranks[p.machine]++; cores[p.machine] == nil {
			cores[p.machine] = new(unix.CPUSet)
		}
		for i, mask := range p.cores {
			cores[p.machine][i] |= mask
		}
	}
	for machine, n := range ranks {
		most = max(most, 1+(n-1)/max(cores[machine].Count(), 1))
	}
	return most
}

// ownCores is the fewest cores that any rank may use and no other rank of its machine may.
func ownCores(places []place) int {
	type users struct{ once, twice unix.CPUSet }
	machines := map[int]*users{}
	for _, p := range places {
		if machines[p.machine] == nil {
			machines[p.machine] = new(users)
		}
		c := machines[p.machine]
		for i, mask := range p.cores {
			c.once[i], c.twice[i] = c.once[i]|mask, c.twice[i]|c.once[i]&mask
		}
	}
	fewest := math.MaxInt
	for _, p := range places {
		own := 0
		for i, mask := range p.cores {
			own += bits.OnesCount64(uint64(mask &^ machines[p.machine].twice[i]))
		}
		fewest = min(fewest, own)
	}
	return fewest
}

// Cores implements [transport.Placed].
func (f *family) Cores() transport.Cores { return f.cores }
