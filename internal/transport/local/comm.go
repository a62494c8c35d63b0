package local

import (
	"context"
	"errors"
	"runtime"

	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// Comm is one goroutine rank's end of a communicator.
type Comm struct {
	*group
	process *process
	rank    int
	entered int // the barriers that this rank has entered; guarded by the group's lock

	interrupts int // guarded by the process's lock

	_   [64]byte // gives the mailbox, which other ranks write, its own cache lines
	box mailbox
	_   [64]byte
}

// Context is done once the job that t belongs to has failed or been cancelled.
// t must come from [Run].
func Context(t transport.Comm) context.Context {
	c, _ := t.(*Comm)
	return c.world.ctx
}

// Rank implements [transport.Comm].
func (c *Comm) Rank() int { return c.rank }

// Size implements [transport.Comm].
func (c *Comm) Size() int { return len(c.ends) }

// Hosts implements [transport.Comm].
func (c *Comm) Hosts() *topology.Hosts { return c.hosts }

// Traffic implements [transport.Comm].
func (c *Comm) Traffic() transport.Traffic {
	return transport.Traffic{Messages: c.process.messages.Load(), Bytes: c.process.bytes.Load()}
}

// Close implements [transport.Comm]. The garbage collector does the work.
func (c *Comm) Close() error { return nil }

func (c *Comm) count(bytes int) {
	c.process.messages.Add(1)
	c.process.bytes.Add(int64(bytes))
}

// idle is called by a poll that found nothing. It yields if ranks outnumber
// cores, and returns the job's error.
func (c *Comm) idle() error {
	if c.world.oversubscribed {
		runtime.Gosched()
	}
	return c.world.err()
}

func (c *Comm) startSend(buf []byte, to, tag int, synchronous bool) (transport.Request, error) {
	if err := c.world.err(); err != nil {
		return nil, err
	}
	c.count(len(buf))
	box := &c.ends[to].box
	if c.world.inlets && !synchronous && len(buf) <= inletBytes && box.inlet.write(buf, c.rank, tag) {
		if box.inlet.sleepers.Load() > 0 {
			box.flush()
		}
		return transport.Completed{}, nil
	}
	e := envelope{transport.Status{Source: c.rank, Tag: tag, Bytes: len(buf)}, c.world.links.reserve(c.members[c.rank], c.members[to], len(buf))}
	if !synchronous && len(buf) <= eagerBytes && (!c.world.check || len(buf) <= checkedEagerBytes) {
		box.deliver(&e, buf, nil)
		return transport.Completed{}, nil
	}
	r := c.newRequest(sending, buf, to, tag)
	r.envelope = e
	box.deliver(&e, buf, r)
	return r, nil
}

// Isend implements [transport.Comm].
func (c *Comm) Isend(buf []byte, to, tag int) (transport.Request, error) {
	return c.startSend(buf, to, tag, false)
}

// Issend implements [transport.Comm].
func (c *Comm) Issend(buf []byte, to, tag int) (transport.Request, error) {
	return c.startSend(buf, to, tag, true)
}

// Irecv implements [transport.Comm].
func (c *Comm) Irecv(buf []byte, from, tag int) (transport.Request, error) {
	if err := c.world.err(); err != nil {
		return nil, err
	}
	r := c.newRequest(receiving, buf, from, tag)
	c.box.post(r, true)
	return r, nil
}

// Send implements [transport.Comm].
func (c *Comm) Send(buf []byte, to, tag int) error {
	_, err := wait(c.Isend(buf, to, tag))
	return err
}

// Recv implements [transport.Comm].
func (c *Comm) Recv(buf []byte, from, tag int) (transport.Status, error) {
	return wait(c.Irecv(buf, from, tag))
}

// Sendrecv implements [transport.Comm].
func (c *Comm) Sendrecv(out []byte, to, sendTag int, in []byte, from, recvTag int) (transport.Status, error) {
	send, err := c.Isend(out, to, sendTag)
	if err != nil {
		return transport.Status{}, err
	}
	status, err := c.Recv(in, from, recvTag)
	if _, sendErr := send.Wait(); err == nil {
		err = sendErr
	}
	return status, err
}

func wait(r transport.Request, err error) (transport.Status, error) {
	if err != nil {
		return transport.Status{}, err
	}
	return r.Wait()
}

// Probe implements [transport.Comm].
func (c *Comm) Probe(from, tag int, wait bool) (transport.Status, bool, error) {
	_, status, found, err := c.look(probing, from, tag, wait)
	return status, found, err
}

// Mprobe implements [transport.Comm].
func (c *Comm) Mprobe(from, tag int, wait bool) (transport.Message, transport.Status, error) {
	send, status, found, err := c.look(mprobing, from, tag, wait)
	if !found {
		return nil, status, err
	}
	return (*message)(send), status, nil
}

func (c *Comm) look(kind requestKind, from, tag int, wait bool) (send *request, _ transport.Status, found bool, _ error) {
	if err := c.world.err(); err != nil {
		return nil, transport.Status{}, false, err
	}
	r := c.newRequest(kind, nil, from, tag)
	if !c.box.post(r, wait) {
		status, _ := r.finish()
		return nil, status, false, c.idle()
	}
	if err := r.await(); err != nil {
		return nil, transport.Status{}, false, err
	}
	send = r.probed
	status, err := r.finish()
	return send, status, true, err
}

// Sleep implements [transport.Sleeper].
func (c *Comm) Sleep(from, tag int, until transport.Request) error {
	r, inProgress := until.(*request)
	if !inProgress {
		return nil
	}
	probe := c.newRequest(probing, nil, from, tag)
	c.box.post(probe, true)
	var err error
	if !r.spin(probe) {
		err = c.world.park(c.process, r.wake, parking{request: r}, parking{request: probe, role: aside})
	}
	c.box.withdraw(&c.box.posted, probe)
	_, _ = probe.finish()
	if errors.Is(err, transport.ErrInterrupted) {
		return nil
	}
	return err
}
