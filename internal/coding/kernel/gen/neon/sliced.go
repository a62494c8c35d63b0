package neon

import (
	"math"

	. "github.com/skein-hpc/skein/internal/coding/kernel/gen/arm64" //nolint:staticcheck // Instructions read as in assembly.
)

// The constants of package sliced.
const (
	slicedBlock                       = 32
	opStore, opAddFirst, opAddRounded = 0, 1, 3
)

// block is the integers that share a head.
type block [slicedBlock / 4]V

// Sliced writes the loops of package sliced.
func Sliced(d Declare) {
	declare = d
	cutLoop()
	joinLoop()
	for _, e := range []Lanes{S4, D2} {
		roundLoop(e)
		scaleLoop(e)
	}
}

// A quad is four registers that hold sixteen slices. A bit's place in it has
// nine binary digits: two for the register, four for the byte, and three within
// the byte. Those are the digits of the integer's index, i4 to i0, and of the
// bit's index, b3 to b0. Turning integers into slices reorders the digits;
// transposer's comments show the order after each step.
type quad [4]V

// pairs applies step to each two registers whose indices differ by digit, which
// is 1 or 2.
func (q quad) pairs(digit int, step func(a, b V) (V, V)) quad {
	for _, j := range [2]int{0, 3 - digit} {
		q[j], q[j+digit] = step(q[j], q[j+digit])
	}
	return q
}

// permuted returns a step that applies each of two instructions to a and b.
func permuted(l Lanes, first, second Op) func(a, b V) (V, V) {
	return func(a, b V) (V, V) { return l.Do(first, a, b), l.Do(second, a, b) }
}

// transposer returns a function that turns 16-bit integers into slices, and its inverse.
func transposer() (cut, join func(quad) quad) {
	var exchange [3]func(a, b V) (V, V) // swaps a digit of the register with one within the byte
	for k, pattern := range []uint64{0x55, 0x33, 0x0f} {
		mask := splat(B16, pattern)
		exchange[k] = func(a, b V) (V, V) {
			return B16.Into(B16.Left(b, 1<<k), BIT, a, mask), B16.Into(B16.Right(a, 1<<k), BIF, b, mask)
		}
	}
	swap := func(l Lanes) func(a, b V) (V, V) { return permuted(l, TRN1, TRN2) }
	cut = func(q quad) quad { //                                      i4 i3, i2 i1 i0 b3, b2 b1 b0
		q = q.pairs(1, exchange[2]).pairs(2, permuted(B16, ZIP1, ZIP2))      // i2 b2, i1 i0 b3 i4, i3 b1 b0
		q = q.pairs(2, exchange[1]).pairs(2, swap(D2))                       // i1 b2, b1 i0 b3 i4, i3 i2 b0
		return q.pairs(2, exchange[0]).pairs(2, swap(S4)).pairs(2, swap(H8)) // b3 b2, b1 b0 i0 i4, i3 i2 i1
	}
	join = func(q quad) quad {
		q = q.pairs(2, swap(H8)).pairs(2, swap(S4)).pairs(2, exchange[0])
		return q.pairs(2, swap(D2)).pairs(2, exchange[1]).pairs(2, permuted(B16, UZP1, UZP2)).pairs(1, exchange[2])
	}
	return cut, join
}

// eachBlock emits a loop over the heads, with the body that setUp returns. The
// body advances slices. last holds the four integers before the block.
func eachBlock(setUp func(last V, stride R) func(head Mem, slices R)) {
	last := Load(Arg("last").At(0))
	body := setUp(last, Arg("stride"))
	head, slices := Arg("heads_base"), Arg("slices_base")
	Loop(Arg("heads_len"), 1, func(Text) {
		body(head.At(0), slices)
		Advance(head, Imm(1))
	})
	Store(last, Arg("last").At(0))
	Return("bytes", Scalar("SUB", Arg("slices_base"), slices))
}

// cutter returns a function that turns a block of integers into a head and
// slices. next supplies the block's vectors. A slice of top bits is possible
// only if shifted is set.
func cutter(last V, stride R, shifted bool, next func(j int) V) func(Mem, R) {
	inside := byStride(stride, func(s, lane int) int { return lane - s })
	before := byStride(stride, func(s, lane int) int { return 4 + lane - s })
	cut, _ := transposer()
	whole := Constant(32)
	var shift R
	var down, magnitude, bit V
	if shifted {
		shift, magnitude, bit = Arg("shift"), splat(S4, math.MaxInt32), eachBit()
		down = S4.Splat(Scalar("NEG", shift))
	}
	return func(head Mem, slices R) {
		var residuals block
		var all V
		previous := last
		for j := range residuals {
			v := next(j)
			residuals[j], previous = S4.Do(SUB, v, ShuffleInto(Shuffle(v, inside), previous, before)), v
			all = accumulate(ORR, all, changes(residuals[j]))
		}
		S4.Into(last, ORR, previous, previous)
		widest := reduce(S4, UMAXV, all)
		var top R
		if shifted {
			top = Field(widest, 31, 1)
			If(top, "NE", Imm(0), func() {
				bits := pairwise(B16, ADDP, 2, func(half int) V {
					return B16.Do(AND, B16.Do(CMLTZ, pairwise(B16, UZP2, 4, func(j int) V { return changes(residuals[4*half+j]) })), bit)
				})
				bits = B16.Do(ADDP, bits, bits)
				StoreLow(B16.Do(ADDP, bits, bits), slices.At(0), 4)
				Advance(slices, Imm(4))
				Emit("MOVD", reduce(S4, UMAXV, S4.Do(AND, all, magnitude)), widest)
			}, nil)
			widest = Scalar("LSR", shift, widest)
			for j, r := range residuals {
				residuals[j] = S4.Do(USHL, r, down)
			}
		}
		sixteen := func(halves Op, to Mem) {
			var q quad
			for j := range q {
				q[j] = H8.Do(halves, residuals[2*j], residuals[2*j+1])
			}
			for j, v := range cut(q) {
				Store(v, to.Plus(16*j))
			}
		}
		width := Scalar("SUB", Scalar("CLZW", widest), whole)
		sixteen(UZP1, slices.At(0))
		If(width, "HI", Imm(16), func() { sixteen(UZP2, slices.At(64)) }, nil)
		if Advance(slices, width.Shifted(2)); shifted {
			Advance(width, top.Shifted(5))
		}
		Put(width, head, 1)
	}
}

func cutLoop() {
	kernel("cut", 0, func() {
		src, all := cursorOf("src_base", S4), zero()
		eachBlock(func(last V, stride R) func(Mem, R) {
			cut := cutter(last, stride, true, func(j int) V {
				v := src.load(j)
				S4.Into(all, ORR, all, v)
				return v
			})
			return func(head Mem, slices R) {
				cut(head, slices)
				Advance(src.R, Imm(slicedBlock*4))
			}
		})
		Return("union", union(all))
	})
}

func roundLoop(e Lanes) {
	kernel("round", e, func() {
		src, step, perStep, w := Arg("src_base"), e.Splat(Arg("step")), e.Splat(Arg("perStep")), newWatcher()
		eachBlock(func(last V, stride R) func(Mem, R) {
			cut := cutter(last, stride, false, func(j int) V { return w.codes(e, src.At(4*j*int(e)), step, perStep) })
			return func(head Mem, slices R) {
				cut(head, slices)
				Advance(src, Imm(slicedBlock*e))
			}
		})
		Return("worst", reduce(S4, UMAXV, w.worst))
		Return("largest", reduce(S4, UMAXV, w.largest))
		Return("least", reduce(S4, UMINV, w.least))
	})
}

// joiner undoes cutter.
func joiner(last V, stride R, shifted bool) func(Mem, R) block {
	scan := scanner(stride)
	_, join := transposer()
	var shift, toTop V
	if shifted {
		shift, toTop = S4.Splat(Arg("shift")), byLane(S4, func(lane int) int { return 31 - lane })
	}
	return func(head Mem, slices R) (b block) {
		first := Get(head, 1)
		width, top, tops := Field(first, 0, 5), R{}, R{}
		if shifted {
			top, tops = Field(first, 5, 1), Get(slices.At(0), 4)
			Advance(slices, top.Shifted(2))
		}
		sixteen := func(from Mem) quad {
			return join(quad{Load(from), Load(from.Plus(16)), Load(from.Plus(32)), Load(from.Plus(48))})
		}
		// extender returns a function that sign-extends each lane from the block's
		// width.
		extender := func(l Lanes) func(dst, v V) V {
			down := l.Splat(Scalar("SUB", Imm(l.Bits()), width))
			up := l.Do(NEG, down)
			return func(dst, v V) V { return l.Into(dst, SSHL, l.Do(USHL, v, up), down) }
		}
		low := sixteen(slices.At(0))
		for j := range b {
			b[j] = NewV()
		}
		If(width, "LS", Imm(16), func() {
			extend := extender(H8)
			for j, v := range low {
				H8.WidenInto([2]V(b[2*j:]), extend(NewV(), v))
			}
		}, func() {
			high, extend := sixteen(slices.At(64)), extender(S4)
			for j, v := range b {
				extend(v, H8.Do([]Op{ZIP1, ZIP2}[j%2], low[j/2], high[j/2]))
			}
		})
		if Advance(slices, width.Shifted(2)); shifted {
			for _, v := range b {
				S4.Into(v, USHL, v, shift)
			}
			If(top, "NE", Imm(0), func() {
				flags, sign := S4.Splat(tops), splat(S4, 1<<31)
				for _, v := range b {
					S4.Into(v, EOR, v, S4.Do(AND, S4.Do(USHL, flags, toTop), sign))
					flags = S4.Right(flags, 4)
				}
			}, nil)
		}
		for j := 0; j < len(b); j += 2 {
			sums := scan(last, [2]V(b[j:]))
			b[j], b[j+1] = sums[0], Copy(sums[1])
		}
		return b
	}
}

// deliverer returns a function that stores a block, or adds the term to it, as
// the argument op says. floats converts each vector of integers. rounded rounds
// the term, and is nil if that is never needed.
func deliverer(e Lanes, floats func(V) []V, rounded func(V) V) func(block) {
	dst, term, operation := cursorOf("dst_base", e), cursorOf("term_base", e), Arg("op")
	return func(b block) {
		store := func(result func(v V, j int) V) {
			j := 0
			for _, integers := range b {
				for _, v := range floats(integers) {
					Store(result(v, j), dst.vector(j))
					j++
				}
			}
		}
		done := NewLabel()
		when := func(code Imm, result func(v V, j int) V) {
			If(operation, "EQ", code, func() {
				store(result)
				Emit("B", done)
			}, nil)
		}
		when(opStore, func(v V, _ int) V { return v })
		if rounded != nil {
			when(opAddRounded, func(v V, j int) V { return e.Do(FADD, rounded(term.load(j)), v) })
		}
		when(opAddFirst, func(v V, j int) V { return orderedSum(e, term.load(j), v) })
		store(func(v V, j int) V { return orderedSum(e, v, term.load(j)) })
		Place(done)
		Advance(dst.R, Imm(slicedBlock*e))
		Advance(term.R, Imm(slicedBlock*e))
	}
}

func joinLoop() {
	kernel("join", 0, func() {
		eachBlock(func(last V, stride R) func(Mem, R) {
			join, deliver := joiner(last, stride, true), deliverer(S4, func(v V) []V { return []V{v} }, nil)
			return func(head Mem, slices R) { deliver(join(head, slices)) }
		})
	})
}

func scaleLoop(e Lanes) {
	kernel("scale", e, func() {
		step, rounded := e.Splat(Arg("step")), plainRounder(e, "termStep", "termPerStep")
		eachBlock(func(last V, stride R) func(Mem, R) {
			join, deliver := joiner(last, stride, false), deliverer(e, func(codes V) []V { return multiples(e, codes, step) }, rounded)
			return func(head Mem, slices R) { deliver(join(head, slices)) }
		})
	})
}
