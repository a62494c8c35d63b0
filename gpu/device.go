// Package gpu gives device buffers, streams, events and NCCL groups on NVIDIA
// GPUs. It loads the CUDA driver and NCCL when a device is opened, so a program
// that imports it builds and runs without them. SKEIN_CUDA_LIB and
// SKEIN_NCCL_LIB name other files than libcuda.so.1 and libnccl.so.2.
//
// A device is used through its primary context, which the CUDA runtime and
// cuBLAS use too, so buffers and streams pass both ways. Any goroutine may call
// any function; none needs to lock its thread. Nothing is collective unless it
// says so.
package gpu

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/cuda"
)

// Count is the number of devices. It is an error if there is no driver or no device.
func Count() (int, error) {
	_, count, err := loadDriver()
	return count, failed("Count", err)
}

func loadDriver() (*cuda.Driver, int, error) {
	driver, err := cuda.Load()
	if err != nil {
		return nil, 0, err
	}
	count, err := driver.Count()
	return driver, count, err
}

// Device is an open GPU.
type Device struct {
	ordinal int
	context *cuda.Context
	nccl    *cuda.NCCL
	closed  atomic.Bool

	mu     sync.Mutex
	groups []*Group  // replaced, never changed
	unused []uintptr // memory to be freed, each holding the context
}

// Open opens a device, counted from 0. It is an error if the driver, the device
// or NCCL is missing.
func Open(ordinal int) (*Device, error) {
	driver, count, err := loadDriver()
	if err != nil {
		return nil, failed("Open", err)
	}
	if ordinal < 0 || ordinal >= count {
		return nil, fmt.Errorf("gpu: Open: device %d is outside this machine's devices 0 to %d", ordinal, count-1)
	}
	d := &Device{ordinal: ordinal}
	if d.nccl, err = cuda.LoadNCCL(); err != nil {
		return nil, failed("Open", err)
	}
	if d.context, err = driver.Retain(ordinal); err != nil {
		return nil, failed("Open", err)
	}
	return d, nil
}

// Ordinal is the number that the device was opened with.
func (d *Device) Ordinal() int { return d.ordinal }

// Close releases the device once all that was made on it has been closed too.
// It may be repeated.
func (d *Device) Close() error {
	if d.closed.Swap(true) {
		return nil
	}
	return failed("Close", d.context.Release())
}

func (d *Device) check() error {
	if d.closed.Load() {
		return fmt.Errorf("the device: %w", skein.ErrClosed)
	}
	return nil
}

const (
	spinTime   = 200 * time.Microsecond
	longestNap = time.Millisecond
)

// await polls, because a blocking wait never returns from a transfer whose peer
// or network has failed.
func (d *Device) await(done func() (bool, error)) error {
	for start := time.Now(); ; {
		finished, err := done()
		if err == nil {
			err = d.groupFailure()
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

func (d *Device) groupFailure() error {
	d.mu.Lock()
	groups := d.groups
	d.mu.Unlock()
	for _, g := range groups {
		if err := g.poll(); err != nil {
			return err
		}
	}
	return nil
}

// watch adds a group to those whose failure ends a wait, or removes it.
func (d *Device) watch(g *Group, add bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.groups = slices.DeleteFunc(slices.Clone(d.groups), func(other *Group) bool { return other == g })
	if add {
		d.groups = append(d.groups, g)
	}
}

// free frees memory, but puts that off until a later call while transfers are in
// flight: the driver would wait for them, and so for other ranks.
func (d *Device) free(addresses ...uintptr) (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for range addresses {
		d.context.Hold()
	}
	d.unused = append(d.unused, addresses...)
	if len(d.unused) == 0 || slices.ContainsFunc(d.groups, (*Group).inFlight) {
		return nil
	}
	for _, address := range d.unused {
		err = errors.Join(err, d.context.Free(address), d.context.Release())
	}
	d.unused = nil
	return err
}

// failed puts the name of a call before its error, if there is one.
func failed(call string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("gpu: %s: %w", call, err)
}
