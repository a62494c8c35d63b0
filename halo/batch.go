package halo

import (
	"github.com/skein-hpc/skein"
)

// batch is messages that travel together, under one bound.
type batch[T skein.Number] struct {
	recvs, sends []skein.Transfer[T]
	exchange     *skein.Exchange[T] // nil if there are no messages
}

// send adds a message to a neighbor.
func (b *batch[T]) send(s *setup, to link, buf []T) {
	b.sends = append(b.sends, skein.Transfer[T]{Rank: to.rank, Tag: s.tag(to.side), Buf: buf})
}

// recv adds a message from a neighbor.
func (b *batch[T]) recv(s *setup, from link, buf []T) {
	b.recvs = append(b.recvs, skein.Transfer[T]{Rank: from.rank, Tag: s.tag(from.side.negated()), Buf: buf})
}

// open makes the batch's Exchange. Call it after the last send and recv.
func (b *batch[T]) open(c *skein.Comm, opts []skein.CallOption) (err error) {
	if len(b.recvs)+len(b.sends) > 0 {
		b.exchange, err = skein.NewExchange[T](c, opts...)
	}
	return err
}

func (b *batch[T]) start() error {
	if b.exchange == nil {
		return nil
	}
	return b.exchange.Start(b.recvs, b.sends)
}

func (b *batch[T]) finish() error {
	if b.exchange == nil {
		return nil
	}
	return b.exchange.Finish()
}

// move is a copy that fills ghosts from the rank's own storage, with no message.
type move[T skein.Number] struct {
	dst, src []T
}

// selfMoves handles a neighbor at side that is this rank itself. It appends the moves that fill the group of blocks
// at from+side out of the group at from.
func (a *Array[T]) selfMoves(moves []move[T], from, side Point) []move[T] {
	dst := a.layout.group(from.plus(side)).lo
	for _, r := range a.layout.runsToward(from, side.negated()) {
		// A run is cut after each padded block, since a second copy costs less than copying the padding.
		for lo, hi := r.lo, r.lo+1; hi <= r.hi; hi++ {
			if hi == r.hi || a.padding(hi-1) > 0 {
				moves = append(moves, move[T]{a.slice(run{dst, dst + hi - lo}), a.slice(run{lo, hi})})
				dst, lo = dst+hi-lo, hi
			}
		}
	}
	return moves
}

func copyAll[T skein.Number](moves []move[T]) {
	for _, m := range moves {
		copy(m.dst, m.src)
	}
}
