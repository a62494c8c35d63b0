package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/skein-hpc/skein/internal/cuda/dl"
)

// resident is the driver that the program itself has loaded.
var resident struct {
	driver atomic.Pointer[Driver]
	loads  atomic.Uint64 // dl.Loads when the driver was last found missing
}

// residentDriver returns the driver if the program has loaded it, or nil.
// Asking the loader searches the file system, so it asks again only after some
// library has been loaded.
func residentDriver() *Driver {
	if d := resident.driver.Load(); d != nil {
		return d
	}
	loads := dl.Loads()
	if loads == resident.loads.Load() {
		return nil
	}
	d, err := bindDriver(true)
	if err != nil {
		resident.loads.Store(loads)
		return nil
	}
	resident.driver.Store(d)
	return d
}

// placement is what the driver knows of an address.
type placement struct {
	context    uintptr
	memoryType uint32
	ordinal    int32
}

// locate asks the driver about an address. It reports false for host memory,
// pinned or not, and if the driver has not been initialised. It needs no
// current context.
func (d *Driver) locate(address uintptr) (placement, bool) {
	var query struct {
		placement
		attributes [3]int32
		results    [3]uintptr
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&query)
	query.attributes = [3]int32{attributeContext, attributeMemoryType, attributeOrdinal}
	query.results = [3]uintptr{
		uintptr(unsafe.Pointer(&query.context)),
		uintptr(unsafe.Pointer(&query.memoryType)),
		uintptr(unsafe.Pointer(&query.ordinal)),
	}
	code := int32(d.attributes.Call(3, uintptr(unsafe.Pointer(&query.attributes)), uintptr(unsafe.Pointer(&query.results)), address))
	return query.placement, code == 0 && query.memoryType == memoryTypeDevice
}

// OnDevice reports whether an address is in device or managed memory. It never
// loads or initialises CUDA, and allocates nothing in a process without it.
func OnDevice(address uintptr) bool {
	d := residentDriver()
	if d == nil {
		return false
	}
	_, onDevice := d.locate(address)
	return onDevice
}

// ToHost copies from an address for which OnDevice holds, and waits for the copy.
func ToHost(dst []byte, src uintptr) error {
	return withOwner(src, func(c *Context, stream uintptr) error { return c.ToHost(dst, src, stream) })
}

// ToDevice copies to an address for which OnDevice holds, and waits for the copy.
func ToDevice(dst uintptr, src []byte) error {
	return withOwner(dst, func(c *Context, stream uintptr) error { return c.ToDevice(dst, src, stream) })
}

// withOwner runs work with the context that an address belongs to, and a stream of its own. The default
// stream would wait for the program's blocking streams, one of which may be waiting for this call. The
// stream is not kept, since the program may destroy the context.
func withOwner(address uintptr, work func(c *Context, stream uintptr) error) error {
	f := func(c *Context) error {
		stream, err := c.NewStream()
		if err != nil {
			return err
		}
		return errors.Join(work(c, stream), c.FreeStream(stream))
	}
	if !OnDevice(address) {
		return fmt.Errorf("address %#x is not in device memory", address)
	}
	d := residentDriver()
	place, _ := d.locate(address)
	if place.context != 0 {
		return f(&Context{driver: d, handle: place.context})
	}
	// Memory from a pool or a virtual mapping belongs to no context.
	c, err := d.Retain(int(place.ordinal))
	if err != nil {
		return err
	}
	return errors.Join(f(c), c.Release())
}
