package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// declare starts a function, none of whose pointers escape.
func declare(name, signature string) {
	TEXT(name, NOSPLIT, signature)
	Pragma("noescape")
}

// finish stores the given results, and emits the return.
func finish(results ...Register) {
	VZEROUPPER()
	for i, r := range results {
		Store(r, ReturnIndex(i))
	}
	RET()
}

// instruction is any of the Go signatures that avo gives a vector instruction.
type instruction interface {
	func(...Op) | func(Op, Op) | func(Op, Op, Op) | func(Op, Op, Op, Op)
}

// into emits an instruction with its sources in Intel's order, which reads as
// arithmetic does: into(d, VPSUBD, a, b) is d = a - b.
func into[I instruction](dst VecVirtual, emit I, sources ...Op) VecVirtual {
	ops := make([]Op, 0, len(sources)+1)
	for i := range sources {
		ops = append(ops, sources[len(sources)-1-i])
	}
	ops = append(ops, dst)
	switch emit := any(emit).(type) {
	case func(...Op):
		emit(ops...)
	case func(Op, Op):
		emit(ops[0], ops[1])
	case func(Op, Op, Op):
		emit(ops[0], ops[1], ops[2])
	case func(Op, Op, Op, Op):
		emit(ops[0], ops[1], ops[2], ops[3])
	}
	return dst
}

// y and x are into with a new 256-bit or 128-bit register.
func y[I instruction](emit I, sources ...Op) VecVirtual { return into(YMM(), emit, sources...) }
func x[I instruction](emit I, sources ...Op) VecVirtual { return into(XMM(), emit, sources...) }

func load(m Mem) VecVirtual { return y(VMOVDQU, m) }

func upper(v VecVirtual) VecVirtual { return x(VEXTRACTI128, v, U8(1)) }

func zero() VecVirtual { return splat32(0) }

// arg loads a pointer, int or uint64 argument.
func arg(name string) GPVirtual {
	r := GP64()
	Load(Param(name), r)
	return r
}

// argBase and argLen load the address and the length of a slice argument.
func argBase(name string) Register { return Load(Param(name).Base(), GP64()) }
func argLen(name string) Register  { return Load(Param(name).Len(), GP64()) }

// arg32 and arg64 put an integer argument in every lane.
func arg32(name string) VecVirtual {
	return y(VPBROADCASTD, x(VMOVD, Load(Param(name), GP32())))
}

func arg64(name string) VecVirtual { return y(VPBROADCASTQ, x(VMOVQ, arg(name))) }

func splat32(v uint32) VecVirtual { return splat64(uint64(v)<<32 | uint64(v)) }

func splat64(v uint64) VecVirtual { return y(VPBROADCASTQ, x(VMOVQ, constant(v))) }

func constant(v uint64) GPVirtual {
	r := GP64()
	MOVQ(U64(v), r)
	return r
}

// at is element i of an array whose elements have size bytes.
func at(base, i Register, size int) Mem { return Mem{Base: base, Index: i, Scale: uint8(size)} }

// behind points lag 32-bit words before base.
func behind(base, lag Register) GPVirtual {
	p := GP64()
	MOVQ(lag, p)
	NEGQ(p)
	LEAQ(at(base, p, 4), p)
	return p
}

var labels int

func label(prefix string) string {
	labels++
	return fmt.Sprint(prefix, labels)
}

// loop runs body for i = 0, step, ... while i < n, and returns i. body may jump to exit.
func loop(n Register, step int, body func(i GPVirtual, exit LabelRef)) GPVirtual {
	i, top, exit := constant(0), label("loop"), label("exit")
	TESTQ(n, n)
	JLE(LabelRef(exit))
	Label(top)
	body(i, LabelRef(exit))
	ADDQ(U32(step), i)
	CMPQ(i, n)
	JL(LabelRef(top))
	Label(exit)
	return i
}

// each is loop over the argument n, with no early exit.
func each(step int, body func(i GPVirtual)) {
	loop(arg("n"), step, func(i GPVirtual, _ LabelRef) { body(i) })
}

// fold combines the 32-bit lanes of v into the lowest.
func fold[I instruction](combine I, v VecVirtual) VecVirtual {
	h := x(combine, v.AsX(), upper(v))
	h = x(combine, h, x(VPSHUFD, h, U8(0x4e)))
	return x(combine, h, x(VPSHUFD, h, U8(0xb1)))
}

// lowest is the lowest 32 bits of a 128-bit register.
func lowest(v Op) GPVirtual {
	r := GP64()
	VMOVD(v, r.As32())
	return r
}

// prefetcher returns a function that prefetches an even number of cache lines.
// They start at the argument ahead, which it advances, and are the argument
// pace apart.
func prefetcher() func(lines int) {
	ahead, pace := arg("ahead"), arg("pace")
	return func(lines int) {
		for ; lines > 0; lines -= 2 {
			PREFETCHT1(Mem{Base: ahead})
			PREFETCHT1(at(ahead, pace, 1))
			LEAQ(at(ahead, pace, 2), ahead)
		}
	}
}

// prefetchStream prefetches bytes bytes, from 2 KiB after m, since the
// processor's own prefetching stops at the end of each page.
func prefetchStream(m Mem, bytes int) {
	for line := 0; line < bytes; line += 64 {
		PREFETCHT0(m.Offset(2048 + line))
	}
}
