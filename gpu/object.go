package gpu

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/skein-hpc/skein"
)

// object is a buffer's memory, a stream or an event. It holds its device's
// context until it is closed.
type object struct {
	kind   string
	device *Device
	handle uintptr
	free   func(handle uintptr) error // nil if the handle is borrowed
	closed atomic.Bool
}

func (d *Device) newObject(kind string, create func() (uintptr, error), free func(uintptr) error) (*object, error) {
	if err := d.check(); err != nil {
		return nil, err
	}
	handle, err := create()
	if err != nil {
		return nil, err
	}
	d.context.Hold()
	return &object{kind: kind, device: d, handle: handle, free: free}, nil
}

func (d *Device) borrow(kind string, handle uintptr) (*object, error) {
	return d.newObject(kind, func() (uintptr, error) { return handle, nil }, nil)
}

func (o *object) close() error {
	if o.closed.Swap(true) {
		return nil
	}
	var err error
	if o.free != nil {
		err = o.free(o.handle)
	}
	return failed("Close", errors.Join(err, o.device.context.Release()))
}

// usable checks that objects are open, and on this device.
func (d *Device) usable(objects ...*object) error {
	for _, o := range objects {
		if o.closed.Load() {
			return fmt.Errorf("the %s: %w", o.kind, skein.ErrClosed)
		}
		if o.device.ordinal != d.ordinal {
			return fmt.Errorf("the %s is on device %d, and must be on device %d", o.kind, o.device.ordinal, d.ordinal)
		}
	}
	return nil
}
