//go:build cgo && linux

package main

// #include <time.h>
import "C"

import (
	"math/bits"
	"sync/atomic"
	"time"
)

const (
	stallSeconds    = 60
	stallCheckEvery = 2 * time.Second
)

// stallWatch notices a rank that has waited long in one collective of the core's. If the other ranks made
// that call without passing through the shim, they wait in MPI's own, and the job hangs. Nothing tells
// such ranks from slow ones, so the watch warns once and lets the job go on.
type stallWatch struct{ entered, left atomic.Uint64 }

func (w *stallWatch) enter() { w.entered.Add(1) }
func (w *stallWatch) leave() { w.left.Add(1) }

// watch starts a goroutine on a few ranks, so that a large job prints few lines: the first, the last, and the powers of two.
func (w *stallWatch) watch(rank, ranks int) {
	if bits.OnesCount(uint(rank)) > 1 && rank != ranks-1 {
		return
	}
	go func() {
		w.awaitStall()
		say("warning: rank %d has waited over %d s for other ranks in a collective call. That is harmless if they are busy. "+
			"But if they make the call without passing through Skein, as a binding that finds MPI's functions by dlsym does, "+
			"the job hangs: run it with SKEIN_MODE=off", rank, stallSeconds)
	}()
}

// awaitStall reads the C library's clock, as the init handshake does.
func (w *stallWatch) awaitStall() {
	for seen, since := uint64(0), C.time(nil); C.time(nil)-since <= stallSeconds; {
		time.Sleep(stallCheckEvery)
		if left := w.left.Load(); left != seen || left == w.entered.Load() {
			seen, since = left, C.time(nil)
		}
	}
}
