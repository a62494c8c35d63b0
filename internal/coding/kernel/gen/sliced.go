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
// A method that returns a function emits its set-up at once, before the loop; the
// function is then called within the loop.
type slicer interface {
	name() string
	bytes() int
	vector() VecVirtual
	// keep holds a value for the rest of the function, and table holds a vector of bytes.
	keep(VecVirtual) Op
	table(func(i int) int) Op
	// differences and sums turn integers into residuals and back. They update the carry,
	// whose highest four lanes hold the last four integers.
	differences(carry VecVirtual, stride Register) func(VecVirtual) VecVirtual
	sums(carry VecVirtual, stride Register) (stages []func(blockOf32) blockOf32)
	// cut stores slices 0 to 15, or 16 to 31.
	cut() func(to Mem, b blockOf32, upper bool)
	// join loads 16 or 32 slices, and shifts each integer left by the entry of shiftCounts that count points to.
	join() func(into blockOf32, from Mem, count Register, wide bool)
	// signs gathers the top bits of a block, and flip inverts those that a mask flags.
	signs(blockOf32) Register
	flip() func(b blockOf32, mask Register)
	rotate(VecVirtual) VecVirtual
	// lowWords takes the low words of two vectors of 64-bit numbers, and half
	// returns half 0 or 1 of a vector.
	lowWords() func(a, b VecVirtual) VecVirtual
	half(v VecVirtual, h int) Op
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

// byStride declares a table with an entry of bytes bytes for each stride, and
// returns the address of the entry for stride.
func byStride(stride Register, bytes int, at func(stride, i int) int) Mem {
	base, offset := GP64(), GP64()
	LEAQ(dataTable(slicedStrides*bytes, func(i int) int { return at(i/bytes, i%bytes) }), base)
	IMUL3Q(U32(bytes), stride, offset)
	ADDQ(offset, base)
	return Mem{Base: base}
}

// predictor is the negative position that position i depends on, through
// repeated steps back by the stride.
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
		v = y(combine, v.AsY(), s.half(v, 1))
		h := x(combine, v.AsX(), x(VEXTRACTI32X4, v, U8(1)))
		h = x(combine, h, x(VPSHUFD, h, U8(0x4e)))
		return lowest(x(combine, h, x(VPSHUFD, h, U8(0xb1))))
	}
	return lowest(fold(combine, v))
}

// A stage is part of the work on a block, whose head it is given.
type stage func(head Mem)

// latch returns registers in which one stage leaves a block for the next stage.
func (s slicing) latch() blockOf32 {
	b := make(blockOf32, s.registers())
	for j := range b {
		b[j] = s.vector()
	}
	return b
}

func (s slicing) pass(to, from blockOf32) {
	for j := range to {
		s.move(from[j], to[j])
	}
}

// prefetchFar is prefetchStream for loops so quick that they must look further ahead.
func prefetchFar(m Mem, bytes int) { prefetchStream(m.Offset(4096), bytes) }

// eachBlock emits a function's loop over heads, and returns the bytes by which the stages advance slices.
//
// The loop is software-pipelined, since a block's work is too long a chain for the processor to
// overlap with the next block's. Each iteration does every stage, each for a different block, so no
// stage waits for another.
func (s slicing) eachBlock(setUp func(carry VecVirtual, stride Register, slices GPVirtual) []stage) {
	carry, slices := s.vector(), GP64()
	if last := (Mem{Base: arg("last")}); s.bytes() == 64 {
		VBROADCASTI32X4(last, carry)
	} else {
		VBROADCASTI128(last, carry)
	}
	stages := setUp(carry, arg("stride"), slices)
	Load(Param("slices").Base(), slices)
	heads, blocks, turns := argBase("heads"), argLen("heads"), GP64()
	LEAQ(Mem{Base: blocks, Disp: len(stages) - 1}, turns)
	loop(turns, 1, func(turn GPVirtual, _ LabelRef) {
		for j := range stages {
			k := len(stages) - 1 - j
			block, idle := GP64(), label("idle")
			LEAQ(Mem{Base: turn, Disp: -k}, block)
			CMPQ(block, blocks)
			JAE(LabelRef(idle))
			stages[k](at(heads, block, 1))
			Label(idle)
		}
	})
	if last := (Mem{Base: arg("last")}); s.bytes() == 64 {
		VEXTRACTI32X4(U8(3), carry, last)
	} else {
		VEXTRACTI128(U8(1), carry, last)
	}
	SUBQ(argBase("slices"), slices)
	Store(slices, Return("bytes"))
}

// cutStages returns the stages that turn integers into heads and slices. next
// supplies the integers, a register at a time. If shift is nil, there is no
// slice of top bits either.
func (s slicing) cutStages(e element, carry VecVirtual, stride Register, slices GPVirtual, shift Op, next func(src Mem) VecVirtual) []stage {
	difference, cut, src := s.differences(carry, stride), s.cut(), argBase("src")
	integers, residuals, all, union, tops := s.latch(), s.latch(), s.vector(), GP64(), GP32()
	var shiftCount GPVirtual
	if shift != nil {
		shiftCount = arg("shift")
	}
	// A long segment is likely to be followed by another, which is sampled before it is read.
	const long = 32 << 10
	following, none := argLen("src"), constant(0)
	CMPQ(following, U32(long))
	CMOVQLT(none, following)
	read := func(Mem) {
		prefetchStream(Mem{Base: src}, e.size*slicedBlock)
		for line := 0; line < e.size*slicedBlock; line += 64 {
			PREFETCHT1(at(src, following, 1).Offset(line))
		}
		for j, v := range integers {
			s.move(next(Mem{Base: src, Disp: j * s.bytes() * e.size / 4}), v)
		}
		ADDQ(U32(e.size*slicedBlock), src)
	}
	predict := func(Mem) {
		for j, v := range integers {
			s.move(difference(v), residuals[j])
		}
		var changes blockOf32
		for _, r := range residuals {
			changes = append(changes, op(s, s.xor, r, op(s, VPADDD, r, r)))
		}
		into(all, s.or, changes[0], changes[1])
		for _, c := range changes[2:] {
			into(all, s.or, all, c)
		}
		if shift != nil {
			MOVL(s.signs(changes), tops)
			for _, r := range residuals {
				into(r, VPSRLVD, r, shift)
			}
		}
	}
	measured, measuredTops := residuals, tops
	measure := func(Mem) { MOVL(s.reduce(s.or, all).As32(), union.As32()) }
	write := func(head Mem) {
		width, top, narrow := GP64(), GP64(), label("narrow")
		if shift != nil {
			MOVL(measuredTops, Mem{Base: slices})
			MOVL(union.As32(), top.As32())
			SHRL(U8(31), top.As32())
			LEAQ(at(slices, top, 4), slices)
			ANDL(U32(math.MaxInt32), union.As32())
			SHRXL(shiftCount.As32(), union.As32(), union.As32())
		}
		LZCNTL(union.As32(), union.As32())
		MOVL(U32(32), width.As32())
		SUBL(union.As32(), width.As32())
		cut(Mem{Base: slices}, measured, false)
		CMPL(width.As32(), U8(16))
		JBE(LabelRef(narrow))
		cut(Mem{Base: slices, Disp: 64}, measured, true)
		Label(narrow)
		LEAQ(at(slices, width, 4), slices)
		if shift != nil {
			SHLL(U8(5), top.As32())
			ORL(top.As32(), width.As32())
		}
		MOVB(width.As8(), head)
	}
	if s.bytes() == 32 { // too few registers for more latches
		return []stage{read, func(head Mem) { predict(head); measure(head) }, write}
	}
	measured, measuredTops = s.latch(), GP32()
	return []stage{read, predict, func(head Mem) {
		measure(head)
		if s.pass(measured, residuals); shift != nil {
			MOVL(tops, measuredTops)
		}
	}, write}
}

const slicedSource = "heads, slices, src []byte, last *[4]int32, stride"

func (s slicing) begin(name, signature string) {
	TEXT(name+s.name(), 0, "func"+signature)
	Pragma("noescape")
}

func (s slicing) cutLoop() {
	s.begin("cut", "("+slicedSource+", shift int) (bytes int, union uint32)")
	union := op(s, s.move, s.splat(0))
	s.eachBlock(func(carry VecVirtual, stride Register, slices GPVirtual) []stage {
		return s.cutStages(single, carry, stride, slices, s.argument(single, "shift"), func(src Mem) VecVirtual {
			v := op(s, s.move, src)
			into(union, s.or, union, v)
			return v
		})
	})
	Store(s.reduce(s.or, union).As32(), Return("union"))
	finish()
}

// wholeOnly is so large that adding it to a number rounds that to an integer,
// which is left in the sum's low word.
var wholeOnly = math.Float64bits(0x1.8p52)

func (s slicing) splat64(v uint64) Op {
	return s.table(func(i int) int { return int(v >> (8 * (i % 8))) })
}

func (s slicing) roundLoop(e element) {
	s.begin("round"+e.bits, "("+slicedSource+" int, step, perStep uint64) (bytes int, worst, largest, least uint32)")
	step, perStep := s.argument(e, "step"), s.argument(e, "perStep")
	magnitude, minusOne := s.splat(math.MaxInt32), s.splat(-1)
	worst, largest, least := op(s, s.move, s.splat(0)), op(s, s.move, s.splat(0)), op(s, s.move, minusOne)
	watchKey := func(key VecVirtual) {
		into(largest, VPMAXUD, largest, key)
		into(least, VPMINUD, least, op(s, VPADDD, key, minusOne))
	}
	watchDiff := func(diff VecVirtual) { into(worst, VPMAXUD, worst, op(s, s.and, diff, magnitude)) }
	next := func(src Mem) VecVirtual {
		v := op(s, s.move, src)
		codes := op(s, VCVTPS2DQ, op(s, VMULPS, v, perStep))
		watchKey(s.rotate(v))
		watchDiff(op(s, VSUBPS, op(s, VMULPS, op(s, VCVTDQ2PS, codes), step), v))
		return codes
	}
	if e.size == 8 {
		const lows, highs = U8(0x88), U8(0xdd)
		large, one, lowWords := s.splat64(wholeOnly), s.splat(1), s.lowWords()
		next = func(src Mem) VecVirtual {
			var v, sum, diff [2]VecVirtual
			for h := range v {
				v[h] = op(s, s.move, src.Offset(h*s.bytes()))
			}
			high, low := op(s, VSHUFPS, v[0], v[1], highs), op(s, VSHUFPS, v[0], v[1], lows)
			watchKey(op(s, s.or, s.rotate(high), op(s, VPMINUD, low, one)))
			for h := range v {
				from := src.Offset(h * s.bytes()) // loaded again, to save registers
				sum[h] = op(s, VADDPD, op(s, VMULPD, op(s, s.move, from), perStep), large)
				diff[h] = op(s, VSUBPD, op(s, VMULPD, op(s, VSUBPD, sum[h], large), step), from)
			}
			watchDiff(op(s, VSHUFPS, diff[0], diff[1], highs))
			return lowWords(sum[0], sum[1])
		}
	}
	s.eachBlock(func(carry VecVirtual, stride Register, slices GPVirtual) []stage {
		return s.cutStages(e, carry, stride, slices, nil, next)
	})
	Store(s.reduce(VPMAXUD, worst).As32(), Return("worst"))
	Store(s.reduce(VPMAXUD, largest).As32(), Return("largest"))
	Store(s.reduce(VPMINUD, least).As32(), Return("least"))
	finish()
}

// joinStages undo cutStages, and hand the integers to deliver.
func (s slicing) joinStages(carry VecVirtual, stride Register, slices GPVirtual, shift Op, deliver func(blockOf32)) []stage {
	steps, join, counts, residuals := s.sums(carry, stride), s.join(), shiftCounts(), s.latch()
	var flip func(blockOf32, Register)
	if shift != nil {
		flip = s.flip()
	}
	stages := []stage{func(head Mem) {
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
	}}
	from := residuals
	for _, step := range steps {
		in, out := from, s.latch()
		stages, from = append(stages, func(Mem) { s.pass(out, step(in)) }), out
	}
	return append(stages, func(Mem) { deliver(from) })
}

// deliverer returns a function that stores a block of floats, or adds the term
// to it, as the argument op says. Each vector is made only when it is needed.
// round rounds the term, and is nil if that is never needed.
func (s slicing) deliverer(e element, round func(VecVirtual) VecVirtual) func(values []func() VecVirtual) {
	dst, term, operation := argBase("dst"), argBase("term"), arg("op")
	return func(values []func() VecVirtual) {
		done := label("delivered")
		when := func(code uint64, result func(v VecVirtual, term Mem) VecVirtual) {
			other := label("other")
			CMPQ(operation, U8(code))
			JNE(LabelRef(other))
			if code != opStore {
				prefetchFar(Mem{Base: term}, e.size*slicedBlock)
			}
			for j, v := range values {
				s.move(result(v(), Mem{Base: term, Disp: j * s.bytes()}), Mem{Base: dst, Disp: j * s.bytes()})
			}
			JMP(LabelRef(done))
			Label(other)
		}
		prefetchFar(Mem{Base: dst}, e.size*slicedBlock)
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
	s.eachBlock(func(carry VecVirtual, stride Register, slices GPVirtual) []stage {
		deliver := s.deliverer(single, nil)
		return s.joinStages(carry, stride, slices, s.argument(single, "shift"), func(b blockOf32) {
			var values []func() VecVirtual
			for _, v := range b {
				values = append(values, func() VecVirtual { return v })
			}
			deliver(values)
		})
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
	s.eachBlock(func(carry VecVirtual, stride Register, slices GPVirtual) []stage {
		deliver := s.deliverer(e, round)
		return s.joinStages(carry, stride, slices, nil, func(b blockOf32) {
			var values []func() VecVirtual
			for _, codes := range b {
				if e.size == 4 {
					values = append(values, func() VecVirtual { return op(s, VMULPS, op(s, VCVTDQ2PS, codes), step) })
					continue
				}
				for h := range 2 {
					values = append(values, func() VecVirtual { return op(s, VMULPD, op(s, VCVTDQ2PD, s.half(codes, h)), step) })
				}
			}
			deliver(values)
		})
	})
	finish()
}
