//go:build cgo && linux

// Library times the Go library beside C, on 2 MPI ranks that are not bound to cores.
//
//	mpirun -n 2 library PEER.so
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	"github.com/skein-hpc/skein"
)

const rounds = 15

type row struct {
	name  string
	bytes int
	own   loop
	peer  peerCall
}

var rows = []row{
	{"ping-pong", 8, pingPong, cPingPong},
	{"ping-pong", 64 << 10, pingPong, cPingPong},
	{"ping-pong", 1 << 20, pingPong, cPingPong},
	{"ping-pong", 16 << 20, pingPong, cPingPong},
	{"Allreduce", 8, allreduce, cAllreduce},
	{"Allreduce", 64 << 10, allreduce, cAllreduce},
	{"Allreduce", 1 << 20, allreduce, cAllreduce},
	{"Allreduce", 16 << 20, allreduce, cAllreduce},
	{"phase, beside Allreduce", 8, orderedPhase, cAllreduce},
	{"phase, beside Sendrecv", 1 << 20, orderedPhase, cSendrecv},
}

func main() {
	if err := skein.Run(context.Background(), run); err != nil {
		log.Fatal(err)
	}
}

func run(c *skein.Comm) error {
	if len(os.Args) != 2 || c.Size() != 2 {
		return errors.New("usage: mpirun -n 2 library PEER.so")
	}
	if err := loadPeer(os.Args[1]); err != nil {
		return err
	}
	if c.Rank() == 0 {
		fmt.Printf("%-24s %9s %9s %12s %15s\n", "", "bytes", "C, µs", "on MPI ÷ C", "goroutines ÷ C")
	}
	for _, row := range rows {
		inC, onMPI, onGoroutines, err := row.measure(c)
		if err != nil {
			return err
		}
		if c.Rank() == 0 {
			fmt.Printf("%-24s %9d %9.2f %12.2f %15.2f\n", row.name, row.bytes, inC*1e6, onMPI, onGoroutines)
		}
	}
	return nil
}

// measure times the call from C, from Go on MPI and from Go on goroutines, in
// turn. It returns the medians over the rounds of C's time, and of the other
// two's ratios to it.
func (row row) measure(c *skein.Comm) (inC, onMPI, onGoroutines float64, err error) {
	n, calls := row.bytes/8, max(20<<20/(row.bytes+10_000), 2)
	r, err := newRank(c, n)
	if err != nil {
		return 0, 0, 0, err
	}
	var samples [3][]float64
	for round := range rounds {
		var times [3]float64
		for turn := 0; turn < 2 && err == nil; turn++ {
			side := (round + turn) % 2
			times[side], err = r.time([]loop{row.peer.loop, row.own}[side], n, calls)
		}
		if err == nil {
			times[2], err = row.timeGoroutines(c, n, calls)
		}
		if err != nil {
			return 0, 0, 0, err
		}
		for i, x := range []float64{times[0], times[1] / times[0], times[2] / times[0]} {
			samples[i] = append(samples[i], x)
		}
	}
	return median(samples[0]), median(samples[1]), median(samples[2]), r.phases.Close()
}

// timeGoroutines runs two goroutine ranks in rank 0, while rank 1 sleeps.
func (row row) timeGoroutines(c *skein.Comm, n, calls int) (seconds float64, err error) {
	if c.Rank() == 0 {
		err = skein.RunLocal(c.Context(), 2, func(c *skein.Comm) error {
			r, err := newRank(c, n)
			if err != nil {
				return err
			}
			t, err := r.time(row.own, n, calls)
			if c.Rank() == 0 {
				seconds = t
			}
			return err
		})
	}
	for woken := c.Rank() == 0; !woken && err == nil; {
		time.Sleep(2 * time.Millisecond)
		_, _, woken, err = skein.TryRecvAppend[byte](c, nil, 0, 1)
	}
	if err == nil && c.Rank() == 0 {
		err = skein.Ssend[byte](c, nil, 1, 1)
	}
	return seconds, err
}

func median(s []float64) float64 {
	slices.Sort(s)
	return s[len(s)/2]
}
