package gpu

import (
	"fmt"
	"math"
	"reflect"

	"github.com/skein-hpc/skein/internal/memory"
)

// Buffer is values of T in device memory. Like a slice, it is a small value
// whose copies share the memory. T must hold no pointers. The zero Buffer is
// empty, and suits any device.
type Buffer[T any] struct {
	memory        *object
	first, length int
}

// NewBuffer allocates length values, which are not initialised.
func NewBuffer[T any](d *Device, length int) (Buffer[T], error) {
	if err := checkBuffer[T](length); err != nil || length == 0 {
		return Buffer[T]{}, failed("NewBuffer", err)
	}
	bytes := length * memory.SizeOf[T]()
	allocate := func() (uintptr, error) {
		if err := d.shared.free(); err != nil {
			return 0, err
		}
		return d.context.Alloc(bytes)
	}
	free := func(address uintptr) error {
		return d.shared.free(deferredFree{d.context, func() error { return d.context.Free(address) }})
	}
	o, err := d.newObject("buffer", allocate, free)
	if err != nil {
		return Buffer[T]{}, fmt.Errorf("gpu: NewBuffer: %d bytes on device %d: %w", bytes, d.ordinal, err)
	}
	return Buffer[T]{memory: o, length: length}, nil
}

// WrapBuffer borrows length values at an address in the device's memory. Close
// leaves them to their owner.
func WrapBuffer[T any](d *Device, pointer uintptr, length int) (Buffer[T], error) {
	if err := checkBuffer[T](length); err != nil || length == 0 {
		return Buffer[T]{}, failed("WrapBuffer", err)
	}
	if align := reflect.TypeFor[T]().Align(); pointer == 0 || pointer%uintptr(align) != 0 {
		return Buffer[T]{}, fmt.Errorf("gpu: WrapBuffer: address %#x is not a positive multiple of %d", pointer, align)
	}
	o, err := d.borrow("buffer", pointer)
	if err != nil {
		return Buffer[T]{}, failed("WrapBuffer", err)
	}
	return Buffer[T]{memory: o, length: length}, nil
}

func checkBuffer[T any](length int) error {
	t := reflect.TypeFor[T]()
	if err := memory.CheckElement(t); err != nil {
		return err
	}
	if most := math.MaxInt / int(t.Size()); length < 0 || length > most {
		return fmt.Errorf("length %d is outside 0 to %d", length, most)
	}
	return nil
}

// Len is the number of values.
func (b Buffer[T]) Len() int { return b.length }

// Device is where the memory is. It is nil for the zero Buffer.
func (b Buffer[T]) Device() *Device {
	if b.memory == nil {
		return nil
	}
	return b.memory.device
}

// Pointer is the device address of the first value, for kernels and libraries.
// It is 0 for the zero Buffer, and once the memory has been closed.
func (b Buffer[T]) Pointer() uintptr {
	if b.memory == nil || b.memory.closed.Load() {
		return 0
	}
	return b.memory.handle + uintptr(b.first*memory.SizeOf[T]())
}

// Slice is b[low:high], and panics as that would.
func (b Buffer[T]) Slice(low, high int) Buffer[T] {
	if low < 0 || low > high || high > b.length {
		panic(fmt.Sprintf("gpu: Slice: %d to %d is outside a buffer of length %d", low, high, b.length))
	}
	return Buffer[T]{b.memory, b.first + low, high - low}
}

// Close frees the memory, for all buffers that share it. While a group has transfers in flight, the freeing is put
// off until a later NewBuffer or Close. Close may be repeated.
func (b Buffer[T]) Close() error {
	if b.memory == nil {
		return nil
	}
	return b.memory.close()
}

// Upload copies src to dst, of the same length, after the stream's earlier work.
// It waits for the copy.
func Upload[T any](s *Stream, dst Buffer[T], src []T) error {
	if err := prepareCopy(s, dst, src); err != nil {
		return failed("Upload", err)
	}
	return failed("Upload", s.device.context.ToDevice(dst.Pointer(), memory.Bytes(src), s.handle))
}

// Download copies src to dst, of the same length, after the stream's earlier
// work. It waits for the copy.
func Download[T any](s *Stream, dst []T, src Buffer[T]) error {
	if err := prepareCopy(s, src, dst); err != nil {
		return failed("Download", err)
	}
	return failed("Download", s.device.context.ToHost(memory.Bytes(dst), src.Pointer(), s.handle))
}

// prepareCopy checks a copy's arguments, and waits for the stream. That wait ends if a group fails, while the
// copy's own wait would not.
func prepareCopy[T any](s *Stream, b Buffer[T], host []T) error {
	if b.length != len(host) {
		return fmt.Errorf("the buffer holds %d values, and the slice %d", b.length, len(host))
	}
	if b.length > 0 {
		if err := s.device.usable(b.memory); err != nil {
			return err
		}
	}
	return s.synchronize()
}
