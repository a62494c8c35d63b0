package skein

import "time"

// Barrier returns once every rank has called it. It is collective.
func (c *Comm) Barrier() error {
	k := c.newCall(barrierCall)
	return k.run(k.barrier)
}

func (k *call) barrier() error {
	if counters := k.comm.job.counters; counters != nil && k.kind == barrierCall {
		defer counters.AddTimeSince(time.Now())
	}
	switch c := k.comm; {
	case c.compares: // Comparing was a barrier.
		return nil
	case c.native != nil && k.kind == barrierCall:
		return c.native.Barrier()
	default:
		return wait(c.plain.Ibarrier())
	}
}

// Ibarrier starts a [Comm.Barrier]. It is collective.
func (c *Comm) Ibarrier() (Request, error) {
	k := c.newCall(ibarrierCall)
	if c == nil || !c.background.idle() || (c.compares && c.meeter == nil && c.concurrent) {
		return k.start()
	}
	if err := k.claim(); err != nil {
		return Request{}, err
	}
	defer k.release()
	if c.meeter != nil {
		meeting, err := c.meeter.Meet(k.signature(), nil)
		return c.track(k.kind.String(), meeting, err)
	}
	barrier, err := c.plain.Ibarrier()
	return c.track(k.kind.String(), barrier, err)
}
