package vecop

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/memory"
)

// chunkLen is how many elements are processed at a time. The chunks of a few vectors stay in the second-level cache
// from one task to the next.
const chunkLen = 4096

// job is a task that is being applied. The task at the same position in the next call reuses its memory.
type job[T Scalar] struct {
	Task[T]
	Chunk[T]
	space   *Space[T]
	place   int          // its position among the call's tasks
	vectors []*Vector[T] // outputs first

	// The task covers this rank's elements from lo up to hi, and sees element k as index k+shift. If the rank holds
	// several ranges, k is a global index. Otherwise it is a position in the rank's part.
	lo, hi, shift int
	// copied is set if some vector is in pieces, or is strided and must be copied a chunk at a time.
	copied bool
	// alone is set if the call has no other task. unchunked is set by an operator that then takes all its elements at
	// once, and so works on the caller's memory where it would otherwise need a copy.
	alone, unchunked bool

	image        []byte          // this rank's object, as the bytes that are sent: a whole number of aligned words
	result       []byte          // what is delivered: the image, or the total of all ranks
	customObject customObject[T] // nil for a standard object
	coder        coder[T]        // nil if the image is the object itself
	at, size     int             // the object's slot in the message

	words   []uint64 // the memory of image
	slices  [][]T    // Out and then In
	copies  [][]T
	joined  []*Vector[T]
	kept    []any // one *scratch[R] for each type of user's object
	entries []entry[T]
	listed  []uint64 // a bit for each position of a sparse chunk
	before  []int    // for each word of listed, how many bits the earlier words have set
}

// clearImage makes the image zeros, with room for n bytes.
func (j *job[T]) clearImage(n int) {
	j.words = resize(j.words, wordsFor[byte](n))
	clear(j.words)
	j.image = memory.Bytes(j.words)
	j.result = j.image
}

// receives reports whether this rank's object gets the result.
func (j *job[T]) receives() bool {
	return j.merger != nil && (!j.rooted || j.root == j.space.rank)
}

// begin sets a reduction's object to the identity. A standard object that is sent is left to layOut, which places
// it in the message.
func (j *job[T]) begin() error {
	switch {
	case j.bytes == 0:
		j.customObject = j.merger.(customObject[T])
		return j.customObject.Begin(j)
	case j.isShared():
		j.image = nil
	default:
		j.clearImage(int(j.bytes))
	}
	return nil
}

// isShared reports whether the job's object is combined across ranks.
func (j *job[T]) isShared() bool { return j.merger != nil && !j.local && j.space.ranks > 1 }

func (j *job[T]) deliver() {
	if j.customObject != nil {
		j.customObject.Deliver(j)
	} else {
		j.merger.Merge(j, j.dst, j.result)
	}
}

// prepare checks the task and readies its object.
func (j *job[T]) prepare() error {
	j.customObject, j.coder, j.unchunked = nil, nil, false
	if j.op == nil {
		return errors.New("it has no operator")
	}
	if j.merger != nil {
		if err := j.begin(); err != nil {
			return err
		}
	}
	if ranks := j.space.ranks; j.rooted && (j.root < 0 || j.root >= ranks) {
		return fmt.Errorf("root %d is outside the communicator's ranks 0 to %d", j.root, ranks-1)
	}
	if j.dst == nil && j.receives() {
		return errors.New("the object for the result is nil")
	}
	j.lo, j.hi, j.shift = 0, j.space.extent, j.space.origin
	if j.windowed || j.ranged {
		if err := j.locate(); err != nil {
			return err
		}
	}
	if err := j.checkVectors(); err != nil {
		return err
	}
	if j.checked {
		return j.op.(checker[T]).Check(j)
	}
	return nil
}

// inOnePiece reports whether the job is the only one of its call, and finds its elements in one slice of each vector.
func (j *job[T]) inOnePiece() bool { return j.alone && !j.copied && j.space.groups == nil }

// locate finds which of this rank's elements the task covers.
func (j *job[T]) locate() error {
	s := j.space
	w := window{span: span{0, s.global}}
	if j.windowed {
		if err := j.window.inside(w.span); err != nil {
			return fmt.Errorf("the window: %w", err)
		}
		if w = j.window; w.index < 0 || w.index > math.MaxInt-w.n {
			return fmt.Errorf("the window's index %d is outside 0 to %d", w.index, math.MaxInt-w.n)
		}
	}
	seen := span{w.index, w.n}
	if j.ranged {
		if err := j.span.inside(seen); err != nil {
			return err
		}
		seen = j.span
	}
	j.shift = s.origin - w.first + w.index
	j.lo = seen.first - j.shift
	j.hi = j.lo + seen.n
	return nil
}

func (s span) inside(all span) error {
	switch {
	case s.n < 0:
		return fmt.Errorf("the length %d is negative", s.n)
	case s.first >= all.first && s.first-all.first <= all.n-s.n:
		return nil
	case all.n == 0:
		return fmt.Errorf("index %d is outside a vector with no elements", s.first)
	case s.n == 1:
		return fmt.Errorf("index %d is outside the vector's indices %d to %d", s.first, all.first, all.first+all.n-1)
	}
	return fmt.Errorf("%d elements from index %d are outside the vector's indices %d to %d", s.n, s.first, all.first, all.first+all.n-1)
}

func (j *job[T]) checkVectors() error {
	if j.vectors = j.few[:j.held]; len(j.more) > 0 {
		j.joined = append(append(j.joined[:0], j.vectors...), j.more...)
		j.vectors = j.joined
	}
	want, copied := j.space.layout, false
	for i, v := range j.vectors {
		if v == nil || v.layout != want && (v.layout == nil || *v.layout != *want) {
			return mismatch(i, v, want)
		}
		for _, m := range v.mappings {
			if m.Closed() {
				return fmt.Errorf("the halo array that holds vector %d: %w", i, skein.ErrClosed)
			}
		}
		copied = copied || v.stride != 1
	}
	if j.copied = copied; j.outputs <= 0 {
		return nil
	}
	return j.checkOutputs()
}

func (j *job[T]) checkOutputs() error {
	for o, z := range j.vectors[:min(j.outputs, len(j.vectors))] {
		if z.stride == 0 && z.scattered == nil {
			return fmt.Errorf("vector %d is written, so its stride cannot be 0", o)
		}
		for i := o + 1; i < len(j.vectors); i++ {
			if v := j.vectors[i]; z.shares(&v.strided) && !z.same(&v.strided) {
				return fmt.Errorf("vector %d is written and overlaps vector %d, without being the same", o, i)
			}
		}
	}
	return nil
}

func mismatch[T Scalar](i int, v *Vector[T], want *layout) error {
	switch {
	case v == nil:
		return fmt.Errorf("vector %d is nil", i)
	case v.layout == nil:
		return fmt.Errorf("vector %d was not made by a space", i)
	case v.layout.global != want.global:
		return fmt.Errorf("vector %d has %d elements, and the space's vectors have %d", i, v.layout.global, want.global)
	}
	return fmt.Errorf("vector %d is cut over the ranks in other places than the space's vectors", i)
}

// run applies the operator to those of this rank's elements from lo up to hi that the task covers.
func (j *job[T]) run(lo, hi int) error {
	if lo, hi = max(lo, j.lo), min(hi, j.hi); lo >= hi {
		return nil
	}
	return j.runAt(lo, hi, lo+j.shift)
}

// runAt applies the operator to the positions from lo up to hi of this rank's part. It sees the first as index.
func (j *job[T]) runAt(lo, hi, index int) error {
	j.Offset, j.Len = index, hi-lo
	if len(j.Out) != j.outputs || len(j.slices) != len(j.vectors) {
		j.slices = resize(j.slices, len(j.vectors))
		j.Out, j.In = j.slices[:j.outputs:j.outputs], j.slices[j.outputs:]
	}
	if j.copied {
		return j.runByPiece(lo, hi)
	}
	for i, v := range j.vectors {
		j.slices[i] = v.data[lo:hi:hi]
	}
	return j.op.Run(j)
}

func (j *job[T]) runOnCopies(lo, hi int) error {
	j.copies = resize(j.copies, len(j.slices))
	for i := range j.slices {
		j.slices[i] = j.load(i, lo, hi)
	}
	err := j.op.Run(j)
	for i, chunk := range j.Out {
		if v := j.vectors[i]; v.stride != 1 && v.scattered == nil {
			v.scatter(chunk, lo)
		}
	}
	return err
}

// load gives a chunk of vector i as a slice. A vector that is passed twice gets one
// copy, so that the operator reads what it has written, as it would in place.
func (j *job[T]) load(i, lo, hi int) []T {
	v := j.vectors[i]
	for o := range min(i, j.outputs) {
		if j.vectors[o].same(&v.strided) {
			return j.slices[o]
		}
	}
	if v.stride == 1 {
		return v.data[lo:hi:hi]
	}
	if v.scattered != nil {
		return slices.Clip(v.scattered.from(lo)[:hi-lo])
	}
	j.copies[i] = resize(j.copies[i], hi-lo)
	v.gather(j.copies[i], lo)
	return slices.Clip(j.copies[i])
}

// resize gives s the length n, keeping its memory and contents where it can.
func resize[E any](s []E, n int) []E {
	if n <= cap(s) {
		return s[:n]
	}
	return append(s[:cap(s)], make([]E, n-cap(s))...)
}

const wordBytes = 8

// wordsFor is the words that n values of E take.
func wordsFor[E any](n int) int { return (n*memory.SizeOf[E]() + wordBytes - 1) / wordBytes }
