package main

import (
	"bytes"
	"context"
	"encoding/gob"
	"slices"

	"github.com/skein-hpc/skein"
)

// batch is the number of transfers that a rank has under way in the rows that start several.
const batch = 100

// byChannel passes n pieces of src to the next rank, which copies them.
func (r *rank) byChannel(n int) func() {
	return func() {
		for i := range n {
			r.all[r.right].inbox <- piece(r.src, i, n)
		}
		for i := range n {
			copy(piece(r.dst, i, n), <-r.inbox)
			r.all[r.left].copied <- struct{}{}
		}
		for range n {
			<-r.copied
		}
	}
}

func piece(s []float64, i, n int) []float64 { return s[i*len(s)/n : (i+1)*len(s)/n] }

// inTurn has the even ranks send first, and the odd ones receive first.
func (r *rank) inTurn(send, receive func()) func() {
	if r.me%2 == 1 {
		send, receive = receive, send
	}
	return func() { send(); receive() }
}

func (r *rank) send()    { check(skein.Send(r.c, r.src, r.right, 0)) }
func (r *rank) receive() { must(skein.Recv(r.c, r.dst, r.left, 0)) }

func (r *rank) turnsByChannel() func() {
	return r.inTurn(
		func() { r.all[r.right].inbox <- r.src; <-r.copied },
		func() { copy(r.dst, <-r.inbox); r.all[r.left].copied <- struct{}{} })
}

// requests starts n receives and n sends, and then calls wait.
func (r *rank) requests(n int, wait func([]skein.Request)) (own, alternative func()) {
	list := make([]skein.Request, 2*n)
	return func() {
		for i := range n {
			list[i] = must(skein.Irecv(r.c, piece(r.dst, i, n), r.left, i))
		}
		for i := range n {
			list[n+i] = must(skein.Isend(r.c, piece(r.src, i, n), r.right, i))
		}
		wait(list)
	}, r.byChannel(n)
}

type settings struct {
	Name  string
	Steps int
	Sizes []float64
}

func receiveEncoded[T any](r *rank) {
	_, _, err := skein.RecvEncoded[T](r.c, r.left, 0)
	check(err)
}

func (r *rank) receiveAppended(dst []float64) {
	_, _, err := skein.RecvAppend(r.c, dst, r.left, 0)
	check(err)
}

var messageRows = []row{
	{"`Send`, `Recv`", "channels", func(r *rank) (_, _ func()) { return r.inTurn(r.send, r.receive), r.turnsByChannel() }},
	{"`Ssend`, `Probe`, `RecvAppend`", "channels", func(r *rank) (_, _ func()) {
		return r.inTurn(func() { check(skein.Ssend(r.c, r.src, r.right, 0)) }, func() {
			must(skein.Probe[float64](r.c, r.left, 0))
			r.receiveAppended(r.dst[:0])
		}), r.turnsByChannel()
	}},
	{"`Sendrecv`", "channels", func(r *rank) (_, _ func()) {
		return func() { must(skein.Sendrecv(r.c, r.dst, r.left, 0, r.src, r.right, 0)) }, r.byChannel(1)
	}},
	{"100 `Irecv` and `Isend`, `WaitAll`", "channels", func(r *rank) (_, _ func()) {
		return r.requests(batch, func(list []skein.Request) { check(skein.WaitAll(list...)) })
	}},
	{"`Irecv`, `Isend`, `WaitAny`", "channels", func(r *rank) (_, _ func()) {
		return r.requests(1, func(list []skein.Request) {
			for range list {
				_, _, err := skein.WaitAny(r.c.Context(), list...)
				check(err)
			}
		})
	}},
	{"`Irecv`, `Isend`, `WaitSome`", "channels", func(r *rank) (_, _ func()) {
		var over []int
		return r.requests(1, func(list []skein.Request) {
			for over = over[:0]; len(over) < len(list); {
				over = must(skein.WaitSome(r.c.Context(), over, list...))
			}
		})
	}},
	{"`Issend`, `Recv`, `Test`", "channels", func(r *rank) (_, _ func()) {
		return func() {
			sent := must(skein.Issend(r.c, r.src, r.right, 0))
			r.receive()
			for over := false; !over; {
				var err error
				_, over, err = sent.Test()
				check(err)
			}
		}, r.byChannel(1)
	}},
	{"`Send`, `Recv` with a `Deadline`", "channels", func(r *rank) (_, _ func()) {
		deadline := skein.Deadline(r.c.Context())
		return r.inTurn(r.send, func() { must(skein.Recv(r.c, r.dst, r.left, 0, deadline)) }), r.turnsByChannel()
	}},
	{"`TryProbe`, `Irecv`, `Cancel`", "`select`, a context to cancel", func(r *rank) (_, _ func()) {
		return func() {
				_, _, err := skein.TryProbe[float64](r.c, r.left, 1)
				check(err)
				pending := must(skein.Irecv(r.c, r.dst, r.left, 1))
				pending.Cancel()
			}, func() {
				ctx, cancel := context.WithCancel(context.Background())
				cancel()
				select {
				case <-r.inbox:
				case <-ctx.Done():
				}
			}
	}},
	{"`Irecv`, `Isend`, `Done`", "channels", func(r *rank) (_, _ func()) {
		return r.requests(1, func(list []skein.Request) {
			<-list[0].Done()
			check(skein.WaitAll(list...))
		})
	}},
	{"`Exchange`", "channels", func(r *rank) (_, _ func()) {
		x := must(skein.NewExchange[float64](r.c))
		recvs, sends := []skein.Transfer[float64]{{Rank: r.left, Buf: r.dst}}, []skein.Transfer[float64]{{Rank: r.right, Buf: r.src}}
		return func() { check(x.Start(recvs, sends)); check(x.Finish()) }, r.byChannel(1)
	}},
	{"`SendEncoded` of a slice", "`Send`, `RecvAppend` to nil", func(r *rank) (_, _ func()) {
		return r.inTurn(func() { check(skein.SendEncoded(r.c, r.src, r.right, 0)) }, func() { receiveEncoded[[]float64](r) }),
			r.inTurn(r.send, func() { r.receiveAppended(nil) })
	}},
	{"`SendEncoded` of a small struct", "one gob stream", func(r *rank) (_, _ func()) {
		var out, in bytes.Buffer
		var message []byte
		encoder, decoder, x := gob.NewEncoder(&out), gob.NewDecoder(&in), settings{"wave", 100, slices.Clone(r.src[:2])}
		return r.inTurn(func() { check(skein.SendEncoded(r.c, x, r.right, 0)) }, func() { receiveEncoded[settings](r) }),
			r.inTurn(func() {
				check(encoder.Encode(x))
				check(skein.Send(r.c, out.Next(out.Len()), r.right, 0))
			}, func() {
				var err error
				message, _, err = skein.RecvAppend(r.c, message[:0], r.left, 0)
				check(err)
				in.Write(message)
				check(decoder.Decode(new(settings)))
			})
	}},
}
