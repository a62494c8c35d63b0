//go:build cgo && linux

package datatype

import (
	"slices"
	"unsafe"
)

// batch is how many elements are copied run by run, while they stay in the cache.
const batch = 64

// direction is which way bytes go between the program's memory and a piece of a message.
type direction bool

const (
	pack   direction = false
	unpack direction = true
)

// copyLayout moves a piece that starts skip bytes into the message of the layout at an address.
func (d direction) copyLayout(piece []byte, skip int, l *layout, at int) {
	switch {
	case l.count > 0:
		d.copyElements(piece, skip, l.body, at+l.origin)
	case l.list != nil:
		d.copyList(piece, skip, l.list, at+l.origin)
	default:
		d.copyRuns(piece, skip, l.runs, at)
	}
}

func (d direction) copyRuns(piece []byte, skip int, runs []run, at int) {
	for _, r := range runs {
		if n := min(r.length-skip, len(piece)); n > 0 {
			d.copyRun(piece[:n], at+r.offset+skip)
			piece = piece[n:]
		}
		skip = max(skip-r.length, 0)
	}
}

func (d direction) copyList(piece []byte, skip int, b *list, at int) {
	checkpoint, exact := slices.BinarySearch(b.checkpoints, skip)
	if !exact {
		checkpoint--
	}
	skip -= b.checkpoints[checkpoint]
	for i := checkpoint * blocksPerCheckpoint; len(piece) > 0; i++ {
		e, offset, count := b.block(i)
		size := count * e.layout.size
		if skip >= size {
			skip -= size
			continue
		}
		n := min(size-skip, len(piece))
		if e.solid() {
			d.copyRun(piece[:n], at+offset+e.layout.low+skip)
		} else {
			d.copyElements(piece[:n], skip, e, at+offset)
		}
		piece, skip = piece[n:], 0
	}
}

// copyElements is copyLayout for as many elements as the piece reaches.
func (d direction) copyElements(piece []byte, skip int, e element, at int) {
	l := e.layout
	at += skip / l.size * e.extent
	if skip %= l.size; skip > 0 {
		n := min(l.size-skip, len(piece))
		d.copyLayout(piece[:n], skip, l, at)
		piece, at = piece[n:], at+e.extent
	}
	for l.runs != nil && len(piece) >= l.size {
		count, start := min(len(piece)/l.size, batch), 0
		for _, r := range l.runs {
			packed, spread := unsafe.Pointer(&piece[start]), pointer(uintptr(at+r.offset))
			if d == pack {
				strided(packed, l.size, spread, e.extent, count, r.length)
			} else {
				strided(spread, e.extent, packed, l.size, count, r.length)
			}
			start += r.length
		}
		piece, at = piece[count*l.size:], at+count*e.extent
	}
	for len(piece) > 0 {
		n := min(l.size, len(piece))
		d.copyLayout(piece[:n], 0, l, at)
		piece, at = piece[n:], at+e.extent
	}
}

func (d direction) copyRun(piece []byte, at int) {
	if d == pack {
		copy(piece, view(uintptr(at), len(piece)))
	} else {
		copy(view(uintptr(at), len(piece)), piece)
	}
}

// strided copies count runs of one length.
func strided(dst unsafe.Pointer, dstStride int, src unsafe.Pointer, srcStride, count, length int) {
	switch {
	case length > 32:
		for i := range count {
			copy(unsafe.Slice((*byte)(unsafe.Add(dst, i*dstStride)), length), unsafe.Slice((*byte)(unsafe.Add(src, i*srcStride)), length))
		}
	case length >= 16:
		stridedWords[[16]byte](dst, dstStride, src, srcStride, count, length)
	case length >= 8:
		stridedWords[[8]byte](dst, dstStride, src, srcStride, count, length)
	case length >= 4:
		stridedWords[[4]byte](dst, dstStride, src, srcStride, count, length)
	case length >= 2:
		stridedWords[[2]byte](dst, dstStride, src, srcStride, count, length)
	default:
		stridedWords[[1]byte](dst, dstStride, src, srcStride, count, length)
	}
}

// stridedWords takes a run of one to two words as its first word and its last, which may overlap.
func stridedWords[W [1]byte | [2]byte | [4]byte | [8]byte | [16]byte](
	dst unsafe.Pointer, dstStride int, src unsafe.Pointer, srcStride, count, length int,
) {
	var word W
	last := length - len(word)
	for i := range count {
		to, from := unsafe.Add(dst, i*dstStride), unsafe.Add(src, i*srcStride)
		*(*W)(to) = *(*W)(from)
		if last > 0 {
			*(*W)(unsafe.Add(to, last)) = *(*W)(unsafe.Add(from, last))
		}
	}
}

// pointer is for addresses of the program's, which Go's collector does not manage.
func pointer(address uintptr) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&address)) }

func view(address uintptr, bytes int) []byte { return unsafe.Slice((*byte)(pointer(address)), bytes) }
