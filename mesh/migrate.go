package mesh

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/phase"
)

// Migrate sends items[i] to the rank owners[i], and returns the items that this rank now has: by ascending sender,
// and in each sender's order. So arrays that migrate with the same owners stay in step. The result reuses the memory
// of dst, which may be nil, items or owners. T is any type without pointers.
//
// It is collective. If any rank names an owner that does not exist, all get an error, and nothing moves.
func Migrate[T any](m *phase.Messenger, dst, items []T, owners []int) ([]T, error) {
	var d destinations
	err := checkItems[T](len(items), len(owners))
	if err == nil {
		d, err = countOwners(owners, m.Comm().Size())
	}
	if err = m.Comm().Agree(err); err == nil {
		dst, err = deliver(m, dst, items, d)
	}
	return dst, failed("Migrate", err)
}

func checkItems[T any](items, owners int) error {
	switch {
	case items != owners:
		return fmt.Errorf("there are %d items and %d owners", items, owners)
	case memory.SizeOf[T]() == 0:
		return fmt.Errorf("the type %v has no size", reflect.TypeFor[T]())
	}
	return memory.CheckFlat(reflect.TypeFor[T]())
}

// destinations says where a rank's items go.
type destinations struct {
	owners []int
	lowest int   // the lowest owner
	counts []int // the number of items for each rank from lowest to the highest owner
}

func countOwners(owners []int, ranks int) (destinations, error) {
	if len(owners) == 0 {
		return destinations{}, nil
	}
	lowest, highest := ranks, 0
	for i, owner := range owners {
		if uint(owner) >= uint(ranks) {
			return destinations{}, fmt.Errorf("owners[%d] is %d, outside the communicator's ranks 0 to %d", i, owner, ranks-1)
		}
		lowest, highest = min(lowest, owner), max(highest, owner)
	}
	counts := make([]int, highest-lowest+1)
	for _, owner := range owners {
		counts[owner-lowest]++
	}
	return destinations{owners, lowest, counts}, nil
}

// route is Migrate for this package's own records, whose owners need no agreement.
func route[T any](m *phase.Messenger, items []T, owners []int) ([]T, error) {
	d, err := countOwners(owners, m.Comm().Size())
	if err != nil {
		return nil, err
	}
	return deliver(m, nil, items, d)
}

// deliver runs one phase that moves items to their destinations.
func deliver[T any](m *phase.Messenger, dst, items []T, d destinations) ([]T, error) {
	if err := cmp.Or(m.SetOrdered(true), m.Begin()); err != nil {
		return dst, errors.Unwrap(err)
	}
	grouped := items
	if len(d.counts) > 1 {
		if room := memory.Bytes(dst[:cap(dst)]); memory.Overlap(room, memory.Bytes(items)) || memory.Overlap(room, memory.Bytes(d.owners)) {
			grouped = make([]T, len(items))
		} else {
			dst = slices.Grow(dst[:0], len(items))
			grouped = dst[:len(items)]
		}
		group(grouped, items, d)
	}
	for i, count := range d.counts {
		if count == 0 {
			continue
		}
		if err := phase.Append(m.To(d.lowest+i), grouped[:count]...); err != nil {
			return dst, err
		}
		grouped = grouped[count:]
	}
	if err := m.Send(); err != nil {
		return dst, err
	}
	return receiveAll(m, dst[:0])
}

// group copies items to dst in the order of their owners, and otherwise in their own order.
func group[T any](dst, items []T, d destinations) {
	next := make([]int, len(d.counts))
	for i, count := range d.counts[:len(next)-1] {
		next[i+1] = next[i] + count
	}
	for i, owner := range d.owners {
		place := &next[owner-d.lowest]
		dst[*place] = items[i]
		*place++
	}
}

// receiveAll appends the phase's values to dst. It reads the phase to its end even after a message of the wrong type,
// since the other ranks wait for that.
func receiveAll[T any](m *phase.Messenger, dst []T) (_ []T, wrong error) {
	size := memory.SizeOf[T]()
	for message, err := range m.Messages() {
		if err != nil {
			return dst, err
		}
		have, count := len(dst), message.Len()/size
		if message.Len()%size != 0 {
			err = fmt.Errorf("rank %d sent %d bytes, and an item of %v has %d", message.Sender(), message.Len(), reflect.TypeFor[T](), size)
		} else {
			dst = slices.Grow(dst, count)[:have+count]
			err = phase.ReadInto(dst[have:], message)
		}
		if err != nil {
			_, skipErr := message.Next(message.Len())
			wrong = cmp.Or(wrong, err, skipErr)
		}
	}
	return dst, wrong
}
