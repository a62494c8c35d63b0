package skein

import (
	"cmp"
	"time"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/byhost"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport"
)

// Barrier returns once every rank has called it. It is collective.
func (c *Comm) Barrier() error {
	k := c.newCall(barrierCall)
	return k.run(k.barrier)
}

func (k *call) barrier() error {
	if counters := k.comm.job.counters; counters != nil && k.kind == barrierCall {
		defer counters.AddTimeSince(report.Barrier.Activity(), time.Now())
	}
	switch c := k.comm; {
	case c.compares: // The comparison of the arguments was already a barrier.
		return nil
	case c.byHost != nil && k.kind == barrierCall:
		_, err := c.byHost.route(k, byhost.Class{Call: config.NumCalls, Unit: byhost.LeastUnit}, k.plainBarrier)
		return err
	default:
		return k.plainBarrier()
	}
}

func (k *call) plainBarrier() error {
	if c := k.comm; c.native != nil && k.kind == barrierCall {
		return c.native.Barrier()
	}
	return wait(k.comm.plain.Ibarrier())
}

// Ibarrier starts a [Comm.Barrier]. It is collective.
func (c *Comm) Ibarrier() (Request, error) {
	k := c.newCall(ibarrierCall)
	if c == nil || !c.life.Queue.Idle() || (c.compares && c.barrierChecker == nil && c.life.Concurrent()) {
		return k.start()
	}
	if err := k.begin(); err != nil {
		return Request{}, err
	}
	defer k.comm.life.EndCollective()
	if c.barrierChecker != nil {
		barrier, err := c.barrierChecker.CheckedBarrier(k.signature(), nil)
		return c.track(k.kind.String(), barrier, err)
	}
	barrier, err := c.plain.Ibarrier()
	return c.track(k.kind.String(), barrier, err)
}

// Agree turns an error on some ranks into an error on all, so that they can
// give up together. It is collective. If any rank passes an error, every rank
// gets a [*RankError] with that of the lowest such rank. Between processes the
// error's text travels, with enough for [errors.Is] to find the sentinel errors in it.
// [errors.As] finds more than the RankError only in the process that passed the error.
func (c *Comm) Agree(own error) error {
	var agreed error
	k := c.newCall(agreeCall)
	err := k.exclusively(func() error {
		err := c.compare(k.signature(), own)
		if _, ok := err.(*transport.RankError); ok { //nolint:errorlint // A wrapped one is why the job failed, not what a rank passed.
			agreed, err = public(err), nil
		}
		return err
	})
	return cmp.Or(err, agreed)
}
