// Command hosts counts what the busiest rank sends in the plans that know the hosts, beside MPI's usual algorithms.
// It prints the table of docs/hosts.md, and runs no call.
package main

import (
	"fmt"
	"math/bits"

	"github.com/skein-hpc/skein/internal/engine/byhost"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

const blockBytes = 64

// load is what one rank sends: to other hosts, and in all.
type load struct{ farMessages, farBytes, messages, bytes int }

func (l *load) send(far bool, blocks int) {
	l.messages, l.bytes = l.messages+1, l.bytes+blocks*blockBytes
	if far {
		l.farMessages, l.farBytes = l.farMessages+1, l.farBytes+blocks*blockBytes
	}
}

func (l load) String() string {
	return fmt.Sprintf("%d, %s (%d, %s)", l.farMessages, report.FormatBytes(int64(l.farBytes)), l.messages, report.FormatBytes(int64(l.bytes)))
}

// busiest gives the largest of each count over the first host's ranks, and those of the last host's first rank. The
// other hosts' ranks send no more than these.
func busiest(hosts *topology.Hosts, sends func(rank int, send func(to, blocks int))) (most load) {
	for _, rank := range append([]int{hosts.Ranks() - hosts.Most}, hosts.Members[0]...) {
		var l load
		sends(rank, func(to, blocks int) { l.send(hosts.Of[to] != hosts.Of[rank], blocks) })
		most = load{max(most.farMessages, l.farMessages), max(most.farBytes, l.farBytes), max(most.messages, l.messages), max(most.bytes, l.bytes)}
	}
	return most
}

// usual lists a rank's sends in a pairwise Alltoall, Bruck's Allgather, a binomial Bcast or recursive doubling.
func usual(p byhost.Pattern, ranks, rank int, send func(to, blocks int)) {
	if p == byhost.Alltoall {
		for distance := 1; distance < ranks; distance++ {
			send((rank+distance)%ranks, 1)
		}
		return
	}
	for distance := 1; distance < ranks; distance *= 2 {
		switch {
		case p == byhost.Allgather:
			send((rank+ranks-distance)%ranks, min(distance, ranks-distance))
		case p == byhost.Bcast && rank%(2*distance) == 0 && rank+distance < ranks:
			send(rank+distance, 1)
		case p == byhost.Allreduce && distance < 1<<(bits.Len(uint(ranks))-1): // Pairing off the extra ranks is left out.
			send((rank^distance)%ranks, 1)
		}
	}
}

func main() {
	fmt.Println("| call | hosts × ranks | by host | MPI's usual algorithm |\n| --- | --- | --- | --- |")
	for _, p := range []byhost.Pattern{byhost.Alltoall, byhost.Allgather, byhost.Bcast, byhost.Allreduce} {
		for _, count := range []int{2, 16, 256} {
			for _, each := range []int{8, 64, 192} {
				hosts := topology.Even(count, each)
				spec := byhost.SpecFor(hosts, byhost.Class{Pattern: p, Unit: blockBytes, Ordered: true})
				planned := busiest(hosts, func(rank int, send func(to, blocks int)) {
					for _, s := range byhost.New(hosts, rank, spec).Steps {
						if s.Action == byhost.Send || s.Action == byhost.Resend {
							send(int(s.Peer), int(s.Count))
						}
					}
				})
				plain := busiest(hosts, func(rank int, send func(to, blocks int)) { usual(p, hosts.Ranks(), rank, send) })
				fmt.Printf("| %v | %d × %d | %v | %v |\n", p, count, each, planned, plain)
			}
		}
	}
}
