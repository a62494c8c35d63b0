package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// The constants of package sliced.
const (
	slicedBlock, slicedStrides, slicedTopBit     = 32, 5, 32
	opStore, opAddFirst, opAddLast, opAddRounded = 0, 1, 2, 3
)

// blockOf32 is a block of 32-bit integers, in as many registers as it takes.
type blockOf32 []VecVirtual

// slicer is what differs between the instruction sets in the loops of package sliced.
// A method that returns a function sets up before the loop what that needs within it.
type slicer interface {
	name() string
	bytes() int
	vector() VecVirtual
	// keep holds a value for the rest of the function, and table holds a vector of bytes.
	keep(VecVirtual) Op
	table(func(i int) int) Op
	// differences and sums turn integers into residuals and back. They update the carry,
	// whose highest four integers are the last.
	differences(carry VecVirtual, stride Register) func(VecVirtual) VecVirtual
	sums(carry VecVirtual, stride Register) func(blockOf32) blockOf32
	// cut stores slices 0 to 15, or 16 to 31.
	cut() func(to Mem, b blockOf32, upper bool)
	// join loads 16 or 32 slices, and shifts each integer left by the entry of shiftCounts that count points to.
	join() func(into blockOf32, from Mem, count Register, wide bool)
	// signs gathers the top bits of a block, and flip inverts those that a mask flags.
	signs(blockOf32) Register
	flip() func(b blockOf32, mask Register)
	rotate(VecVirtual) VecVirtual
	// lowWords takes those of two vectors of 64-bit numbers, and halves gives the halves of a vector.
	lowWords() func(a, b VecVirtual) VecVirtual
	halves(VecVirtual) [2]Op
	logic() (move, and, or, xor func(...Op))
}

// slicing emits the loops for one instruction set.
type slicing struct {
	slicer
	move, and, or, xor func(...Op)
}

func slicedKernels() {
	for _, set := range []slicer{slicerAVX2{}, slicerAVX512{}} {
		s := slicing{slicer: set}
		s.move, s.and, s.or, s.xor = set.logic()
		s.cutLoop()
		s.joinLoop()
		for _, e := range []element{single, double} {
			s.roundLoop(e)
			s.scaleLoop(e)
		}
	}
}

// op is into with a new register.
func op[I instruction](s slicer, emit I, sources ...Op) VecVirtual {
	return into(s.vector(), emit, sources...)
}

// dataTable declares read-only bytes.
func dataTable(n int, at func(i int) int) Mem {
	m := GLOBL(label("table"), RODATA|NOPTR)
	for i := 0; i < n; i += 8 {
		var eight uint64
		for j := range 8 {
			eight |= uint64(byte(at(i+j))) << (8 * j)
		}
		DATA(i, U64(eight))
	}
	return m
}

// wordBytes turns a table of 32-bit numbers into one of bytes.
func wordBytes(word func(i int) int) func(int) int {
	return func(i int) int { return word(i/4) >> (8 * (i % 4)) }
}

// byStride is the entry for a stride in a table with some bytes for each.
func byStride(stride Register, bytes int, at func(stride, i int) int) Mem {
	base, offset := GP64(), GP64()
	LEAQ(dataTable(slicedStrides*bytes, func(i int) int { return at(i/bytes, i%bytes) }), base)
	IMUL3Q(U32(bytes), stride, offset)
	ADDQ(offset, base)
	return Mem{Base: base}
}

// predictor is the last position before zero that position i descends from.
func predictor(i, stride int) int { return i%stride - stride }

// shiftCounts points to a table of 32 minus each width, and then of 16 minus each. Width 0 gives 32 in both.
func shiftCounts() Register {
	base := GP64()
	LEAQ(dataTable(4*64, wordBytes(func(i int) int {
		if i <= 32 {
			return 32 - i%32
		}
		return 16 - i%32
	})), base)
	return base
}

func (s slicing) splat(v int) Op { return s.table(wordBytes(func(int) int { return v })) }

func (s slicing) argument(e element, name string) Op {
	return s.keep(op(s, e.broadcast, x(VMOVQ, arg(name))))
}

func (s slicing) registers() int { return 4 * slicedBlock / s.bytes() }

// reduce combines the 32-bit lanes of v.
func (s slicing) reduce(combine func(...Op), v VecVirtual) GPVirtual {
	if s.bytes() == 64 {
		v = y(combine, v.AsY(), s.halves(v)[1])
		h := x(combine, v.AsX(), x(VEXTRACTI32X4, v, U8(1)))
		h = x(combine, h, x(VPSHUFD, h, U8(0x4e)))
		return lowest(x(combine, h, x(VPSHUFD, h, U8(0xb1))))
	}
	return lowest(fold(combine, v))
}

// eachBlock emits a function's loop over heads, whose body advances slices, and returns the bytes that that took.
func (s slicing) eachBlock(setUp func(carry VecVirtual, stride Register) (body func(head Mem, slices GPVirtual))) {
	carry := s.vector()
	if last := (Mem{Base: arg("last")}); s.bytes() == 64 {
		VBROADCASTI32X4(last, carry)
	} else {
		VBROADCASTI128(last, carry)
	}
	body := setUp(carry, arg("stride"))
	head, end, slices, top := argBase("heads"), argLen("heads"), GP64(), label("block")
	Load(Param("slices").Base(), slices)
	ADDQ(head, end)
	Label(top)
	body(Mem{Base: head}, slices)
	INCQ(head)
	CMPQ(head, end)
	JB(LabelRef(top))
	if last := (Mem{Base: arg("last")}); s.bytes() == 64 {
		VEXTRACTI32X4(U8(3), carry, last)
	} else {
		VEXTRACTI128(U8(1), carry, last)
	}
	SUBQ(argBase("slices"), slices)
	Store(slices, Return("bytes"))
}

// cutter returns what turns a block of integers, each register of which next gives, into a head and slices.
// Without a shift there are no top bits either.
func (s slicing) cutter(carry VecVirtual, stride Register, shift Op, next func(j int) VecVirtual) func(Mem, GPVirtual) {
	difference, cut := s.differences(carry, stride), s.cut()
	var shiftCount GPVirtual
	if shift != nil {
		shiftCount = arg("shift")
	}
	return func(head Mem, slices GPVirtual) {
		var residuals, changes blockOf32
		for j := range s.registers() {
			residuals = append(residuals, difference(next(j)))
		}
		for _, r := range residuals {
			changes = append(changes, op(s, s.xor, r, op(s, VPADDD, r, r)))
		}
		all := changes[0]
		for _, c := range changes[1:] {
			all = op(s, s.or, all, c)
		}
		union, width, top := s.reduce(s.or, all), GP64(), GP64()
		if shift != nil {
			MOVL(s.signs(changes), Mem{Base: slices})
			MOVL(union.As32(), top.As32())
			SHRL(U8(31), top.As32())
			LEAQ(at(slices, top, 4), slices)
			ANDL(U32(math.MaxInt32), union.As32())
			SHRXL(shiftCount.As32(), union.As32(), union.As32())
			for j, r := range residuals {
				residuals[j] = op(s, VPSRLVD, r, shift)
			}
		}
		LZCNTL(union.As32(), union.As32())
		MOVL(U32(32), width.As32())
		SUBL(union.As32(), width.As32())
		narrow := label("narrow")
		cut(Mem{Base: slices}, residuals, false)
		CMPL(width.As32(), U8(16))
		JBE(LabelRef(narrow))
		cut(Mem{Base: slices, Disp: 64}, residuals, true)
		Label(narrow)
		LEAQ(at(slices, width, 4), slices)
		if shift != nil {
			SHLL(U8(5), top.As32())
			ORL(top.As32(), width.As32())
		}
		MOVB(width.As8(), head)
	}
}

const slicedSource = "heads, slices, src []byte, last *[4]int32, stride"

func (s slicing) begin(name, signature string) {
	TEXT(name+s.name(), 0, "func"+signature)
	Pragma("noescape")
}

func (s slicing) cutLoop() {
	s.begin("cut", "("+slicedSource+", shift int) (bytes int, union uint32)")
	src, union := argBase("src"), op(s, s.move, s.splat(0))
	s.eachBlock(func(carry VecVirtual, stride Register) func(Mem, GPVirtual) {
		cut := s.cutter(carry, stride, s.argument(single, "shift"), func(j int) VecVirtual {
			v := op(s, s.move, Mem{Base: src, Disp: j * s.bytes()})
			into(union, s.or, union, v)
			return v
		})
		return func(head Mem, slices GPVirtual) {
			prefetchStream(Mem{Base: src}, 4*slicedBlock)
			cut(head, slices)
			ADDQ(U32(4*slicedBlock), src)
		}
	})
	Store(s.reduce(s.or, union).As32(), Return("union"))
	finish()
}

// wholeOnly is a number so large that a sum with it has no fraction. The low word of the sum is the integer.
var wholeOnly = math.Float64bits(0x1.8p52)

func (s slicing) splat64(v uint64) Op {
	return s.table(func(i int) int { return int(v >> (8 * (i % 8))) })
}

func (s slicing) roundLoop(e element) {
	s.begin("round"+e.bits, "("+slicedSource+" int, step, perStep uint64) (bytes int, worst, largest, least uint32)")
	src, step, perStep := argBase("src"), s.argument(e, "step"), s.argument(e, "perStep")
	magnitude, minusOne := s.splat(math.MaxInt32), s.splat(-1)
	worst, largest, least := op(s, s.move, s.splat(0)), op(s, s.move, s.splat(0)), op(s, s.move, minusOne)
	watch := func(key, miss VecVirtual) {
		into(largest, VPMAXUD, largest, key)
		into(least, VPMINUD, least, op(s, VPADDD, key, minusOne))
		into(worst, VPMAXUD, worst, op(s, s.and, miss, magnitude))
	}
	next := func(j int) VecVirtual {
		v := op(s, s.move, Mem{Base: src, Disp: j * s.bytes()})
		codes := op(s, VCVTPS2DQ, op(s, VMULPS, v, perStep))
		watch(s.rotate(v), op(s, VSUBPS, op(s, VMULPS, op(s, VCVTDQ2PS, codes), step), v))
		return codes
	}
	if e.size == 8 {
		const lows, highs = U8(0x88), U8(0xdd)
		large, one, lowWords := s.splat64(wholeOnly), s.splat(1), s.lowWords()
		next = func(j int) VecVirtual {
			var v, sum, miss [2]VecVirtual
			for h := range v {
				v[h] = op(s, s.move, Mem{Base: src, Disp: (2*j + h) * s.bytes()})
			}
			key := op(s, s.or, s.rotate(op(s, VSHUFPS, v[0], v[1], highs)), op(s, VPMINUD, op(s, VSHUFPS, v[0], v[1], lows), one))
			for h := range v {
				sum[h] = op(s, VADDPD, op(s, VMULPD, v[h], perStep), large)
				miss[h] = op(s, VSUBPD, op(s, VMULPD, op(s, VSUBPD, sum[h], large), step), v[h])
			}
			watch(key, op(s, VSHUFPS, miss[0], miss[1], highs))
			return lowWords(sum[0], sum[1])
		}
	}
	s.eachBlock(func(carry VecVirtual, stride Register) func(Mem, GPVirtual) {
		cut := s.cutter(carry, stride, nil, next)
		return func(head Mem, slices GPVirtual) {
			prefetchStream(Mem{Base: src}, e.size*slicedBlock)
			cut(head, slices)
			ADDQ(U32(e.size*slicedBlock), src)
		}
	})
	Store(s.reduce(VPMAXUD, worst).As32(), Return("worst"))
	Store(s.reduce(VPMAXUD, largest).As32(), Return("largest"))
	Store(s.reduce(VPMINUD, least).As32(), Return("least"))
	finish()
}

// joiner undoes cutter.
func (s slicing) joiner(carry VecVirtual, stride Register, shift Op) func(Mem, GPVirtual) blockOf32 {
	sum, join, counts := s.sums(carry, stride), s.join(), shiftCounts()
	var flip func(blockOf32, Register)
	if shift != nil {
		flip = s.flip()
	}
	return func(head Mem, slices GPVirtual) blockOf32 {
		width, tops := GP64(), GP32()
		MOVBLZX(head, width.As32())
		if shift != nil {
			top := GP64()
			MOVL(width.As32(), top.As32())
			SHRL(U8(5), top.As32())
			ANDL(U8(slicedTopBit-1), width.As32())
			MOVL(top.As32(), tops)
			NEGL(tops)
			ANDL(Mem{Base: slices}, tops)
			LEAQ(at(slices, top, 4), slices)
		}
		residuals := make(blockOf32, s.registers())
		for j := range residuals {
			residuals[j] = s.vector()
		}
		wide, joined, count := label("wide"), label("joined"), GP64()
		LEAQ(at(counts, width, 4), count)
		CMPL(width.As32(), U8(16))
		JA(LabelRef(wide))
		join(residuals, Mem{Base: slices}, count, false)
		JMP(LabelRef(joined))
		Label(wide)
		join(residuals, Mem{Base: slices}, count, true)
		Label(joined)
		PREFETCHT0(Mem{Base: slices, Disp: 1024})
		LEAQ(at(slices, width, 4), slices)
		down := op(s, VPBROADCASTD, Mem{Base: count})
		for _, r := range residuals {
			if into(r, VPSRAVD, r, down); shift != nil {
				into(r, VPSLLVD, r, shift)
			}
		}
		if shift != nil {
			flip(residuals, tops)
		}
		return sum(residuals)
	}
}

// deliverer returns what does the operation on a block of floats. round is nil if the term never needs it.
func (s slicing) deliverer(e element, round func(VecVirtual) VecVirtual) func(values []VecVirtual) {
	dst, term, operation := argBase("dst"), argBase("term"), arg("op")
	return func(values []VecVirtual) {
		done := label("delivered")
		when := func(code uint64, result func(v VecVirtual, term Mem) VecVirtual) {
			other := label("other")
			CMPQ(operation, U8(code))
			JNE(LabelRef(other))
			if code != opStore {
				prefetchStream(Mem{Base: term}, e.size*slicedBlock)
			}
			for j, v := range values {
				s.move(result(v, Mem{Base: term, Disp: j * s.bytes()}), Mem{Base: dst, Disp: j * s.bytes()})
			}
			JMP(LabelRef(done))
			Label(other)
		}
		prefetchStream(Mem{Base: dst}, e.size*slicedBlock)
		when(opStore, func(v VecVirtual, _ Mem) VecVirtual { return v })
		if round != nil {
			when(opAddRounded, func(v VecVirtual, t Mem) VecVirtual { return op(s, e.add, round(op(s, s.move, t)), v) })
		}
		when(opAddLast, func(v VecVirtual, t Mem) VecVirtual { return op(s, e.add, v, t) })
		when(opAddFirst, func(v VecVirtual, t Mem) VecVirtual { return op(s, e.add, op(s, s.move, t), v) })
		Label(done)
		ADDQ(U32(e.size*slicedBlock), dst)
		ADDQ(U32(e.size*slicedBlock), term)
	}
}

const slicedSink = "dst, heads, slices []byte, last *[4]int32, stride"

func (s slicing) joinLoop() {
	s.begin("join", "("+slicedSink+", shift, op int, term []byte) (bytes int)")
	s.eachBlock(func(carry VecVirtual, stride Register) func(Mem, GPVirtual) {
		join, deliver := s.joiner(carry, stride, s.argument(single, "shift")), s.deliverer(single, nil)
		return func(head Mem, slices GPVirtual) { deliver(join(head, slices)) }
	})
	finish()
}

func (s slicing) scaleLoop(e element) {
	s.begin("scale"+e.bits, "("+slicedSink+" int, step uint64, op int, term []byte, termStep, termPerStep uint64) (bytes int)")
	step, termStep, termPerStep := s.argument(e, "step"), s.argument(e, "termStep"), s.argument(e, "termPerStep")
	round := func(v VecVirtual) VecVirtual {
		return op(s, VMULPS, op(s, VCVTDQ2PS, op(s, VCVTPS2DQ, op(s, VMULPS, v, termPerStep))), termStep)
	}
	if e.size == 8 {
		large := s.splat64(wholeOnly)
		round = func(v VecVirtual) VecVirtual {
			return op(s, VMULPD, op(s, VSUBPD, op(s, VADDPD, op(s, VMULPD, v, termPerStep), large), large), termStep)
		}
	}
	s.eachBlock(func(carry VecVirtual, stride Register) func(Mem, GPVirtual) {
		join, deliver := s.joiner(carry, stride, nil), s.deliverer(e, round)
		return func(head Mem, slices GPVirtual) {
			var values []VecVirtual
			for _, codes := range join(head, slices) {
				if e.size == 4 {
					values = append(values, op(s, VMULPS, op(s, VCVTDQ2PS, codes), step))
					continue
				}
				for _, half := range s.halves(codes) {
					values = append(values, op(s, VMULPD, op(s, VCVTDQ2PD, half), step))
				}
			}
			deliver(values)
		}
	})
	finish()
}
