package engine

import (
	"context"
	"time"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/local"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// cluster puts the ranks on any hosts, and buffers no message, which is the
// least that MPI allows. It counts the bytes that leave the host.
type cluster struct {
	transport.Comm
	hosts *topology.Hosts
	left  int
}

func (c *cluster) Hosts() *topology.Hosts { return c.hosts }

func (c *cluster) Isend(buf []byte, to, tag int) (transport.Request, error) {
	return c.Issend(buf, to, tag)
}

func (c *cluster) Issend(buf []byte, to, tag int) (transport.Request, error) {
	if c.hosts.Of[to] != c.hosts.Of[c.Rank()] {
		c.left += len(buf)
	}
	return c.Comm.Issend(buf, to, tag)
}

var testPool = channel.NewPool(false)

func newJob(mode config.Mode) *Job {
	s := config.Default()
	s.Mode = mode
	return NewJob(&s, nil, testPool)
}

func onRanks(ranks int, network local.Network, main func(transport.Comm) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	return local.Run(ctx, ranks, local.Options{Network: network}, main)
}

func onCluster(hostOf []int, main func(*Comm, *cluster) error) error {
	hosts := topology.New(hostOf)
	return onRanks(len(hostOf), local.Network{}, func(t transport.Comm) error {
		wire := &cluster{Comm: t, hosts: hosts}
		c := newJob(config.Auto).Over(wire)
		c.sleeps = true
		return main(c, wire)
	})
}

// copied is memory that a task may only copy.
type copied []byte

func (c copied) ReadAt(buf []byte, offset int) error {
	copy(buf, c[offset:offset+len(buf)])
	return nil
}

func (c copied) WriteAt(buf []byte, offset int) error {
	copy(c[offset:offset+len(buf)], buf)
	return nil
}

func buffers(parts [][]byte, scattered bool) (list []Buffer) {
	for _, part := range parts {
		if scattered {
			list = append(list, Buffer{Scattered: copied(part), Length: len(part)})
		} else {
			list = append(list, Direct(part))
		}
	}
	return list
}

func inPlace(buf []byte, width int) *Data {
	return &Data{Width: width, In: []Buffer{Direct(buf)}, Out: []Buffer{Direct(buf)}}
}
