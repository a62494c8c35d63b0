package main

import (
	"errors"
	"fmt"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/gpu"
	"github.com/skein-hpc/skein/tree"
)

// onDevices times the broadcast of an array in device memory through NCCL, against the usual
// way without it: a copy to the host, the broadcast there, and a copy back.
func onDevices(c *skein.Comm, newTree func(...tree.Option) (*tree.Tree, error)) error {
	devices, err := gpu.Count()
	if err != nil {
		return err
	}
	device, err := gpu.Open(c.Rank() % devices)
	if err != nil {
		return err
	}
	defer device.Close()
	group, err := gpu.NewGroup(c, device)
	if err != nil {
		return err
	}
	defer group.Close()
	stream, err := gpu.NewStream(device)
	if err != nil {
		return err
	}
	defer stream.Close()
	t, err := newTree(tree.WithGroup(group))
	if err != nil {
		return err
	}
	if c.Rank() == 0 {
		fmt.Println("cells  seg  through the host µs  on the device µs  speed-up")
	}
	for _, work := range workloads(t) {
		if err := compareOnDevice(c, device, stream, t.Level(work.level), work); err != nil {
			return err
		}
	}
	return t.Close()
}

func compareOnDevice(c *skein.Comm, device *gpu.Device, s *gpu.Stream, l *tree.Level, work workload) error {
	host := make([]float64, l.Total()*work.seg)
	data, dataErr := gpu.NewBuffer[float64](device, len(host))
	broadcast, err := tree.NewBroadcast[float64](l, work.seg, tree.ListedCells)
	if err = errors.Join(dataErr, err); err != nil {
		return err
	}
	defer data.Close()
	medians, _, err := inTurns(c, work, []func() error{
		func() error {
			return errors.Join(gpu.Download(s, host, data), broadcast.Run(host), gpu.Upload(s, data, host))
		},
		func() error { return errors.Join(broadcast.Queue(s, data), s.Synchronize()) },
	})
	if err == nil && c.Rank() == 0 {
		fmt.Printf("%4d³ %4d %20.1f %17.1f %9.2f\n", 1<<work.level, work.seg, medians[0], medians[1], medians[0]/medians[1])
	}
	return err
}
