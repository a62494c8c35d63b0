//go:build cgo && linux

package main

// #include "protocol.h"
import "C"

import (
	"iter"
	"runtime/cgo"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/engine/observer"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport/mpi"
	"github.com/skein-hpc/skein/internal/transport/topology"
	"github.com/skein-hpc/skein/preload/internal/datatype"
)

func (j *job) observing() bool { return j.settings.Mode == config.Observe }

// countedHosts gives the hosts between which the bytes of a group are counted. In mode observe they need not be real.
func (j *job) countedHosts(group *mpi.Group) *topology.Hosts {
	world := j.mpi.World().Hosts()
	size := j.settings.ObservedHostSize(world.Ranks(), world.Count())
	if size == 0 {
		return group.Hosts
	}
	labels := make([]int, group.Hosts.Ranks())
	for rank := range labels {
		labels[rank] = group.InWorld(rank) / size
	}
	return topology.New(labels)
}

// observe reads what a call will send, and leaves the call to MPI. What a blocking one receives is read when it ends.
func (c *communicator) observe(args *C.struct_call) (C.enum_next, error) {
	next, input := refuse(args, report.Off), &c.send
	if !c.parse(c.job, args) {
		return next, nil
	}
	if callOf(args).Blocking() == config.Bcast {
		input = &c.recv
	}
	switch args.form {
	case C.PERSISTENT:
		return next, c.observeStarts(args, input)
	case C.BLOCKING:
		next = C.CALL_MPI_THEN_END
		c.job.engine.ObserveDetour(c.observed(callOf(args)), int(args.bytes))
	}
	return next, c.observeSide(args, input, false)
}

func (c *communicator) observed(call config.Call) *engine.ObservedCall {
	return &engine.ObservedCall{Call: call, Hosts: c.counted, Rank: c.rank, Root: c.root, Links: c.links}
}

// compressibleParts yields each part of a side that would be compressed, and where it would go.
func (c *communicator) compressibleParts(call config.Call, s *side, received bool) iter.Seq2[int, observer.Destination] {
	return func(yield func(int, observer.Destination) bool) {
		observed := c.observed(call)
		for part := range s.spans {
			if call.SizedByPair() && s.spanBytes(part) < c.job.settings.MinBytesFor(config.Send) {
				continue
			}
			if destination, ok := observed.Destination(part, received); ok {
				if destination.Peer = c.context.InWorld(destination.Peer); !yield(part, destination) {
					return
				}
			}
		}
	}
}

func (c *communicator) observeSide(args *C.struct_call, s *side, received bool) error {
	for i, destination := range c.compressibleParts(callOf(args), s, received) {
		err := c.job.engine.Observe(destination, s.spanBytes(i), s.Width, func() (engine.Buffer, error) {
			part, err := c.stage.Open(c.job.types, s.typeOf(i), s.spans[i].address, s.spans[i].count, true, false)
			return bufferOf(part), err
		})
		if c.stage.Release(); err != nil {
			return err
		}
	}
	return nil
}

// observedStarts is a persistent call of MPI's own, whose input is read at each start.
type observedStarts struct {
	job   *job
	stage datatype.Stage
	width int
	parts []observedPart
}

type observedPart struct {
	engine.Buffer
	destination observer.Destination
}

func (p *observedPart) open() (engine.Buffer, error) { return p.Buffer, nil }

func (c *communicator) observeStarts(args *C.struct_call, s *side) error {
	o := &observedStarts{job: c.job, width: s.Width}
	for i, destination := range c.compressibleParts(callOf(args), s, false) {
		part, err := o.stage.OpenForLater(c.job.types, s.typeOf(i), s.spans[i].address, s.spans[i].count, false)
		if err != nil {
			return err
		}
		destination.OneWay = true
		o.parts = append(o.parts, observedPart{bufferOf(part), destination})
	}
	args.persistent = C.word(cgo.NewHandle(o))
	return nil
}

func (o *observedStarts) restart() error {
	err := o.stage.Load()
	for i := 0; i < len(o.parts) && err == nil; i++ {
		p := &o.parts[i]
		err = o.job.engine.Observe(p.destination, p.Length, o.width, p.open)
	}
	return err
}

func (o *observedStarts) release() { o.stage.Release() }
