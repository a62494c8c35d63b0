package skein

import (
	"errors"
	"fmt"
	"slices"

	"github.com/skein-hpc/skein/internal/check"
	"github.com/skein-hpc/skein/internal/engine/p2p"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/mpi"
)

// Transfer is one send or receive of an [Exchange].
type Transfer[T any] struct {
	Rank, Tag int // Rank may be NoRank. Neither may be a wildcard.
	Buf       []T
}

// Exchange runs batches of point-to-point transfers whose lengths both ends
// know, such as those between the neighbours in a mesh, one batch at a time.
//
// On one host a transfer is one message, straight between the buffers. Between
// hosts, a long transfer is cut into a few messages, which are compressed as by
// [Send]. Both ends of a transfer must therefore be Exchanges, of the same type.
// Transfers with the same ranks and tag match in order. They share the communicator's
// tags with [Send] and [Recv].
//
// The range of a relative bound is that of all the sends of a batch, so give
// quantities of different scales an Exchange each.
type Exchange[T any] struct {
	comm    *Comm
	batch   *p2p.Exchange
	recvs   []p2p.Transfer
	sends   []p2p.Transfer
	busy    bool
	polled  bool          // the batch has begun the communicator's background progress
	checked check.Request // stands for the batch in checking mode
}

// NewExchange makes an Exchange on c. It is not collective, and does not communicate. An Exchange needs no closing.
func NewExchange[T any](c *Comm, opts ...CallOption) (*Exchange[T], error) {
	e := elementOf[T]()
	if err := c.checkSend(e, NoRank, 0, opts); err != nil {
		return nil, failed("NewExchange", err)
	}
	return &Exchange[T]{comm: c, batch: c.p2p.NewExchange(e.values(opts), c.job.settings.Check)}, nil
}

// Start begins a batch, which owns the transfers' buffers until [Exchange.Finish].
// Transfers between hosts go on while the caller works. It is not collective.
func (x *Exchange[T]) Start(recvs, sends []Transfer[T]) error {
	if x.busy {
		return failed("Start", errors.New("the last batch has not been finished"))
	}
	var err error
	if x.recvs, err = x.convert(x.recvs, "recvs", recvs); err != nil {
		return failed("Start", err)
	}
	if x.sends, err = x.convert(x.sends, "sends", sends); err != nil {
		return failed("Start", err)
	}
	entry, err := x.comm.life.Enter()
	if err != nil {
		return failed("Start", err)
	}
	defer entry.Leave()
	x.busy = true
	needsProgress := func(t p2p.Transfer) bool { return x.comm.needsProgress(len(t.Buf), t.Rank) }
	if x.polled = slices.ContainsFunc(x.recvs, needsProgress) || slices.ContainsFunc(x.sends, needsProgress); x.polled {
		x.comm.progress.Begin()
	}
	if x.comm.job.wrapped {
		defer mpi.StandardFloats().Restore()
	}
	if x.comm.checker != nil {
		return failed("Start", x.startChecked(x.comm.checker))
	}
	return failed("Start", x.batch.Start(x.recvs, x.sends))
}

func (x *Exchange[T]) startChecked(a *check.Comm) error {
	for _, t := range x.recvs {
		a.Expect(check.Pattern{From: t.Rank, Tag: t.Tag})
	}
	a.Sending.Lock()
	defer a.Sending.Unlock()
	err := x.batch.Start(x.recvs, x.sends)
	for i := 0; i < len(x.sends) && err == nil; i++ {
		err = a.Sent(elementOf[T]().id, x.sends[i].Rank, x.sends[i].Tag)
	}
	if err != nil {
		a.GiveUp()
		return err
	}
	x.comm.job.checker.Begin(&x.checked, check.Call{Name: "Exchange"})
	return nil
}

func (x *Exchange[T]) finishChecked(a *check.Comm) error {
	x.comm.job.checker.Finish(&x.checked)
	err := x.batch.Finish()
	if err != nil {
		a.GiveUp()
		return err
	}
	for _, t := range x.recvs {
		err = a.Received(check.Pattern{From: t.Rank, Tag: t.Tag}, elementOf[T]().id, &transport.Status{Source: t.Rank, Tag: t.Tag}, err)
	}
	clear(x.recvs)
	x.recvs = x.recvs[:0]
	return err
}

func (x *Exchange[T]) convert(list []p2p.Transfer, name string, transfers []Transfer[T]) ([]p2p.Transfer, error) {
	list = list[:0]
	for i, t := range transfers {
		if err := x.comm.checkSend(noElement, t.Rank, t.Tag, nil); err != nil {
			return list, fmt.Errorf("%s[%d]: %w", name, i, err)
		}
		if t.Rank != NoRank {
			list = append(list, p2p.Transfer{Rank: t.Rank, Tag: t.Tag, Buf: memory.Bytes(t.Buf)})
		}
	}
	return list, nil
}

// lengthError restates a mismatch in values of the user's type.
func (e *element) lengthError(m *p2p.LengthError) error {
	sent := "fewer values"
	switch {
	case m.Sent >= 0 && m.Sent%e.size == 0:
		sent = fmt.Sprint(m.Sent/e.size, " values")
	case m.Sent >= 0:
		sent = fmt.Sprint(m.Sent, " bytes")
	case m.Longer:
		sent = "more values"
	}
	lengths := fmt.Sprintf("rank %d sent %s with tag %d, and this rank expects %d values", m.Source, sent, m.Tag, m.Expected/e.size)
	if m.Longer {
		return fmt.Errorf("%w: %s", ErrTruncated, lengths)
	}
	return errors.New("the two ends of a transfer disagree on its length: " + lengths)
}

// Finish waits for the batch. After an error, such as lengths that differ between the two ends, transfers may
// remain pending, and the Exchange cannot be used again.
//
// Open MPI writes a message that is too long past the end of its buffer. An
// Exchange guards against that in checking mode, and otherwise in each batch whose
// receives differ from the last one's in rank, tag or length.
func (x *Exchange[T]) Finish() error {
	if !x.busy {
		return failed("Finish", errors.New("no batch has been started"))
	}
	if x.polled {
		x.polled = false
		x.comm.progress.End()
	}
	entry, err := x.comm.life.Reenter()
	if err != nil {
		return failed("Finish", err)
	}
	entry = entry.Timed()
	defer entry.Leave()
	if x.comm.checker != nil {
		err = x.finishChecked(x.comm.checker)
	} else {
		err = x.batch.Finish()
	}
	if mismatch, ok := err.(*p2p.LengthError); ok { //nolint:errorlint // A wrapped one is why the job failed.
		err = elementOf[T]().lengthError(mismatch)
	}
	if err != nil {
		return failed("Finish", err)
	}
	x.busy = false
	clear(x.recvs)
	clear(x.sends)
	return nil
}
