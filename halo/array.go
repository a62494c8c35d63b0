package halo

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/halo/internal/shm"
	"github.com/skein-hpc/skein/internal/lifetime"
	"github.com/skein-hpc/skein/internal/memory"
)

// Array holds one or more fields on a rank's cells and ghosts, in bricks. A cell is a real, complex or integer number.
// Its methods do not communicate, except Save, Load and Close.
//
// As with a slice, naming a field or a cell that is not there panics, except in
// methods that return an error.
type Array[T skein.Number] struct {
	layout    *Layout
	fields    int
	align     int   // blocks start at multiples of this many elements, a power of two
	offsets   []int // of every block, and then of the end
	data      []T
	directory directory

	// bricks is made on the first call that gives out a [Brick].
	bricks     *brickTable
	starts     []int // where each brick begins in data, by number
	bricksOnce sync.Once

	hazards []hazards // for each field; nil outside checking mode

	// FillBoundary's plans, and its scratch.
	boundaries map[boundarySide][]boundaryLayer[T]
	layer      []T

	file     *shm.File
	whole    *shm.View
	mapping  *lifetime.Mapping // lets vectors over the storage see that it has been closed
	unmapped error             // why the array is on the heap, and has no shared-memory file
	plans    []*Plan
	// abandoned is set for good once an exchange fails or is abandoned, since its transfers may touch the storage
	// at any later time.
	abandoned bool
}

var errArrayClosed = fmt.Errorf("the array: %w", skein.ErrClosed)

// NewArray makes an array of zeros in a shared-memory file, which serves every
// [Method]. It is collective. If any rank is refused such a file, all get what
// [NewHeapArray] gives. The garbage collector does not free the file: Close does.
func NewArray[T skein.Number](l *Layout, fields int) (*Array[T], error) {
	a, err := planArray[T](l, fields, l.page/memory.SizeOf[T]())
	if err != nil {
		return nil, callError("NewArray", err)
	}
	refusal := l.comm.Agree(a.mapFile())
	if refusal == nil {
		return a, nil
	}
	if err := a.Close(); err != nil {
		return nil, err
	}
	a, err = heapArray[T](l, fields, refusal)
	return a, callError("NewArray", err)
}

// NewHeapArray makes an array of zeros on the Go heap, with no padding between
// its regions. It is collective. [Views] and [Shift] cannot serve it.
func NewHeapArray[T skein.Number](l *Layout, fields int) (*Array[T], error) {
	a, err := heapArray[T](l, fields, errors.New("it comes from NewHeapArray"))
	return a, callError("NewHeapArray", err)
}

func heapArray[T skein.Number](l *Layout, fields int, reason error) (*Array[T], error) {
	a, err := planArray[T](l, fields, 1)
	if err != nil {
		return nil, err
	}
	a.data, a.unmapped = make([]T, a.offsets[len(l.blocks)]), reason
	return a, nil
}

// planArray checks the arguments on all ranks, and works out an array's offsets. It allocates no storage.
func planArray[T skein.Number](l *Layout, fields, align int) (*Array[T], error) {
	width := memory.SizeOf[T]()
	var err error
	if bytes := float64(l.Count(l.stored)) * float64(fields) * float64(width); fields < 1 {
		err = fmt.Errorf("the field count is %d, and must be at least 1", fields)
	} else if have := float64(shm.MachineBytes()); bytes > have {
		err = fmt.Errorf("this rank's part needs %.1f GiB, and the machine has %.1f GiB: use more hosts or a smaller grid", bytes/(1<<30), have/(1<<30))
	}
	if err := agree(l.comm, err, "the layout, element type, field count or kind of array", withCells[T](l.id, fields).ints(align)); err != nil {
		return nil, err
	}
	a := &Array[T]{layout: l, fields: fields, align: align}
	if l.comm.Checking() {
		a.hazards = make([]hazards, fields)
	}
	a.offsets = a.place(l.blocks)
	a.directory = a.newDirectory()
	return a, nil
}

// place returns the offset of each of the blocks in storage, and then the end. The dummy brick comes first. It
// works for a neighbor's blocks too.
func (a *Array[T]) place(blocks []block) []int {
	padded := func(cells int) int { return (cells*a.fields + a.align - 1) &^ (a.align - 1) }
	offsets := make([]int, len(blocks)+1)
	offsets[0] = padded(1)
	for i := range blocks {
		offsets[i+1] = offsets[i] + padded(blocks[i].extents.product())
	}
	return offsets
}

func (a *Array[T]) mapFile() (err error) {
	size := a.offsets[len(a.layout.blocks)] * memory.SizeOf[T]()
	if a.file, err = shm.Create(size); err != nil {
		return err
	}
	if a.whole, err = a.file.Map(shm.Span{Len: size}); err != nil {
		return err
	}
	a.data, a.mapping = memory.View[T](a.whole.Bytes()), lifetime.NewMapping(a.whole.Bytes())
	return nil
}

// padding is the number of unused elements at the end of block i.
func (a *Array[T]) padding(i int) int {
	return a.offsets[i+1] - a.offsets[i] - a.layout.blocks[i].extents.product()*a.fields
}

// slice is the storage of r, without the padding at its end.
func (a *Array[T]) slice(r run) []T {
	return a.data[a.offsets[r.lo] : a.offsets[r.hi]-a.padding(r.hi-1)]
}

// Close closes the array's plans and frees its memory. Slices and pointers into it must not be used again, and a
// vecop vector over the freed memory gives [skein.ErrClosed]. It is collective if a plan is still open.
func (a *Array[T]) Close() error {
	var errs []error
	for _, p := range slices.Clone(a.plans) {
		errs = append(errs, p.Close())
	}
	a.data, a.directory, a.boundaries = nil, directory{}, nil
	a.mapping.Close()
	if a.whole != nil {
		errs = append(errs, callError("Close", a.unmap(a.whole)))
	}
	if a.file != nil {
		errs = append(errs, callError("Close", a.file.Close()))
	}
	return errors.Join(errs...)
}

// recordFailure marks the array as abandoned if its transfers ended with err, and returns err.
func (a *Array[T]) recordFailure(err error) error {
	a.abandoned = a.abandoned || err != nil
	return err
}

func (a *Array[T]) unmap(view *shm.View) error {
	if a.abandoned {
		return view.Abandon()
	}
	return view.Close()
}

func (a *Array[T]) checkField(field int) error {
	if a.data == nil {
		return errArrayClosed
	}
	if field < 0 || field >= a.fields {
		return fmt.Errorf("field %d is outside the array's fields 0 to %d", field, a.fields-1)
	}
	return nil
}

// errNoBox is the error of a call that takes a list of boxes, and would do nothing because it was given none.
var errNoBox = errors.New("no box was given: pass the cells to work on, such as the layout's Owned()")

// must panics on an error, for the calls that have none to return.
func must(call string, err error) {
	if err != nil {
		panic(callError(call, err))
	}
}
