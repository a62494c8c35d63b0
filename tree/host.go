package tree

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/pattern"
)

// Run is Start and then Finish.
func (o *Operation[T]) Run(data []T) error { return failed("Run", o.run(data)) }

func (o *Operation[T]) run(data []T) error {
	if err := o.start(data); err != nil {
		return err
	}
	return o.finish()
}

// Start begins the operation on a local array, and does not wait for other ranks.
// Until Finish, leave the array alone, except that the own block may be read
// during a broadcast, and read or written during a reduce.
//
// Operations of different kinds, or on different levels, may be in progress
// together, on different arrays. After the first run, nothing is allocated.
func (o *Operation[T]) Start(data []T) error { return failed("Start", o.start(data)) }

// Finish waits until this rank's part of the operation is complete.
func (o *Operation[T]) Finish() error { return failed("Finish", o.finish()) }

func (o *Operation[T]) tag() int { return o.level.index%taggedLevels*int(kinds) + int(o.kind) }

func (o *Operation[T]) start(data []T) error {
	if err := o.usable(len(data)); err != nil {
		return err
	}
	if err := o.fit(len(data)); err != nil {
		return err
	}
	t := o.level.tree
	if t.busy[o.tag()].Swap(true) {
		return fmt.Errorf("a %s on level %d has been started and not finished", kindNames[o.kind], o.level.index)
	}
	o.started, o.data = true, data
	if len(o.rounds) == 0 {
		return nil
	}
	defer t.addHostTime(t.now())
	if o.scratch == nil {
		o.scratch = make([]T, scratchLength(o.rounds))
	}
	if o.kind == broadcast && t.comm.Checking() {
		o.poison(&o.rounds[0])
	}
	err := o.post(&o.rounds[0])
	if err != nil {
		o.end()
	}
	return err
}

// poison spoils the cells that a round will receive.
func (o *Operation[T]) poison(r *round) {
	for _, t := range r.recvs {
		for _, run := range t.runs {
			pattern.Poison(o.data[run.first*r.unit : run.end*r.unit])
		}
	}
}

func (o *Operation[T]) finish() error {
	if !o.started {
		return errors.New("the operation has not been started")
	}
	defer o.end()
	if len(o.rounds) == 0 {
		return nil
	}
	t := o.level.tree
	defer t.addHostTime(t.now())
	for i := range o.rounds {
		if i > 0 {
			if err := o.post(&o.rounds[i]); err != nil {
				return err
			}
		}
		if err := o.exchange.Finish(); err != nil {
			// Unwrap drops the name of the Exchange's call, which the user did not make.
			return fmt.Errorf("the %s on level %d, with seg %d and an array of %d values on this rank: %w",
				kindNames[o.kind], o.level.index, o.seg, len(o.data), errors.Unwrap(err))
		}
		o.unpack(&o.rounds[i])
	}
	return nil
}

func (o *Operation[T]) end() {
	clear(o.messages[:cap(o.messages)])
	o.started, o.data = false, nil
	o.level.tree.busy[o.tag()].Store(false)
}

func (o *Operation[T]) post(r *round) error {
	o.messages = o.messages[:0]
	for _, t := range r.recvs {
		o.messages = append(o.messages, o.message(t, r.unit))
	}
	for _, t := range r.sends {
		m := o.message(t, r.unit)
		if t.stage != inPlace {
			packed := 0
			for _, run := range t.runs {
				packed += copy(m.Buf[packed:], o.data[run.first*r.unit:run.end*r.unit])
			}
		}
		o.messages = append(o.messages, m)
	}
	return o.exchange.Start(o.messages[:len(r.recvs)], o.messages[len(r.recvs):])
}

func (o *Operation[T]) message(t transfer, unit int) skein.Transfer[T] {
	m := skein.Transfer[T]{Rank: t.rank, Tag: o.tag()}
	if t.stage == inPlace {
		m.Buf = o.data[t.runs[0].first*unit:][:t.length]
	} else {
		m.Buf = o.scratch[t.stage:][:t.length]
	}
	return m
}

func (o *Operation[T]) unpack(r *round) {
	for _, t := range r.recvs {
		if t.stage == inPlace {
			continue
		}
		packed := o.scratch[t.stage:]
		for _, run := range t.runs {
			dst := o.data[run.first*r.unit : run.end*r.unit]
			if r.add {
				o.add(dst, packed)
			} else {
				copy(dst, packed)
			}
			packed = packed[len(dst):]
		}
	}
}

// ExchangeSizes takes one integer for each local cell, and reads only those in a leader's own block. It broadcasts
// and then shares them, and returns the largest of the whole level. It is collective over all ranks, even those
// with no cell on the level. If any rank's slice is too short, all fail.
func (l *Level) ExchangeSizes(sizes []int64) (int64, error) {
	largest, err := l.tree.Level(l.index).exchangeSizes(sizes) // l may be a view from Sized.
	return largest, failed("ExchangeSizes", err)
}

func (l *Level) exchangeSizes(sizes []int64) (largest int64, err error) {
	t := l.tree
	if t.closed.Load() {
		return 0, errTreeClosed
	}
	if l.sizes == nil {
		if l.sizes, err = newOperation[int64](l, sizeExchange, 1, WholeBlocks, nil, nil); err != nil {
			return 0, err
		}
	}
	if largest, err = l.largest(sizes); err != nil {
		return 0, err
	}
	return largest, l.sizes.run(sizes)
}

func (l *Level) largest(sizes []int64) (int64, error) {
	t := l.tree
	defer t.addHostTime(t.now())
	fault, most := l.sizes.usable(len(sizes)), []int64{math.MinInt64, 0}
	if fault != nil {
		most[1] = 1
	} else if l.Leads() {
		most[0] = slices.Max(sizes[l.offset:][:l.Own()])
	}
	err := skein.Allreduce(t.comm, most, most, skein.Max)
	if err == nil && most[1] > 0 {
		err = t.comm.Agree(fault)
	}
	return most[0], err
}
