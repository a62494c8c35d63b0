package cuda

import (
	"errors"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"
)

// Context is a CUDA context. A current context belongs to an OS thread, so each
// method makes it current for the call, and leaves the thread as it found it.
type Context struct {
	driver  *Driver
	handle  uintptr
	device  int32
	holders atomic.Int64
}

// Retain gives a device's primary context, which the CUDA runtime uses too.
func (d *Driver) Retain(ordinal int) (*Context, error) {
	c := &Context{driver: d}
	if err := d.device.call(uintptr(unsafe.Pointer(&c.device)), uintptr(ordinal)); err != nil {
		return nil, err
	}
	var err error
	if c.handle, err = d.retain.create(uintptr(c.device)); err != nil {
		return nil, err
	}
	c.Hold()
	return c, nil
}

// Hold adds a reference to a retained context, which needs one more Release.
func (c *Context) Hold() { c.holders.Add(1) }

// Release undoes Retain or Hold.
func (c *Context) Release() error {
	if c.holders.Add(-1) > 0 {
		return nil
	}
	return c.driver.release.call(uintptr(c.device))
}

// within runs f on one OS thread, with the context current.
func (c *Context) within(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := c.driver.push.call(c.handle); err != nil {
		return err
	}
	err := f()
	_, popErr := c.driver.pop.create()
	return errors.Join(err, popErr)
}

func (c *Context) call(f *function, args ...uintptr) error {
	return c.within(func() error { return f.call(args...) })
}

func (c *Context) create(f *function, arg uintptr) (handle uintptr, err error) {
	err = c.within(func() error {
		handle, err = f.create(arg)
		return err
	})
	return handle, err
}

func (c *Context) query(f *function, handle uintptr) (bool, error) {
	err := c.call(f, handle)
	if hasCode(err, errorNotReady) {
		return false, nil
	}
	return err == nil, err
}

// Alloc gives device memory. bytes must be positive.
func (c *Context) Alloc(bytes int) (uintptr, error) { return c.create(&c.driver.alloc, uintptr(bytes)) }

// Free undoes Alloc.
func (c *Context) Free(address uintptr) error { return c.call(&c.driver.free, address) }

// ToDevice copies in a stream's order, and waits for the copy.
func (c *Context) ToDevice(dst uintptr, src []byte, stream uintptr) error {
	return c.copy(src, stream, func(host uintptr) error {
		return c.driver.toDevice.call(dst, host, uintptr(len(src)), stream)
	})
}

// ToHost copies in a stream's order, and waits for the copy.
func (c *Context) ToHost(dst []byte, src, stream uintptr) error {
	return c.copy(dst, stream, func(host uintptr) error {
		return c.driver.toHost.call(host, src, uintptr(len(dst)), stream)
	})
}

// copy runs a copy on a stream and waits for it. It pins host meanwhile, since
// the driver may use it until the stream has drained.
func (c *Context) copy(host []byte, stream uintptr, queue func(host uintptr) error) error {
	if len(host) == 0 {
		return nil
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&host[0])
	return c.within(func() error {
		if err := queue(uintptr(unsafe.Pointer(&host[0]))); err != nil {
			return err
		}
		return c.driver.streamSynchronize.call(stream)
	})
}

// NewStream gives a stream that does not synchronise with the default one.
func (c *Context) NewStream() (uintptr, error) {
	return c.create(&c.driver.streamCreate, streamNonBlocking)
}

// FreeStream undoes NewStream. Work that is queued still runs.
func (c *Context) FreeStream(stream uintptr) error { return c.call(&c.driver.streamDestroy, stream) }

// StreamDone reports whether all of a stream's work has completed.
func (c *Context) StreamDone(stream uintptr) (bool, error) {
	return c.query(&c.driver.streamQuery, stream)
}

// StreamWait makes a stream's later work wait for an event.
func (c *Context) StreamWait(stream, event uintptr) error {
	return c.call(&c.driver.streamWait, stream, event, 0)
}

// NewEvent returns an event with timing enabled.
func (c *Context) NewEvent() (uintptr, error) { return c.create(&c.driver.eventCreate, eventDefault) }

// FreeEvent undoes NewEvent.
func (c *Context) FreeEvent(event uintptr) error { return c.call(&c.driver.eventDestroy, event) }

// Record queues an event on a stream.
func (c *Context) Record(event, stream uintptr) error {
	return c.call(&c.driver.eventRecord, event, stream)
}

// EventDone reports whether the stream has reached an event.
func (c *Context) EventDone(event uintptr) (bool, error) { return c.query(&c.driver.eventQuery, event) }

// Elapsed is the time between two completed events.
func (c *Context) Elapsed(start, end uintptr) (time.Duration, error) {
	var milliseconds float32
	err := c.within(func() error {
		return c.driver.eventElapsed.call(uintptr(unsafe.Pointer(&milliseconds)), start, end)
	})
	return time.Duration(float64(milliseconds) * float64(time.Millisecond)), err
}
