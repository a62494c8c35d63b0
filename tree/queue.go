package tree

import (
	"errors"
	"fmt"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/gpu"
	"github.com/skein-hpc/skein/internal/cuda"
	"github.com/skein-hpc/skein/internal/memory"
)

// Queue is Run for a local array in device memory: it puts the operation on a
// stream, after the stream's earlier work and before its later work, with a
// level's transfers in one batch. The values travel exactly, whatever the bound.
//
// The tree needs [WithGroup]. All ranks queue its operations in the same order, from one goroutine at a time. An
// operation's first call allocates device memory, and may wait for the stream and for the other ranks. So does a
// merge or a share whose length has changed.
func (o *Operation[T]) Queue(s *gpu.Stream, data gpu.Buffer[T]) error {
	return failed("Queue", o.queue(s, data))
}

func (o *Operation[T]) queue(s *gpu.Stream, data gpu.Buffer[T]) error {
	if err := o.usable(data.Len()); err != nil {
		return err
	}
	t := o.level.tree
	if t.device == nil {
		return errors.New("the tree was made without WithGroup")
	}
	if err := o.fit(data.Len()); err != nil {
		return err
	}
	if len(o.rounds) == 0 || data.Len() == 0 {
		return nil
	}
	device := t.device.group.Device()
	if data.Pointer() == 0 {
		return fmt.Errorf("the buffer: %w", skein.ErrClosed)
	}
	if data.Device().Ordinal() != device.Ordinal() {
		return fmt.Errorf("the buffer is on device %d, and the tree's group on device %d", data.Device().Ordinal(), device.Ordinal())
	}
	if o.onDevice == nil {
		d := &deviceOperation[T]{device: t.device, rounds: o.rounds, rows: map[*transfer]int{}}
		if err := d.prepare(s); err != nil {
			return errors.Join(err, d.close())
		}
		o.onDevice = d
	}
	if t.timing.Load() {
		return t.device.clock.measure(device, s, func() error { return o.onDevice.queue(s, data) })
	}
	return o.onDevice.queue(s, data)
}

// deviceOperation runs an operation's rounds on a device.
type deviceOperation[T any] struct {
	device        *device
	rounds        []round
	scratch       gpu.Buffer[T]
	table         gpu.Buffer[int64] // the cells of each transfer that has several runs
	rows          map[*transfer]int // where a transfer's cells start in table
	copier, adder *cuda.Kernel
	done          *gpu.Event // recorded after the latest use of scratch
}

func (d *deviceOperation[T]) prepare(s *gpu.Stream) (err error) {
	device := d.device.group.Device()
	if d.done, err = gpu.NewEvent(device); err != nil {
		return err
	}
	d.device.operations[d] = true
	if d.scratch, err = gpu.NewBuffer[T](device, scratchLength(d.rounds)); err != nil {
		return err
	}
	var cells []int64
	for _, r := range d.rounds {
		if r.add {
			if d.adder, err = d.device.kernel(actionFor[T](true)); err != nil {
				return err
			}
		}
		cells = d.appendCells(d.appendCells(cells, r.recvs), r.sends)
	}
	if len(cells) == 0 {
		return nil
	}
	if d.copier, err = d.device.kernel(actionFor[T](false)); err != nil {
		return err
	}
	if d.table, err = gpu.NewBuffer[int64](device, len(cells)); err != nil {
		return err
	}
	return gpu.Upload(s, d.table, cells)
}

func (d *deviceOperation[T]) appendCells(cells []int64, transfers []transfer) []int64 {
	for i, t := range transfers {
		if len(t.runs) == 1 || t.length == 0 {
			continue
		}
		d.rows[&transfers[i]] = len(cells)
		for _, run := range t.runs {
			for cell := run.first; cell < run.end; cell++ {
				cells = append(cells, int64(cell))
			}
		}
	}
	return cells
}

func (d *deviceOperation[T]) queue(s *gpu.Stream, data gpu.Buffer[T]) error {
	// The last call may have used another stream, and the scratch space with it.
	if err := s.Follow(d.done); err != nil {
		return err
	}
	var err error
	for i := 0; i < len(d.rounds) && err == nil; i++ {
		err = d.queueRound(&d.rounds[i], s, data)
	}
	return errors.Join(err, s.Record(d.done))
}

func (d *deviceOperation[T]) queueRound(r *round, s *gpu.Stream, data gpu.Buffer[T]) error {
	if err := d.stage(r, s, data, true); err != nil {
		return err
	}
	if err := gpu.Exchange(d.device.group, s, d.messages(r.recvs, r.unit, data), d.messages(r.sends, r.unit, data)); err != nil {
		return err
	}
	return d.stage(r, s, data, false)
}

func (d *deviceOperation[T]) messages(transfers []transfer, unit int, data gpu.Buffer[T]) []gpu.Transfer[T] {
	messages := make([]gpu.Transfer[T], len(transfers))
	for i, t := range transfers {
		buffer, first := d.scratch, t.stage
		if t.stage == inPlace {
			buffer, first = data, t.runs[0].first*unit
		}
		messages[i] = gpu.Transfer[T]{Rank: t.rank, Buf: buffer.Slice(first, first+t.length)}
	}
	return messages
}

// stage packs a round's sends, or unpacks its receives. It launches a kernel for each transfer, which keeps the
// sums in the same order as on the host.
func (d *deviceOperation[T]) stage(r *round, s *gpu.Stream, data gpu.Buffer[T], pack bool) error {
	transfers, kernel := r.recvs, d.copier
	if pack {
		transfers = r.sends
	} else if r.add {
		kernel = d.adder
	}
	size := memory.SizeOf[T]()
	words := size / actionFor[T](false).Bytes
	for i, t := range transfers {
		if t.stage == inPlace || t.length == 0 {
			continue
		}
		dst, src := cuda.Rows{Address: data.Pointer()}, cuda.Rows{Address: d.scratch.Pointer() + uintptr(t.stage*size)}
		if first, listed := d.rows[&transfers[i]]; listed {
			dst.Table = d.table.Slice(first, d.table.Len()).Pointer()
		} else {
			dst.Address += uintptr(t.runs[0].first * r.unit * size)
		}
		if pack {
			dst, src = src, dst
		}
		if err := kernel.Move(dst, src, r.unit*words, t.length*words, s.Handle()); err != nil {
			return err
		}
	}
	return nil
}

// pending reports whether queued work has yet to complete. After an error of the driver it is false, since that
// ends the device's work.
func (d *deviceOperation[T]) pending() bool {
	done, err := d.done.Done()
	return err == nil && !done
}

func (d *deviceOperation[T]) close() error {
	if !d.device.operations[d] {
		return nil
	}
	delete(d.device.operations, d)
	return errors.Join(d.done.Close(), d.scratch.Close(), d.table.Close())
}
