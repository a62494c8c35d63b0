// Command tree times a neighbour broadcast at the leaves of an octree against
// the usual way: a communicator for each leader, and a blocking broadcast on each.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/octree"
	"github.com/skein-hpc/skein/tree"
)

const trials = 15

func main() {
	side := flag.Int("side", 64, "leaves along each axis, a power of two")
	device := flag.Bool("gpu", false, "time arrays in device memory instead")
	flag.Parse()
	cells := octree.New(octree.Complete(*side))
	err := skein.Run(context.Background(), func(c *skein.Comm) error {
		newTree := func(opts ...tree.Option) (*tree.Tree, error) { return tree.New(c, cells, opts...) }
		if *device {
			return onDevices(c, newTree)
		}
		t, err := newTree()
		if err != nil {
			return err
		}
		if c.Rank() == 0 {
			fmt.Println("cells  seg   blocking µs   whole µs  speed-up  listed µs  speed-up  whole bytes  listed bytes")
		}
		for _, work := range workloads(t) {
			if err := compare(c, t, work); err != nil {
				return err
			}
		}
		return t.Close()
	})
	if err != nil {
		log.Fatal(err)
	}
}

type workload struct{ level, seg int }

func workloads(t *tree.Tree) []workload {
	last := t.Levels() - 1
	return []workload{{min(2, last), 16}, {min(4, last), 16}, {last, 1}, {last, 8}}
}

// inTurns runs the methods in turn, and returns each one's median time and its
// bytes.
func inTurns(c *skein.Comm, work workload, methods []func() error) (medians []float64, bytes []int64, err error) {
	repeats := min(200, max(2, 1<<20/(work.seg<<(3*work.level))))
	times, bytes := make([][trials]float64, len(methods)), make([]int64, len(methods))
	for trial := range trials {
		for i, method := range methods {
			if times[i][trial], bytes[i], err = measure(c, repeats, method); err != nil {
				return nil, nil, err
			}
		}
	}
	for i := range times {
		slices.Sort(times[i][:])
		medians = append(medians, times[i][trials/2])
	}
	return medians, bytes, nil
}

func compare(c *skein.Comm, t *tree.Tree, work workload) error {
	level, seg := work.level, work.seg
	l := t.Level(level)
	data := make([]float64, l.Total()*seg)
	peer, peerErr := newBlocking(c, t, l, data, seg)
	whole, wholeErr := tree.NewBroadcast[float64](l, seg, tree.WholeBlocks)
	listed, listedErr := tree.NewBroadcast[float64](l, seg, tree.ListedCells)
	if err := errors.Join(peerErr, wholeErr, listedErr); err != nil {
		return err
	}
	methods := []func() error{peer.run, func() error { return whole.Run(data) }, func() error { return listed.Run(data) }}
	median, bytes, err := inTurns(c, work, methods)
	if err != nil {
		return err
	}
	if c.Rank() == 0 {
		fmt.Printf("%4d³ %4d %13.1f %10.1f %9.2f %10.1f %9.2f %12d %13d\n", 1<<level, seg,
			median[0], median[1], median[0]/median[1], median[2], median[0]/median[2], bytes[1], bytes[2])
	}
	return peer.close()
}

// measure gives one call's microseconds on the slowest rank, and its bytes from all ranks.
func measure(c *skein.Comm, repeats int, method func() error) (float64, int64, error) {
	if err := errors.Join(method(), c.Barrier()); err != nil {
		return 0, 0, err
	}
	start, before := time.Now(), c.Traffic().Bytes
	for range repeats {
		if err := method(); err != nil {
			return 0, 0, err
		}
	}
	elapsed, sent := time.Since(start), c.Traffic().Bytes-before
	slowest, timeErr := skein.AllreduceValue(c, elapsed, skein.Max)
	total, bytesErr := skein.AllreduceValue(c, sent, skein.Sum)
	return slowest.Seconds() * 1e6 / float64(repeats), total / int64(repeats), errors.Join(timeErr, bytesErr)
}

// blocking is the usual way to broadcast: each neighbour's block, with a
// communicator of the ranks that read it.
type blocking []struct {
	comm  *skein.Comm
	block []float64
}

func newBlocking(c *skein.Comm, t *tree.Tree, l *tree.Level, data []float64, seg int) (blocking, error) {
	var b blocking
	first := 0
	for leader := range c.Size() {
		end := first
		for ; end < l.Total() && l.Leads(); end++ {
			if owner, _ := t.Ranks(l.Global(end)); owner != leader {
				break
			}
		}
		color := min(end-first, 1)
		comm, err := c.Split(color, (c.Rank()-leader+c.Size())%c.Size())
		if err != nil {
			return nil, err
		}
		b = append(b, make(blocking, 1)...)
		b[leader].comm, b[leader].block, first = comm, data[first*seg:end*seg], end
	}
	return b, nil
}

func (b blocking) run() error {
	for _, neighbor := range b {
		if len(neighbor.block) == 0 {
			continue
		}
		if err := skein.Bcast(neighbor.comm, neighbor.block, 0); err != nil {
			return err
		}
	}
	return nil
}

func (b blocking) close() (err error) {
	for _, neighbor := range b {
		err = errors.Join(err, neighbor.comm.Close())
	}
	return err
}
