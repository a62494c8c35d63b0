// Package gpu gives device buffers, streams, events and NCCL groups on NVIDIA GPUs. It loads the CUDA driver and
// NCCL when a device is opened, so a program that imports it builds and runs without them. SKEIN_CUDA_LIB and
// SKEIN_NCCL_LIB name files to load in place of libcuda.so.1 and libnccl.so.2.
//
// This package is experimental: it has run only against a simulation of those libraries, and never on a GPU. Later
// releases will keep its exported names all the same.
//
// A device is used through its primary context, which the CUDA runtime and
// cuBLAS use too, so buffers and streams pass both ways. Any goroutine may call
// any function; none needs to lock its thread. Nothing is collective unless it
// says so.
package gpu

import (
	"fmt"
	"sync/atomic"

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
	_       [0]func() // not comparable
	ordinal int
	context *cuda.Context
	nccl    *cuda.NCCL
	shared  *deviceState
	closed  atomic.Bool
}

// Open opens a device, counted from 0. It is an error if the driver, the device or NCCL is missing. A device may be
// opened many times, and a buffer, stream or event made on one of those Devices works with them all.
func Open(ordinal int) (*Device, error) {
	driver, count, err := loadDriver()
	if err != nil {
		return nil, failed("Open", err)
	}
	if ordinal < 0 || ordinal >= count {
		return nil, fmt.Errorf("gpu: Open: device %d is outside this machine's devices 0 to %d", ordinal, count-1)
	}
	d := &Device{ordinal: ordinal, shared: stateOf(ordinal)}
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

// failed puts the name of a call before its error, if there is one.
func failed(call string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("gpu: %s: %w", call, err)
}
