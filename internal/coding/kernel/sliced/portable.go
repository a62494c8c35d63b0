package sliced

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/memory"
)

var portable = loops{"pure Go", cutGo, round32Go, round64Go, joinGo, scaleGo[float32], scaleGo[float64]}

// window is a block of integers, preceded by the maxStride integers that
// predict its first ones.
type window [maxStride + block]int32

func (w *window) values() *[block]int32 { return (*[block]int32)(w[maxStride:]) }

// advance moves the block's last integers to the front, for the next block, and
// into last.
func (w *window) advance(last *carry) {
	*last = carry(w[block:])
	*(*carry)(w[:]) = *last
}

// matrix is a block's bits. Row k holds integers 2k and 2k+1, or else slices k and k+16.
type matrix [block / 2]uint64

// transpose turns integers into slices, whose halves are then interleaved, and back.
func (m *matrix) transpose() {
	for k := range 8 {
		m[k], m[k+8] = exchange(m[k], m[k+8], 8, 0x00ff00ff00ff00ff)
	}
	for _, h := range [2]*[8]uint64{(*[8]uint64)(m[:]), (*[8]uint64)(m[8:])} {
		const fours, twos, ones = 0x0f0f0f0f0f0f0f0f, 0x3333333333333333, 0x5555555555555555
		a, e := exchange(h[0], h[4], 4, fours)
		b, f := exchange(h[1], h[5], 4, fours)
		c, g := exchange(h[2], h[6], 4, fours)
		d, i := exchange(h[3], h[7], 4, fours)
		a, c = exchange(a, c, 2, twos)
		b, d = exchange(b, d, 2, twos)
		e, g = exchange(e, g, 2, twos)
		f, i = exchange(f, i, 2, twos)
		h[0], h[1] = exchange(a, b, 1, ones)
		h[2], h[3] = exchange(c, d, 1, ones)
		h[4], h[5] = exchange(e, f, 1, ones)
		h[6], h[7] = exchange(g, i, 1, ones)
	}
}

// exchange swaps the bits of b under a mask with those of a that are a distance higher.
func exchange(a, b uint64, distance int, mask uint64) (_, _ uint64) {
	t := (a>>distance ^ b) & mask
	return a ^ t<<distance, b ^ t
}

func swapInnerQuarters(row uint64) uint64 {
	t := (row>>16 ^ row) & 0xffff0000
	return row ^ t ^ t<<16
}

// changes sets each bit that differs from the next lower one, so the result's
// bit length is the residual's width in two's complement.
func changes(residual int32) uint32 { return uint32(residual ^ residual<<1) }

// cut writes the slices of the block, and returns its head and the bytes
// written.
func (w *window) cut(slices []byte, stride, shift int) (head byte, bytes int) {
	var (
		residuals [block]int32
		m         matrix
		all, tops uint32
	)
	before, live := (*[block]int32)(w[maxStride-stride:]), -int32(min(stride, 1))
	for i, v := range w.values() {
		residuals[i] = v - before[i]&live
		all |= changes(residuals[i])
	}
	if all>>31 != 0 {
		for i, r := range &residuals {
			tops |= changes(r) >> 31 << i
		}
		binary.LittleEndian.PutUint32(slices, tops)
		head, bytes = topBit, sliceBytes
	}
	for k := range m {
		m[k] = uint64(uint32(residuals[2*k])>>(shift&31)) | uint64(uint32(residuals[2*k+1])>>(shift&31))<<32
	}
	m.transpose()
	out := (*[block * sliceBytes]byte)(slices[bytes:])
	for k, row := range &m {
		row = swapInnerQuarters(row)
		binary.LittleEndian.PutUint32(out[sliceBytes*k:], uint32(row))
		binary.LittleEndian.PutUint32(out[sliceBytes*(k+len(m)):], uint32(row>>32))
	}
	width := bits.Len32(all & math.MaxInt32 >> shift)
	return head | byte(width), bytes + width*sliceBytes
}

// join undoes cut.
func (w *window) join(head byte, slices []byte, stride, shift int) (bytes int) {
	var (
		m    matrix
		tops uint32
	)
	if head&topBit != 0 {
		tops, bytes = binary.LittleEndian.Uint32(slices), sliceBytes
	}
	in, width := (*[block * sliceBytes]byte)(slices[bytes:]), int(head%topBit)
	for k := range m {
		low, high := binary.LittleEndian.Uint32(in[sliceBytes*k:]), binary.LittleEndian.Uint32(in[sliceBytes*(k+len(m)):])
		m[k] = swapInnerQuarters(uint64(low) | uint64(high)<<32)
	}
	m.transpose()
	kept, sign := int32(1)<<width-1, int32(1)<<width>>1
	values, before, live := w.values(), (*[block]int32)(w[maxStride-stride:]), -int32(min(stride, 1))
	for i, low := range (*[block]int32)(kernel.As[int32](m[:])) {
		values[i] = ((low&kept^sign-sign)<<(shift&31) ^ int32(tops>>i<<31)) + before[i]&live
	}
	return bytes + width*sliceBytes
}

// cutBlocks cuts one block for each head. fill supplies the block's integers.
func cutBlocks(heads, slices []byte, last *carry, stride, shift int, fill func(from int) [block]int32) (bytes int) {
	var w window
	copy(w[:], last[:])
	for b := range heads {
		*w.values() = fill(b * block)
		head, n := w.cut(slices[bytes:], stride, shift)
		heads[b], bytes = head, bytes+n
		w.advance(last)
	}
	return bytes
}

func cutGo(heads, slices, src []byte, last *carry, stride, shift int) (bytes int, union uint32) {
	integers := memory.View[int32](src)[:block*len(heads)]
	for _, v := range integers {
		union |= uint32(v)
	}
	return cutBlocks(heads, slices, last, stride, shift, func(from int) [block]int32 { return [block]int32(integers[from:]) }), union
}

// key orders floats by the high word of their magnitude. Only +0 has the key 0.
func key(high, low uint32) uint32 { return bits.RotateLeft32(high, 1) | min(low, 1) }

// nearest rounds to an integer, which must fit an int32. The caller must
// convert a product explicitly, or it would be fused with the addition here.
func nearest(steps float64) int32 { return int32(math.Float64bits(steps + 0x1.8p52)) }

func round32Go(heads, slices, src []byte, last *carry, stride int, step, perStep uint64) (bytes int, worst, largest, least uint32) {
	values, s, per := memory.View[float32](src), floatOf[float32](step), floatOf[float32](perStep)
	least = math.MaxUint32
	bytes = cutBlocks(heads, slices, last, stride, 0, func(from int) (codes [block]int32) {
		w, high, low := worst, largest, least
		for i, x := range (*[block]float32)(values[from:]) {
			codes[i] = nearest(float64(float32(x * per)))
			k := key(math.Float32bits(x), 0)
			w, high, low = max(w, math.Float32bits(float32(float32(codes[i])*s)-x)&math.MaxInt32), max(high, k), min(low, k-1)
		}
		worst, largest, least = w, high, low
		return codes
	})
	return bytes, worst, largest, least
}

func round64Go(heads, slices, src []byte, last *carry, stride int, step, perStep uint64) (bytes int, worst, largest, least uint32) {
	values, s, per := memory.View[float64](src), floatOf[float64](step), floatOf[float64](perStep)
	least = math.MaxUint32
	bytes = cutBlocks(heads, slices, last, stride, 0, func(from int) (codes [block]int32) {
		w, high, low := worst, largest, least
		for i, x := range (*[block]float64)(values[from:]) {
			codes[i] = nearest(float64(x * per))
			k := key(uint32(math.Float64bits(x)>>32), uint32(math.Float64bits(x)))
			w, high, low = max(w, uint32(math.Float64bits(float64(float64(codes[i])*s)-x)>>32)&math.MaxInt32), max(high, k), min(low, k-1)
		}
		worst, largest, least = w, high, low
		return codes
	})
	return bytes, worst, largest, least
}

func floatOf[T kernel.Float](bits uint64) T {
	if memory.SizeOf[T]() == 4 {
		return T(math.Float32frombits(uint32(bits)))
	}
	return T(math.Float64frombits(bits))
}

func joinGo(dst, heads, slices []byte, last *carry, stride, shift int, op Operation, term []byte) (bytes int) {
	var w window
	copy(w[:], last[:])
	for b, head := range heads {
		bytes += w.join(head, slices[bytes:], stride, shift)
		deliver(dst, b, kernel.As[float32](w.values()[:]), op, term, 0, 0)
		w.advance(last)
	}
	return bytes
}

func scaleGo[T kernel.Float](dst, heads, slices []byte, last *carry, stride int, step uint64, op Operation, term []byte, termStep, termPerStep uint64) (bytes int) {
	var (
		w      window
		values [block]T
	)
	copy(w[:], last[:])
	s := floatOf[T](step)
	for b, head := range heads {
		bytes += w.join(head, slices[bytes:], stride, 0)
		for i, code := range w.values() {
			values[i] = T(code) * s
		}
		deliver(dst, b, values[:], op, term, floatOf[T](termStep), floatOf[T](termPerStep))
		w.advance(last)
	}
	return bytes
}

// deliver stores the values of block b in dst, or adds the term to them, as op
// says.
func deliver[T kernel.Float](dst []byte, b int, values []T, op Operation, term []byte, step, perStep T) {
	out := memory.View[T](dst)[b*block:][:block]
	if op == Store {
		copy(out, values)
		return
	}
	first, second := memory.View[T](term)[b*block:][:block], values
	if op == AddLast {
		first, second = second, first
	}
	for i, x := range first {
		if op == AddRounded {
			x = T(T(nearest(float64(T(x*perStep)))) * step) //nolint:unconvert // It keeps the product from being fused.
		}
		if math.IsNaN(float64(x)) {
			out[i] = x + x // the compiler may swap the operands, and with them whose payload survives
		} else {
			out[i] = x + second[i]
		}
	}
}
