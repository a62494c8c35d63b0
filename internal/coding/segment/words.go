package segment

import (
	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/plane"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
)

// words writes the bits of values. The high and the low words of float64s are coded
// separately: the low word is mostly noise or zero, and its differences can wrap
// modulo 2^32 without loss.
func (e *encoder[W]) words(values []W) {
	e.out = append(e.out, nodeWords)
	high, low := resizePlanes[W](e.Coder, len(values))
	if !wide[W]() {
		e.ordered(0, high, kernel.As[uint32](values), signedOrdering(kernel.As[uint32](values)))
		return
	}
	highWords, lowWords := kernel.As[uint32](high), kernel.As[uint32](low)
	kernel.Halve(highWords, lowWords, kernel.As[uint64](values))
	e.ordered(0, high, highWords, signedOrdering(highWords))
	o := kernel.NewOrdering(lowWords, kernel.Unsigned)
	o.Bias = 1 << (31 - o.Shift)
	e.ordered(1, low, lowWords, o)
}

// signedOrdering chooses how to map words to integers: it picks the place of
// the sign bit, and the bias, from a sample.
func signedOrdering(words []uint32) kernel.Ordering {
	var sample [32]uint32
	flips := 0
	for j := range sample {
		i := plane.Scatter(j, len(words)-1)
		sample[j] = words[i]
		flips += int((words[i] ^ words[i+1]) >> 31)
	}
	sign := kernel.Mirrored
	if flips > len(sample)/5 {
		sign = kernel.Lowest
	}
	o := kernel.NewOrdering(words, sign)
	ranks := kernel.As[int32](sample[:])
	o.Order(ranks, sample[:])
	var sum int64
	for _, rank := range ranks {
		sum += int64(rank - ranks[0])
	}
	o.Bias = uint32(ranks[0] + int32(sum/int64(len(ranks))))
	return o
}

// ordered writes o, and then a plane of the words as o maps them. room must be
// that plane's values.
func (e *encoder[W]) ordered(plane int, room []int32, words []uint32, o kernel.Ordering) {
	o.Order(room, words)
	e.out = wire.AppendFixed(append(e.out, byte(o.Sign)<<5|o.Shift), uint64(o.Base)|uint64(o.Bias)<<32, 8)
	e.out = e.coder.AppendPlane(e.out, &e.planes[plane])
}

func (d decoder[W]) words(dst []W) {
	high, low := resizePlanes[W](d.Coder, len(dst))
	if !wide[W]() {
		d.ordered(0, high, kernel.As[uint32](dst))
		return
	}
	d.ordered(0, high, kernel.As[uint32](high))
	if d.ordered(1, low, kernel.As[uint32](low)); !d.r.Failed() {
		kernel.Join(kernel.As[uint64](dst), kernel.As[uint32](high), kernel.As[uint32](low))
	}
}

func (d decoder[W]) ordered(plane int, room []int32, words []uint32) {
	form, offsets := d.r.Byte(), d.r.Fixed(8)
	o := kernel.Ordering{Sign: kernel.Sign(form >> 5), Shift: form & 31, Base: uint32(offsets), Bias: uint32(offsets >> 32)}
	if o.Sign > kernel.Lowest {
		d.r.Fail("a sign has an unknown place")
	}
	if d.coder.ReadPlane(&d.planes[plane], &d.r); !d.r.Failed() {
		o.Unorder(words, room)
	}
}

// resizePlanes makes room for n values in one plane, or for float64 in two.
func resizePlanes[W kernel.Word](c *Coder, n int) (high, low []int32) {
	if wide[W]() {
		low = c.planes[1].Resize(n)
	}
	return c.planes[0].Resize(n), low
}
