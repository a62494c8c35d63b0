package gpu

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/skein-hpc/skein/internal/cuda"
)

// traffic is the open groups of a GPU, and what must wait for their transfers.
// All Devices of one ordinal share it, as they share the context.
type traffic struct {
	mu     sync.Mutex
	groups []*Group // replaced, never changed
	unused []remnant
}

// A remnant is memory or a communicator that holds its context until it is freed.
type remnant struct {
	context *cuda.Context
	free    func() error
}

var traffics sync.Map // ordinal to *traffic

func trafficOf(ordinal int) *traffic {
	known, _ := traffics.LoadOrStore(ordinal, new(traffic))
	t, _ := known.(*traffic)
	return t
}

const (
	spinTime   = 200 * time.Microsecond
	longestNap = time.Millisecond
)

// await polls, because a blocking wait never returns from a transfer whose peer
// or network has failed.
func (t *traffic) await(done func() (bool, error)) error {
	for start := time.Now(); ; {
		finished, err := done()
		if err == nil {
			err = t.failure()
		}
		if finished || err != nil {
			return err
		}
		if waited := time.Since(start); waited < spinTime {
			runtime.Gosched()
		} else {
			time.Sleep(min(waited/16, longestNap))
		}
	}
}

func (t *traffic) open() []*Group {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.groups
}

// abandon aborts all groups at once: an abort frees memory, and so waits for every kernel on the
// device. It waits for that, unless some group cannot be aborted yet.
func (t *traffic) abandon(failed *Group, cause error) {
	groups, all := t.open(), failed.startAbort(cause)
	for _, g := range groups {
		all = g.startAbort(fmt.Errorf("another group on the device has failed: %w", cause)) && all
	}
	for i := 0; i < len(groups) && all; i++ {
		groups[i].awaitAbort()
	}
}

func (t *traffic) failure() error {
	for _, g := range t.open() {
		if err := g.poll(); err != nil {
			return err
		}
	}
	return nil
}

// add makes a group one of those whose failure ends a wait.
func (t *traffic) add(g *Group) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.groups = append(slices.Clip(t.groups), g)
}

func (t *traffic) remove(g *Group) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.groups = slices.DeleteFunc(slices.Clone(t.groups), func(other *Group) bool { return other == g })
}

// free frees remnants, but puts that off until a later call while transfers are in
// flight: the driver would wait for them, and so for other ranks.
func (t *traffic) free(more ...remnant) (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, a := range more {
		a.context.Hold()
	}
	t.unused = append(t.unused, more...)
	if len(t.unused) == 0 || slices.ContainsFunc(t.groups, (*Group).inFlight) {
		return nil
	}
	for _, a := range t.unused {
		err = errors.Join(err, a.free(), a.context.Release())
	}
	t.unused = nil
	return err
}
