package halo

import (
	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/halo/internal/strided"
)

// planeCopier copies the planes of a box, one after another, between bricks and plain rows.
// It knows where the next plane lies, so that it can be prefetched.
type planeCopier[T skein.Number] struct {
	arrays       []*Array[T]
	layers       []Tap // what to copy: fields of those arrays, at offsets past the third axis
	box          Box   // the planes that are left
	row, spacing int   // the distance between plain rows, and between their layers
	dir          direction

	slots   [2][]slot // of the bricks along the first two axes
	patches []patch
	planes  int // how many planes are left in the patches' bricks

	cells          int // how many cells the patches' stretches hold
	fetching, done int // the patch that prefetch has reached, and how many of its stretches are done
}

// patch is the part of one layer's plane that lies in one brick, or in several equal bricks that follow each other
// along axis 0. Its shape counts each brick as a plane.
type patch struct {
	source        int           // the index of its array
	stored, plain int           // where the cells start, in storage and in the plain rows
	advance       int           // the distance to the bricks' next plane
	shape         strided.Shape // of the copy; from storage to plain rows, unless orient has reversed it
	stretches     struct{ length, count, stride int }
}

func (s *planeCopier[T]) start(arrays []*Array[T], layers []Tap, box Box, row, spacing int, dir direction) {
	s.arrays, s.layers, s.box, s.row, s.spacing, s.dir = arrays, layers, box, row, spacing, dir
	for k := range s.slots {
		ax := &arrays[0].layout.axes[k]
		s.slots[k] = s.slots[k][:0]
		for x, at := box.Lo[k], ax.slotAt(box.Lo[k]); x < box.Hi[k]; ax.step(&at) {
			s.slots[k] = append(s.slots[k], at)
			x += at.extent - at.skip
		}
	}
	s.findPatches()
}

func (s *planeCopier[T]) findPatches() {
	l, n := s.arrays[0].layout, s.box.extents()
	sz := l.axes[2].slotAt(s.box.Lo[2])
	s.patches, s.planes = s.patches[:0], sz.extent-sz.skip
	s.cells, s.fetching, s.done = 0, 0, 0
	for i := range s.layers {
		corner, y := s.box.Lo.plus(s.layers[i].Offset), 0
		plane := l.axes[2].descend(l.locate(&corner, 3), &sz)
		for _, sy := range s.slots[1] {
			line, rows, x := l.axes[1].descend(plane, &sy), min(sy.extent-sy.skip, n[1]-y), 0
			for j := range s.slots[0] {
				sx := &s.slots[0][j]
				length := min(sx.extent-sx.skip, n[0]-x)
				stored := s.arrays[s.layers[i].Source].index(l.axes[0].descend(line, sx), s.layers[i].Field)
				if j == 0 || !s.patches[len(s.patches)-1].extend(stored, length, sx.extent) {
					s.patches = append(s.patches, patch{
						source: s.layers[i].Source, stored: stored, plain: i*s.spacing + y*s.row + x, advance: sx.extent * sy.extent,
						shape: strided.Shape{
							Len: length, Rows: rows, Planes: 1,
							Dst: strided.Strides{Row: s.row, Plane: length}, Src: strided.Strides{Row: sx.extent},
						},
					})
				}
				x += length
			}
			y += rows
		}
	}
	for i := range s.patches {
		p := &s.patches[i]
		p.findStretches()
		p.orient(s.dir)
		s.cells += p.stretches.length * p.stretches.count
	}
}

// extend adds the next brick's cells, if they continue the pattern.
func (p *patch) extend(stored, length, extent int) bool {
	s, gap := &p.shape, stored-p.stored
	if length != s.Len || extent != s.Src.Row || gap < 0 || s.Planes > 1 && gap != s.Planes*s.Src.Plane {
		return false
	}
	if s.Planes == 1 {
		s.Src.Plane = gap
	}
	s.Planes++
	return true
}

// findStretches divides the patch's storage into contiguous stretches to prefetch: one for each brick, or for each
// row of a single wide brick.
func (p *patch) findStretches() {
	const wide = 32
	s, f := &p.shape, &p.stretches
	if s.Planes == 1 && s.Src.Row >= wide {
		f.length, f.count, f.stride = s.Len, s.Rows, s.Src.Row
	} else {
		f.length, f.count, f.stride = (s.Rows-1)*s.Src.Row+s.Len, s.Planes, s.Src.Plane
	}
}

func (p *patch) orient(dir direction) {
	if dir == intoStore {
		p.shape.Dst, p.shape.Src = p.shape.Src, p.shape.Dst
	}
}

// copyPlane copies the next plane to or from plain.
func (s *planeCopier[T]) copyPlane(plain []T) {
	for i := range s.patches {
		p := &s.patches[i]
		data := s.arrays[p.source].data
		if s.dir == intoStore {
			strided.Copy(data[p.stored:], plain[p.plain:], &p.shape)
		} else {
			strided.Copy(plain[p.plain:], data[p.stored:], &p.shape)
		}
		p.stored += p.advance
	}
	s.box.Lo[2]++
	s.planes--
	s.fetching, s.done = 0, 0
	if s.box.Lo[2] == s.box.Hi[2] {
		s.arrays, s.patches = nil, s.patches[:0]
	} else if s.planes == 0 {
		s.findPatches()
	}
}

// prefetch prefetches about the given number of further cells of the next plane.
func (s *planeCopier[T]) prefetch(cells int) {
	for cells > 0 && s.fetching < len(s.patches) {
		p := &s.patches[s.fetching]
		f := &p.stretches
		n := min((cells+f.length-1)/f.length, f.count-s.done)
		strided.Prefetch(s.arrays[p.source].data[p.stored+s.done*f.stride:], f.length, n, f.stride)
		cells -= n * f.length
		if s.done += n; s.done == f.count {
			s.fetching, s.done = s.fetching+1, 0
		}
	}
}
