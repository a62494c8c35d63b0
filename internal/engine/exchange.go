package engine

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/engine/plan"
	"github.com/skein-hpc/skein/internal/transport"
)

// Transfer is one send or receive of an [Exchange].
type Transfer struct {
	Rank, Tag int
	Buf       []byte
}

// Exchange runs batches of transfers whose lengths both ends know, on the caller's own
// tags. Those that may be compressed make a task, and the others are one message each.
type Exchange struct {
	wire    guardedWire
	comm    *Comm
	request Request

	data                 Data
	taskSends, taskRecvs []plan.End
	task                 *Task

	shapes []shape // of the last batch's receives
	recvs  []plainReceive
	sends  []transport.Request
	err    error
}

type shape struct{ rank, tag, bytes int }

type plainReceive struct {
	transport.Request
	bytes int
}

// guardedWire can take the slower way to receive, which is safe for a message that is too long.
type guardedWire struct {
	transportPeers
	guarded bool
}

func (w *guardedWire) Irecv(buf []byte, from, tag int) (transport.Request, error) {
	if w.guarded {
		return transport.IrecvGuarded(w.Comm, buf, from, tag)
	}
	return w.Comm.Irecv(buf, from, tag)
}

// NewExchange is for floats of the given width, or with 0 for bytes that are never compressed.
func (j *Job) NewExchange(t transport.Comm, bound codec.Bound, width int) *Exchange {
	x := &Exchange{request: Request{Call: config.Send, Bound: bound}, data: Data{Width: width}}
	x.wire.Comm = t
	x.comm = j.NewComm(&x.wire, t.Rank(), t.Hosts())
	return x
}

// mayCompress is the same at both ends, whatever their bounds.
func (x *Exchange) mayCompress(rank int) bool {
	c := x.comm
	if x.data.Width == 0 || rank == c.rank || c.job.Threshold(config.Allreduce, codec.Bound{}) == math.MaxInt {
		return false
	}
	return c.job.settings.Mode == config.Always || c.hosts.Of[rank] != c.hosts.Of[c.rank]
}

// Start posts the receives, and encodes and posts the sends.
func (x *Exchange) Start(recvs, sends []Transfer) error {
	d, least := &x.data, max(x.comm.job.settings.MinBytes, 1)
	x.wire.guarded = !x.repeats(recvs) || x.comm.job.settings.Check
	d.In, d.Out, x.taskSends, x.taskRecvs, x.request.Bytes = d.In[:0], d.Out[:0], x.taskSends[:0], x.taskRecvs[:0], 0
	for _, t := range recvs {
		if x.mayCompress(t.Rank) {
			d.Out, x.taskRecvs = append(d.Out, Direct(t.Buf)), append(x.taskRecvs, plan.End{Rank: t.Rank, Tag: t.Tag})
		} else if x.err == nil {
			r, err := x.wire.Irecv(t.Buf, t.Rank, t.Tag)
			x.recvs, x.err = append(x.recvs, plainReceive{r, len(t.Buf)}), err
		}
	}
	for _, t := range sends {
		if x.mayCompress(t.Rank) {
			d.In, x.taskSends = append(d.In, Direct(t.Buf)), append(x.taskSends, plan.End{Rank: t.Rank, Tag: t.Tag})
			if len(t.Buf) >= least {
				x.request.Bytes += len(t.Buf)
			}
		} else if x.err == nil {
			r, err := x.wire.Isend(t.Buf, t.Rank, t.Tag)
			x.sends, x.err = append(x.sends, r), err
		}
	}
	if len(d.In)+len(d.Out) > 0 && x.err == nil {
		x.startTask(sends, least)
	}
	return cmp.Or(x.err, x.comm.err)
}

func (x *Exchange) startTask(sends []Transfer, least int) {
	t := x.comm.newTask(x.request, &x.data)
	t.form, x.task = channel.Bare, t
	t.follow(plan.Spec{Pattern: plan.Transfers, Sends: x.taskSends, Receives: x.taskRecvs, MinBytes: least})
	for i := 0; i < len(sends) && x.request.Bytes > 0 && !t.effort.Raw; i++ {
		t.survey.widen(sends[i].Buf) // One range for the batch: a piece's own would be narrower.
	}
	t.begin()
	clear(x.data.In)
	clear(x.data.Out)
}

// repeats reports whether the last batch had such receives, and so has shown their lengths to be right.
func (x *Exchange) repeats(recvs []Transfer) bool {
	if slices.EqualFunc(x.shapes, recvs, func(s shape, t Transfer) bool { return s == shape{t.Rank, t.Tag, len(t.Buf)} }) {
		return true
	}
	x.shapes = x.shapes[:0]
	for _, t := range recvs {
		x.shapes = append(x.shapes, shape{t.Rank, t.Tag, len(t.Buf)})
	}
	return false
}

// Finish waits for the batch. After an error it gives up on the rest, whose other
// ends may never come.
func (x *Exchange) Finish() error {
	for i := 0; i < len(x.recvs) && x.err == nil; i++ {
		var status transport.Status
		if status, x.err = x.recvs[i].Wait(); x.err == nil && status.Bytes != x.recvs[i].bytes {
			x.err = lengthsDisagree(x.comm.rank, status.Source, status.Tag)
		}
	}
	if t := x.task; t != nil && x.err == nil {
		t.Wait()
		_, x.err = t.Close()
	}
	for i := 0; i < len(x.sends) && x.err == nil; i++ {
		_, x.err = x.sends[i].Wait()
	}
	x.recvs, x.sends, x.task = x.recvs[:0], x.sends[:0], nil
	return x.err
}

func lengthsDisagree(rank, sender, tag int) error {
	return fmt.Errorf("ranks %d and %d disagree on the length of the transfer with tag %d", rank, sender, tag)
}
