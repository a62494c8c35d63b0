package gpu

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/skein-hpc/skein/internal/cuda"
	"github.com/skein-hpc/skein/internal/lifetime"
)

// deviceState holds a GPU's open groups, and the frees that must wait for their transfers. All Devices of one
// ordinal share it, as they share the context.
type deviceState struct {
	mu       sync.Mutex
	groups   []*Group // copied on write, so that it can be read without the lock
	deferred []deferredFree
}

// A deferredFree is device memory or an NCCL communicator that is yet to be freed. It keeps its context alive until
// then.
type deferredFree struct {
	context *cuda.Context
	free    func() error
}

var deviceStates sync.Map // ordinal to *deviceState

func stateOf(ordinal int) *deviceState {
	known, _ := deviceStates.LoadOrStore(ordinal, new(deviceState))
	t, _ := known.(*deviceState)
	return t
}

// await polls until done reports true or a group fails. A blocking wait would never return from a transfer whose
// peer or network has failed.
func (t *deviceState) await(done func() (bool, error)) error {
	for backoff := new(lifetime.Backoff); ; backoff.Pause() {
		finished, err := done()
		if err == nil {
			err = t.failure()
		}
		if finished || err != nil {
			return err
		}
	}
}

func (t *deviceState) open() []*Group {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.groups
}

// abandon aborts all groups at once, because an abort frees memory, and so waits for every kernel on the device. It
// waits for the aborts, unless some group is in a call into NCCL and cannot be aborted yet.
func (t *deviceState) abandon(failed *Group, cause error) {
	groups, all := t.open(), failed.startAbort(cause)
	for _, g := range groups {
		all = g.startAbort(fmt.Errorf("another group on the device has failed: %w", cause)) && all
	}
	for i := 0; i < len(groups) && all; i++ {
		groups[i].awaitAbort()
	}
}

func (t *deviceState) failure() error {
	for _, g := range t.open() {
		if err := g.poll(); err != nil {
			return err
		}
	}
	return nil
}

// add registers a group, so that its failure ends any wait on the device.
func (t *deviceState) add(g *Group) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.groups = append(slices.Clip(t.groups), g)
}

func (t *deviceState) remove(g *Group) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.groups = slices.DeleteFunc(slices.Clone(t.groups), func(other *Group) bool { return other == g })
}

// free adds to the deferred frees, and does them all unless transfers are in flight. The driver would wait for
// those, and so for other ranks.
func (t *deviceState) free(more ...deferredFree) (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, a := range more {
		a.context.Hold()
	}
	t.deferred = append(t.deferred, more...)
	if len(t.deferred) == 0 || slices.ContainsFunc(t.groups, (*Group).inFlight) {
		return nil
	}
	for _, a := range t.deferred {
		err = errors.Join(err, a.free(), a.context.Release())
	}
	t.deferred = nil
	return err
}
