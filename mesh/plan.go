package mesh

import (
	"errors"
	"fmt"
	"math"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/pattern"
)

// Plan moves values between owners and ghosts, in arrays that hold width values for each position. It sends one
// message to each partner, and allocates nothing after its first run. It needs no closing.
//
// Making a Plan does not communicate, but all ranks make the plans of one [Ghosts] in the same order, with the same
// type, width and bound. Running one is collective over the ranks that share a ghost. Several plans may be in progress
// together, if the ranks finish them in the same order. One goroutine uses a Plan at a time.
type Plan[T any] struct {
	g        *Ghosts
	from, to side
	width    int
	add      func(dst, src []T, positions []uint32, width int) // nil in a fill
	exchange *skein.Exchange[T]

	sends, recvs []message[T]        // in the order of the partners of from and of to
	transfers    []skein.Transfer[T] // those of recvs, and then those of sends
	started      bool
	dst          []T // from Start to Finish
}

// message holds a partner's packed values. It is nil if they travel straight from or to the caller's array.
type message[T any] []T

// NewFill plans copying each owned value to its ghosts: run it with the ghost array as dst and the owned array as
// src. With [skein.Within], a ghost may differ from its owner's value by the bound.
func NewFill[T any](g *Ghosts, width int, opts ...skein.CallOption) (*Plan[T], error) {
	p := &Plan[T]{g: g, from: g.owned, to: g.ghosts, width: width}
	if err := p.prepare(opts); err != nil {
		return nil, failed("NewFill", err)
	}
	return p, nil
}

// NewAdd plans adding each ghost to its owner's value: run it with the owned array as dst and the ghost array as
// src, which stays as it is. A value's ghosts are added by ascending rank, and those of one rank by ascending
// position, so every run gives the same bits. With [skein.Within], the bound holds for the sums.
func NewAdd[T skein.Number](g *Ghosts, width int, opts ...skein.CallOption) (*Plan[T], error) {
	p := &Plan[T]{g: g, from: g.ghosts, to: g.owned, width: width, add: scatterAdd[T]}
	if err := p.prepare(pattern.PerTerm(opts, g.mostCopies)); err != nil {
		return nil, failed("NewAdd", err)
	}
	return p, nil
}

var errClosed = fmt.Errorf("the Ghosts: %w", skein.ErrClosed)

func (p *Plan[T]) prepare(opts []skein.CallOption) (err error) {
	c := p.g.comm
	if p.g.closed.Load() {
		return errClosed
	}
	if widest := math.MaxInt / maxLength / max(1, memory.SizeOf[T]()); p.width < 1 || p.width > widest {
		return fmt.Errorf("the width %d is outside 1 to %d", p.width, widest)
	}
	if p.exchange, err = skein.NewExchange[T](c, opts...); err != nil {
		return errors.Unwrap(err)
	}
	tag := int(p.g.plans.Add(1) % (skein.MaxTag + 1))
	// What this rank sends to itself is packed by Start and unpacked by Finish, and travels to and from NoRank.
	var own message[T]
	plan := func(partners []partner, direct bool) []message[T] {
		messages := make([]message[T], len(partners))
		for i, q := range partners {
			rank := q.rank
			if rank == c.Rank() {
				if own == nil {
					own = make([]T, len(q.positions)*p.width)
				}
				rank, messages[i] = skein.NoRank, own
			} else if !direct || !q.consecutive {
				messages[i] = make([]T, len(q.positions)*p.width)
			}
			p.transfers = append(p.transfers, skein.Transfer[T]{Rank: rank, Tag: tag})
		}
		return messages
	}
	p.recvs = plan(p.to.partners, p.add == nil && !c.Checking())
	p.sends = plan(p.from.partners, true)
	return nil
}

// Run is Start and then Finish.
func (p *Plan[T]) Run(dst, src []T) error {
	err := p.start(dst, src)
	if err == nil {
		err = p.finish()
	}
	return failed("Run", err)
}

// Start begins to move values from src to dst, and does not wait for other ranks. The arrays have exactly the plan's
// lengths and do not overlap, though they may be parts of one slice.
//
// Until Finish, the owned array of a fill may be read, and its ghosts must be left alone: checking mode sets all their
// bits, which makes floats NaN. The owned array of an add may be read and written, and its ghosts may be read.
func (p *Plan[T]) Start(dst, src []T) error { return failed("Start", p.start(dst, src)) }

// Finish waits until dst is complete and src may be changed.
func (p *Plan[T]) Finish() error { return failed("Finish", p.finish()) }

func (p *Plan[T]) check(dst, src []T) error {
	wrong := func(name string, length int, s side) error {
		return fmt.Errorf("%s holds %d values, and must be the %s array: %d positions of width %d", name, length, s.name, s.length, p.width)
	}
	switch {
	case p.g.closed.Load():
		return errClosed
	case p.started:
		return errors.New("the plan has been started and not finished")
	case len(dst) != p.to.length*p.width:
		return wrong("dst", len(dst), p.to)
	case len(src) != p.from.length*p.width:
		return wrong("src", len(src), p.from)
	case memory.Overlap(memory.Bytes(dst), memory.Bytes(src)):
		return errors.New("dst and src overlap")
	}
	return nil
}

func (p *Plan[T]) start(dst, src []T) error {
	if err := p.check(dst, src); err != nil {
		return err
	}
	recvs, sends := p.transfers[:len(p.recvs)], p.transfers[len(p.recvs):]
	for i, q := range p.to.partners {
		recvs[i].Buf = p.recvs[i].or(dst, q, p.width)
	}
	for i, q := range p.from.partners {
		if sends[i].Buf = p.sends[i].or(src, q, p.width); p.sends[i] != nil {
			gather(p.sends[i], src, q.positions, p.width)
		}
	}
	if p.add == nil && p.g.comm.Checking() {
		pattern.Poison(dst)
	}
	if err := p.exchange.Start(recvs, sends); err != nil {
		return errors.Unwrap(err)
	}
	p.started, p.dst = true, dst
	p.g.started.Add(1)
	return nil
}

// or is the message's own buffer, or else the partner's part of the caller's array.
func (m message[T]) or(array []T, q partner, width int) []T {
	if m != nil {
		return m
	}
	return array[int(q.positions[0])*width:][:len(q.positions)*width]
}

func (p *Plan[T]) finish() error {
	if !p.started {
		return errors.New("the plan has not been started")
	}
	err, dst := p.exchange.Finish(), p.dst
	p.started, p.dst = false, nil
	p.g.started.Add(-1)
	for i := range p.transfers {
		p.transfers[i].Buf = nil
	}
	if err != nil {
		// Unwrap drops the name of the Exchange's call, which the user did not make.
		return fmt.Errorf("with width %d on this rank: %w", p.width, errors.Unwrap(err))
	}
	for i, q := range p.to.partners {
		if p.add != nil {
			p.add(dst, p.recvs[i], q.positions, p.width)
		} else if p.recvs[i] != nil {
			scatter(dst, p.recvs[i], q.positions, p.width)
		}
	}
	return nil
}

func gather[T any](packed, array []T, positions []uint32, width int) {
	if width == 1 {
		packed = packed[:len(positions)]
		for i, at := range positions {
			packed[i] = array[at]
		}
		return
	}
	for i, at := range positions {
		copy(packed[i*width:], array[int(at)*width:][:width])
	}
}

func scatter[T any](array, packed []T, positions []uint32, width int) {
	if width == 1 {
		packed = packed[:len(positions)]
		for i, at := range positions {
			array[at] = packed[i]
		}
		return
	}
	for i, at := range positions {
		copy(array[int(at)*width:][:width], packed[i*width:])
	}
}

func scatterAdd[T skein.Number](array, packed []T, positions []uint32, width int) {
	if width == 1 {
		packed = packed[:len(positions)]
		for i, at := range positions {
			array[at] += packed[i]
		}
		return
	}
	for i, at := range positions {
		pattern.Add(array[int(at)*width:][:width], packed[i*width:])
	}
}
