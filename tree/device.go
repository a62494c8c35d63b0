package tree

import (
	"errors"
	"reflect"

	"github.com/skein-hpc/skein/gpu"
	"github.com/skein-hpc/skein/internal/cuda"
)

// device is what a tree's operations share on a GPU.
type device struct {
	group      *gpu.Group
	context    *cuda.Context // retained when the first kernel is compiled
	kernels    map[cuda.Action]*cuda.Kernel
	operations map[queuer]bool
	clock      deviceClock
}

// queuer is a deviceOperation of any element type.
type queuer interface {
	pending() bool
	close() error
}

func newDevice(g *gpu.Group) *device {
	return &device{group: g, kernels: map[cuda.Action]*cuda.Kernel{}, operations: map[queuer]bool{}}
}

// actionFor describes the kernel that copies or adds values of T. It works on the widest words that T's alignment
// allows, so a complex number is two real ones.
func actionFor[T any](add bool) cuda.Action {
	t := reflect.TypeFor[T]()
	float := t.Kind() >= reflect.Float32 && t.Kind() <= reflect.Complex128
	return cuda.Action{Bytes: t.Align(), Add: add, Float: add && float}
}

func (d *device) kernel(a cuda.Action) (*cuda.Kernel, error) {
	if k := d.kernels[a]; k != nil {
		return k, nil
	}
	if d.context == nil {
		driver, err := cuda.Load()
		if err != nil {
			return nil, err
		}
		if d.context, err = driver.Retain(d.group.Device().Ordinal()); err != nil {
			return nil, err
		}
	}
	k, err := d.context.Compile(a)
	if err == nil {
		d.kernels[a] = k
	}
	return k, err
}

func (d *device) close() error {
	var err error
	for o := range d.operations {
		err = errors.Join(err, o.close())
	}
	err = errors.Join(err, d.clock.close())
	for _, k := range d.kernels {
		err = errors.Join(err, k.Unload())
	}
	if d.context != nil {
		err = errors.Join(err, d.context.Release())
	}
	return err
}
