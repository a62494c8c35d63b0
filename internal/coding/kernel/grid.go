package kernel

import "math"

// KneeSteps is the number of coarse steps from zero to a Grid32's knee, the
// magnitude at which its step changes.
const KneeSteps = 1 << 15

// Grid32 numbers the float32 values that an absolute bound rounds to.
//
// Near zero they are Fine apart, almost twice the tolerance. Far from zero the
// rounding of a product with such a step would break the bound, so beyond the
// knee they are Coarse apart, a power of two, whose multiples are exact.
type Grid32 struct {
	Fine, Coarse float32
	FineCodes    int32 // the code of the knee, KneeSteps × Coarse
	tolerance    float32
}

// NewGrid32 returns false if the tolerance is too small to give a normal step.
func NewGrid32(tolerance float64) (Grid32, bool) {
	const margin = 1 - 0x1p-6 // covers the rounding errors of up to KneeSteps steps
	tolerance = min(tolerance, huge32*toleranceShare)
	if tolerance < 0x1p-120 {
		return Grid32{}, false
	}
	g := Grid32{tolerance: float32(tolerance)}
	if float64(g.tolerance) > tolerance {
		g.tolerance = math.Nextafter32(g.tolerance, 0)
	}
	_, exponent := math.Frexp(float64(math.Nextafter32(g.tolerance, 0)))
	g.Coarse = float32(math.Ldexp(1, exponent))
	knee := KneeSteps * g.Coarse
	g.FineCodes = min(KneeSteps, int32(float64(knee)/(2*margin*tolerance))+1)
	for ; ; g.FineCodes++ {
		// The fine steps must end exactly on the knee. They do when FineCodes reaches
		// KneeSteps, if not before.
		if g.Fine = knee / float32(g.FineCodes); float32(g.Fine*float32(g.FineCodes)) == knee {
			return g, true
		}
	}
}

func (g Grid32) knee() uint32 { return math.Float32bits(KneeSteps * g.Coarse) }

// limit is the bits of the least magnitude that is too large for a code.
func (g Grid32) limit() uint32 { return math.Float32bits(min(huge32, 0x1p31*g.Coarse)) }

// quantizePlain quantizes blocks of values until it meets one that is not
// plain, and returns the number of values done. A last partial block is done as
// a whole one that overlaps the block before. tolerance and limit are the high
// 32 bits of floats.
func quantizePlain[W Word](dst []int32, src []W, step, perStep W, tolerance, limit uint32) (done int) {
	kernel, n := sized[W]().quantizePlain, len(src)
	whole := vectorized(kernel != nil, n, Block)
	if whole == 0 {
		return 0
	}
	done = kernel(first(dst), first(src), whole, step, perStep, tolerance, limit)
	if done == whole && (whole == n || kernel(first(dst[n-Block:]), first(src[n-Block:]), Block, step, perStep, tolerance, limit) == Block) {
		return n
	}
	return done
}

func (g Grid32) quantize(dst []int32, m Mask, src []uint32) (plain bool) {
	dst = dst[:len(src)]
	normal, _, sign := limits[uint32]()
	b := math.Float32bits
	perFine, perCoarse, skip := 1/g.Fine, 1/g.Coarse, KneeSteps-g.FineCodes
	knee, limit := g.knee(), g.limit()
	flags, done := m.reset(len(src)), quantizePlain(dst, src, b(g.Fine), b(perFine), b(g.tolerance), min(knee, limit))
	if done > 0 && done == len(src) {
		return true
	}
	if n := vectorized(active.quantize32 != nil, len(src)-done, 8); n > 0 {
		active.quantize32(first(dst[done:]), first(flags[done/8:]), first(src[done:]), n, b(g.Fine), b(perFine), b(g.Coarse), b(perCoarse), knee, uint32(skip), b(g.tolerance), limit)
		done += n
	}
	for i := done; i < len(src); i++ {
		abs := src[i] &^ sign
		x, step, perStep, skipped := math.Float32frombits(abs), g.Fine, perFine, int32(0)
		if abs >= knee {
			step, perStep, skipped = g.Coarse, perCoarse, skip
		}
		// Products are converted explicitly, so that the compiler cannot fuse them with
		// a sum.
		steps := float32(math.RoundToEven(float64(float32(x * perStep))))
		diff := float32(steps*step) - x
		if src[i] != 0 && (abs < normal || abs >= limit || diff >= g.tolerance || -diff >= g.tolerance) {
			m.Set(i)
		}
		negative := int32(src[i]) >> 31
		dst[i] = (int32(steps) - skipped) ^ negative - negative
	}
	return false
}

func (g Grid32) dequantize(dst []uint32, src []int32) {
	src = src[:len(dst)]
	skip, done := KneeSteps-g.FineCodes, vectorized(active.dequantize32 != nil, len(dst), 8)
	if done > 0 {
		active.dequantize32(first(dst), first(src), done, math.Float32bits(g.Fine), math.Float32bits(g.Coarse), uint32(g.FineCodes), uint32(skip))
	}
	for i := done; i < len(dst); i++ {
		steps, step := int32(abs32(src[i])), g.Fine
		if steps >= g.FineCodes {
			steps, step = steps+skip, g.Coarse
		}
		dst[i] = math.Float32bits(float32(steps)*step) | uint32(src[i])&(1<<31)
	}
}

func abs32(v int32) uint32 { return uint32(v ^ v>>31 - v>>31) }

// Grid64 numbers the float64 values that an absolute bound rounds to: code
// high × 2^32 + low stands for that many times Step.
type Grid64 struct {
	Step      float64
	tolerance float64
}

// Adding magic rounds to an integer and leaves it in the low bits of the
// mantissa, offset so that its two words can be taken apart as signed numbers.
const magic = 0x1.8p52 + 0x1p31

// NewGrid64 returns false if the tolerance is too small to give a normal step.
func NewGrid64(tolerance float64) (Grid64, bool) {
	const margin = 1 - 0x1p-8 // covers the rounding errors of up to 2^42 steps
	tolerance = min(tolerance, huge64*toleranceShare)
	return Grid64{2 * margin * tolerance, tolerance}, tolerance >= 0x1p-1016
}

func (g Grid64) limit() uint64 { return math.Float64bits(min(huge64, 0x1p50*g.Step)) }

func (g Grid64) quantize(high, low []int32, m Mask, src []uint64) (plain bool) {
	high, low = high[:len(src)], low[:len(src)]
	normal, _, sign := limits[uint64]()
	b := math.Float64bits
	perStep, limit := 1/g.Step, g.limit()
	// lowLimit keeps codes within an int32. A conversion that overflows gives a
	// code which may be within the tolerance, but is not the nearest.
	lowLimit := min(limit, b(math.MaxInt32*g.Step))
	flags, done := m.reset(len(src)), quantizePlain(low, src, b(g.Step), b(perStep), uint32(b(g.tolerance)>>32), uint32(lowLimit>>32))
	if done > 0 && done == len(src) {
		return true
	}
	clear(high[:done])
	if n := vectorized(active.quantize64 != nil, len(src)-done, 8); n > 0 {
		active.quantize64(first(high[done:]), first(low[done:]), first(flags[done/8:]), first(src[done:]), n, b(g.Step), b(perStep), b(g.tolerance), limit)
		done += n
	}
	for i := done; i < len(src); i++ {
		x, abs := math.Float64frombits(src[i]), src[i]&^sign
		shifted := float64(x*perStep) + magic
		diff := float64((shifted-magic)*g.Step) - x
		if src[i] != 0 && (abs < normal || abs >= limit || math.Abs(diff) >= g.tolerance) {
			m.Set(i)
		}
		high[i], low[i] = int32(b(shifted)>>32-b(magic)>>32), int32(b(shifted)-b(magic))
	}
	return false
}

// dequantize sets dst to the values of the codes. A nil high stands for zeros.
func (g Grid64) dequantize(dst []uint64, high, low []int32) {
	low = low[:len(dst)]
	done := 0
	if high != nil {
		high, done = high[:len(dst)], vectorized(active.dequantize64 != nil, len(dst), 8)
	}
	if done > 0 {
		active.dequantize64(first(dst), first(high), first(low), done, math.Float64bits(g.Step))
	}
	for i := done; i < len(dst); i++ {
		code := int64(low[i])
		if high != nil {
			code += int64(high[i]) << 32
		}
		shifted := math.Float64frombits(math.Float64bits(magic) + uint64(code))
		dst[i] = math.Float64bits((shifted - magic) * g.Step)
	}
}
