package halo

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/data/datafile"
	"github.com/skein-hpc/skein/internal/memory"
)

const (
	// stretchBytes bounds the buffer through which a file is written or read, so that it stays in cache.
	stretchBytes = 256 << 10
	// gapBytes is the most of other ranks' cells that Load reads through, since that costs less than another read.
	gapBytes = 8 << 10
)

// Save writes the owned cells of all ranks to one NumPy .npy file, in a directory
// that they all see. It is collective, and the ranks write at the same time.
//
// NumPy's last index varies fastest, so a grid of size X, Y, Z has shape (Z, Y, X),
// or with several fields (fields, Z, Y, X). The file does not depend on the layout's cuts.
//
// A file that is already at path is replaced only once the new one is whole on disk.
func (a *Array[T]) Save(path string) error {
	if err := a.agreeOnFile(path); err != nil {
		return callError("Save", err)
	}
	save := a.save
	if a.hasShortRows() {
		save = a.saveByPlanes
	}
	if err := save(path); err != nil {
		return callError("Save", fmt.Errorf("%s: %w", path, err))
	}
	return nil
}

// Load sets the owned cells from a .npy file of the type and shape that Save would
// write, whatever the ranks that wrote it. It is collective. A file that does not
// fit is refused on all ranks before any cell changes.
func (a *Array[T]) Load(path string) error {
	if err := a.agreeOnFile(path); err != nil {
		return callError("Load", err)
	}
	if err := a.load(path); err != nil {
		return callError("Load", fmt.Errorf("%s: %w", path, err))
	}
	return nil
}

func (a *Array[T]) agreeOnFile(path string) error {
	err := a.checkField(0)
	if path == "" {
		err = errors.New("the file's name is empty")
	}
	return agree(a.layout.comm, err, "the file's name or the array", withCells[T](a.layout.id, a.fields).text(path))
}

func (a *Array[T]) npyShape() []int {
	shape := slices.Clone(a.layout.size[:a.layout.dims])
	if a.fields > 1 {
		shape = append(shape, a.fields)
	}
	slices.Reverse(shape)
	return shape
}

// hasShortRows reports whether the ranks would each write many short stretches, and can afford a copy of whole planes
// instead. All ranks get the same answer.
func (a *Array[T]) hasShortRows() bool {
	const manyRows, mostBytes = 512, 32 << 20
	l, ranks := a.layout, a.layout.comm.Size()
	planes, cellBytes := l.size[l.dims-1], a.fields*memory.SizeOf[T]()
	return l.dims > 1 && l.cuts[0].split() && l.size[0]/l.ranks[0] < gapBytes/memory.SizeOf[T]() &&
		l.size.product()/l.size[0]*l.ranks[0]/ranks >= manyRows &&
		l.size.product()/planes*((planes+ranks-1)/ranks) <= mostBytes/cellBytes
}

// saveByPlanes first moves the cells to a layout that divides only the last axis, in which each rank's are one stretch.
func (a *Array[T]) saveByPlanes(path string) error {
	l := a.layout
	ranks := append(slices.Repeat([]int{1}, l.dims-1), l.comm.Size())
	planar, err := NewLayout(l.comm, Config{Size: l.size[:l.dims], Depth: []int{0}, Ranks: ranks, Idle: true})
	if err != nil {
		return err
	}
	planes, err := NewHeapArray[T](planar, a.fields)
	if err != nil {
		return err
	}
	move, err := NewMovePlan(planes, a)
	if err != nil {
		return a.save(path) // MPI may have no communicator left for a plan.
	}
	if err := errors.Join(move.Exchange(), move.Close()); err != nil {
		return err
	}
	return planes.save(path)
}

func (a *Array[T]) save(path string) error {
	c := a.layout.comm
	token, err := skein.BcastValue(c, rand.Uint64(), 0)
	if err != nil {
		return err
	}
	header := datafile.NpyHeader(typeOf[T]().dtype(), a.npyShape())
	r, err := newReplacement(path, token)
	if c.Rank() == 0 && err == nil {
		defer os.Remove(r.temporary)
		err = r.create(header, a.layout.stored.empty())
	}
	if err := c.Agree(err); err != nil {
		return err
	}
	if err := c.Agree(a.writeCells(r.temporary, len(header))); err != nil {
		return err
	}
	if c.Rank() == 0 {
		err = r.commit()
	}
	return c.Agree(err)
}

// replacement is a file that is written under a temporary name beside its target, and then renamed.
type replacement struct {
	target, temporary string
	old               fs.FileInfo // nil if there is no target yet
}

func newReplacement(path string, token uint64) (r replacement, err error) {
	r.target = path
	switch r.old, err = statRegular(path); {
	case err == nil:
		r.target, err = filepath.EvalSymlinks(path)
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	}
	dir, _ := filepath.Split(r.target)
	r.temporary = fmt.Sprintf("%s.skein-%016x.tmp", dir, token)
	return r, err
}

// statRegular is os.Stat, but refuses anything other than a regular file. So Save never replaces a device, and Load
// never waits on a pipe.
func statRegular(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	return info, err
}

// create writes the header. It syncs the file only if that is this rank's last write.
func (r *replacement) create(header []byte, last bool) error {
	mode := fs.FileMode(0o666)
	if r.old != nil {
		mode = 0o600 // private, until commit gives it the old file's permissions
	}
	f, err := os.OpenFile(r.temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if _, err = f.Write(header); err == nil && last {
		err = f.Sync()
	}
	return cmp.Or(err, f.Close())
}

func (r *replacement) commit() error {
	if r.old != nil {
		if err := os.Chmod(r.temporary, r.old.Mode().Perm()); err != nil {
			return err
		}
	}
	return os.Rename(r.temporary, r.target)
}

func (a *Array[T]) writeCells(path string, header int) error {
	if a.layout.stored.empty() {
		return nil
	}
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return fmt.Errorf("all ranks must be able to write the file that rank 0 made: %w", err)
	}
	err = a.eachStretch(a.layout.Owned(), header, func(buf []T, field int, box Box, offset int64) error {
		a.copyBox(wholePlain(buf, box), field, box, outOfStore)
		_, err := f.WriteAt(memory.Bytes(buf), offset)
		return err
	})
	return cmp.Or(err, f.Sync(), f.Close())
}

// withoutShortGaps is the owned cells, widened to the whole of the first axes while that adds little to each stretch.
func (a *Array[T]) withoutShortGaps() Box {
	l := a.layout
	box, strides := l.Owned(), l.size.strides()
	for k := 0; k < l.dims-1 && !box.empty() && (l.size[k]-box.Hi[k]+box.Lo[k])*strides[k] <= gapBytes/memory.SizeOf[T](); k++ {
		box.Lo[k], box.Hi[k] = 0, l.size[k]
	}
	return box
}

var stretchBuffers = sync.Pool{New: func() any { return new([]uint64) }}

// eachStretch visits the cells of whole in boxes that are contiguous in a file. It gives
// each a buffer of its size, and its offset in bytes.
func (a *Array[T]) eachStretch(whole Box, header int, visit func(buf []T, field int, box Box, offset int64) error) error {
	l := a.layout
	step := everyCell
	for k, n := range whole.extents() {
		if step[k] = max(min(n, stretchBytes/memory.SizeOf[T]()/step.product()), 1); step[k] < l.size[k] {
			break
		}
	}
	kept, _ := stretchBuffers.Get().(*[]uint64)
	defer stretchBuffers.Put(kept)
	words := (step.product()*memory.SizeOf[T]() + 7) / 8
	*kept = slices.Grow((*kept)[:0], words)[:words]
	buf := memory.View[T](memory.Bytes(*kept))
	for field := range a.fields {
		for p := range whole.points(step) {
			box := whole.within(Box{p, p.plus(step)})
			offset := header + (field*l.size.product()+p.dot(l.size.strides()))*memory.SizeOf[T]()
			if err := visit(buf[:l.Count(box)], field, box, int64(offset)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *Array[T]) load(path string) error {
	c := a.layout.comm
	var f *os.File
	var npy datafile.Npy
	_, err := statRegular(path)
	for field := 0; field < a.fields && err == nil; field++ {
		err = a.checkIdle(field)
	}
	if err == nil {
		f, err = os.Open(path)
	}
	if err == nil {
		defer f.Close()
		npy, err = a.readHeader(f)
	}
	if err := c.Agree(err); err != nil {
		return err
	}
	return c.Agree(a.eachStretch(a.withoutShortGaps(), len(npy.Header), func(buf []T, field int, box Box, offset int64) error {
		if _, err := f.ReadAt(memory.Bytes(buf), offset); err != nil {
			return fmt.Errorf("reading at byte %d: %w", offset, err)
		}
		npy.Reorder(memory.Bytes(buf))
		a.copyBox(wholePlain(buf, box), field, box.within(a.layout.Owned()), intoStore)
		return nil
	}))
}

func (a *Array[T]) readHeader(f *os.File) (npy datafile.Npy, err error) {
	info, err := f.Stat()
	if err == nil {
		npy, err = datafile.ReadNpy(f, info.Size())
	}
	switch want := typeOf[T]().String(); {
	case err != nil:
	case npy.Type != want:
		err = fmt.Errorf("it holds %s, and the array %s", npy.Type, want)
	case !slices.Equal(npy.Shape, a.npyShape()):
		err = fmt.Errorf("its shape is %s, and the array's is %s: any fields, and then the axes from last to first",
			datafile.NpyTuple(npy.Shape), datafile.NpyTuple(a.npyShape()))
	case npy.Fortran:
		err = errors.New("it is in Fortran order: save numpy.ascontiguousarray of it")
	}
	return npy, err
}
