package arm64

import (
	"fmt"
	"math/bits"
	"strings"
)

// Lanes is a way to divide a vector, given as the bytes in a lane. Its methods
// return their result in a new register.
type Lanes int

// The ways to divide a vector.
const (
	B16 Lanes = 1
	H8  Lanes = 2
	S4  Lanes = 4
	D2  Lanes = 8
)

// Count is the number of lanes.
func (l Lanes) Count() int { return 16 / int(l) }

// Bits is the length of a lane.
func (l Lanes) Bits() int { return 8 * int(l) }

func (l Lanes) letter() string { return string(" bh s   d"[l]) }

func (l Lanes) String() string { return fmt.Sprint(l.Count(), l.letter()) }

// integer and float return the bits of an instruction's encoding that give the
// size of its lanes.
func (l Lanes) integer() uint32 { return uint32(bits.TrailingZeros(uint(l))) << 22 }
func (l Lanes) float() uint32   { return uint32(l/D2) << 22 }

// encode writes an instruction as a WORD, with Arm's syntax for it in a
// comment. registers are the destination and up to two sources; syntax has a %d
// for each.
func encode(code uint32, syntax string, registers ...V) V {
	var used []*register
	for _, v := range registers {
		used = append(used, v.register)
	}
	add(func() string {
		word, numbers := code, []any{}
		for i, r := range used {
			word, numbers = word|r.number<<[]int{0, 5, 16}[i], append(numbers, r.number)
		}
		return fmt.Sprintf("\tWORD $0x%08x // ", word) + fmt.Sprintf(syntax, numbers...)
	}, used...)
	return registers[0]
}

// Op is an instruction on whole vectors with equal lanes.
type Op struct {
	name  string
	code  uint32
	lanes func(Lanes) uint32 // encodes the lanes' size; nil if the instruction takes only bytes
	after string             // a fixed last operand, if any
}

// Instructions with two sources. USHL and SSHL shift by the signed lowest byte of each lane.
var (
	ADD    = integer("add", 0x4e208400)
	SUB    = integer("sub", 0x6e208400)
	UQSUB  = integer("uqsub", 0x6e202c00)
	UMAX   = integer("umax", 0x6e206400)
	UMIN   = integer("umin", 0x6e206c00)
	CMGE   = integer("cmge", 0x4e203c00)
	CMEQ   = integer("cmeq", 0x6e208c00)
	CMTST  = integer("cmtst", 0x4e208c00)
	CMHS   = integer("cmhs", 0x6e203c00)
	USHL   = integer("ushl", 0x6e204400)
	SSHL   = integer("sshl", 0x4e204400)
	ADDP   = integer("addp", 0x4e20bc00)
	UMAXP  = integer("umaxp", 0x6e20a400)
	UZP1   = integer("uzp1", 0x4e001800)
	UZP2   = integer("uzp2", 0x4e005800)
	ZIP1   = integer("zip1", 0x4e003800)
	ZIP2   = integer("zip2", 0x4e007800)
	TRN1   = integer("trn1", 0x4e002800)
	TRN2   = integer("trn2", 0x4e006800)
	AND    = bitwise("and", 0x4e201c00)
	BIC    = bitwise("bic", 0x4e601c00)
	ORR    = bitwise("orr", 0x4ea01c00)
	EOR    = bitwise("eor", 0x6e201c00)
	FADD   = float("fadd", 0x4e20d400)
	FSUB   = float("fsub", 0x4ea0d400)
	FMUL   = float("fmul", 0x6e20dc00)
	FABD   = float("fabd", 0x6ea0d400)
	FCMEQ  = float("fcmeq", 0x4e20e400)
	FMIN   = float("fmin", 0x4ea0f400)
	FMAX   = float("fmax", 0x4e20f400)
	FMINNM = float("fminnm", 0x4ea0c400)
	FMAXNM = float("fmaxnm", 0x4e20c400)
)

// BIT and BIF copy bits of their first source where the second is true, or false, and keep the others.
var (
	BIT = bitwise("bit", 0x6ea01c00)
	BIF = bitwise("bif", 0x6ee01c00)
)

// Instructions with one source. FCVTNS rounds to the nearest integer, and SCVTF is its inverse.
var (
	ABS    = integer("abs", 0x4e20b800)
	NEG    = integer("neg", 0x6e20b800)
	CLZ    = integer("clz", 0x6e204800)
	CNT    = integer("cnt", 0x4e205800)
	CMLTZ  = Op{"cmlt", 0x4e20a800, Lanes.integer, ", #0"}
	FCVTNS = float("fcvtns", 0x4e21a800)
	SCVTF  = float("scvtf", 0x4e21d800)
)

// Instructions for Across.
var (
	ADDV   = integer("addv", 0x4e31b800)
	UMAXV  = integer("umaxv", 0x6e30a800)
	UMINV  = integer("uminv", 0x6e31a800)
	UADDLV = integer("uaddlv", 0x6e303800)
)

func integer(name string, code uint32) Op { return Op{name, code, Lanes.integer, ""} }
func float(name string, code uint32) Op   { return Op{name, code, Lanes.float, ""} }
func bitwise(name string, code uint32) Op { return Op{name, code, nil, ""} }

// Into writes an instruction's result to dst.
func (l Lanes) Into(dst V, op Op, sources ...V) V {
	if op.lanes == nil {
		l = B16
	} else {
		op.code |= op.lanes(l)
	}
	syntax := op.name + " v%d." + l.String() + strings.Repeat(", v%d."+l.String(), len(sources))
	return encode(op.code, syntax+op.after, append([]V{dst}, sources...)...)
}

// Do is Into with a new register.
func (l Lanes) Do(op Op, sources ...V) V { return l.Into(NewV(), op, sources...) }

// Across combines all lanes into the lowest.
func (l Lanes) Across(op Op, v V) V {
	result := l
	if op.code == UADDLV.code {
		result *= 2
	}
	return encode(op.code|l.integer(), op.name+" "+result.letter()+"%d, v%d."+l.String(), NewV(), v)
}

func (l Lanes) shift(name string, code uint32, field, count int, dst, v V) V {
	return encode(code|uint32(field)<<16, fmt.Sprintf("%s v%%d.%v, v%%d.%[2]v, #%d", name, l, count), dst, v)
}

// Left shifts each lane left by count bits.
func (l Lanes) Left(v V, count int) V {
	return l.shift("shl", 0x4f005400, l.Bits()+count, count, NewV(), v)
}

// Right shifts each lane right by count bits, unsigned.
func (l Lanes) Right(v V, count int) V {
	return l.shift("ushr", 0x6f000400, 2*l.Bits()-count, count, NewV(), v)
}

// InsertRight is Right, but keeps the bits of dst that are above the result.
func (l Lanes) InsertRight(dst, v V, count int) V {
	return l.shift("sri", 0x6f004400, 2*l.Bits()-count, count, dst, v)
}

// Widen sign-extends the lanes to twice their size, and returns the lower half
// of them and the upper.
func (l Lanes) Widen(v V) [2]V { return l.WidenInto([2]V{NewV(), NewV()}, v) }

// WidenInto is Widen into given registers.
func (l Lanes) WidenInto(dst [2]V, v V) [2]V {
	code := 0x0f00a400 | uint32(l.Bits())<<16
	return [2]V{
		encode(code, fmt.Sprintf("sxtl v%%d.%v, v%%d.%d%s", 2*l, l.Count()/2, l.letter()), dst[0], v),
		encode(code|1<<30, fmt.Sprintf("sxtl2 v%%d.%v, v%%d.%v", 2*l, l), dst[1], v),
	}
}

// Shuffle takes the bytes of v that index names, and zero for an index above 15.
func Shuffle(v, index V) V {
	return encode(0x4e000000, "tbl v%d.16b, {v%d.16b}, v%d.16b", NewV(), v, index)
}

// ShuffleInto is Shuffle, but keeps the byte of dst for an index above 15.
func ShuffleInto(dst, v, index V) V {
	return encode(0x4e001000, "tbx v%d.16b, {v%d.16b}, v%d.16b", dst, v, index)
}

// Middle is the upper half of a, and then the lower half of b.
func Middle(a, b V) V { return encode(0x6e004000, "ext v%d.16b, v%d.16b, v%d.16b, #8", NewV(), a, b) }

// Copy is v in a new register.
func Copy(v V) V { return B16.Do(ORR, v, v) }

func (l Lanes) goLetter() string { return string(" BH S   D"[l]) }

func (l Lanes) lane(v V, i int) Operand {
	return pattern{fmt.Sprintf("V%%d.%s[%d]", l.goLetter(), i), v.register}
}

func (l Lanes) all(v V) Operand {
	return pattern{fmt.Sprintf("V%%d.%s%d", l.goLetter(), l.Count()), v.register}
}

// Lane is one lane of v.
func (l Lanes) Lane(v V, i int) R { return Scalar("VMOV", l.lane(v, i)) }

// Splat puts a number in every lane.
func (l Lanes) Splat(r R) V {
	v := NewV()
	Emit("VDUP", r, l.all(v))
	return v
}

// Spread puts the lowest lane of v in every lane.
func (l Lanes) Spread(v V) V {
	spread := NewV()
	Emit("VDUP", l.lane(v, 0), l.all(spread))
	return spread
}

var vectorMoves = map[int]string{4: "FMOVS", 8: "FMOVD", 16: "FMOVQ"}

// LoadLow loads 4, 8 or 16 bytes, and clears the rest of a vector.
func LoadLow(m Mem, size int) V {
	v := NewV()
	Emit(vectorMoves[size], m, pattern{"F%d", v.register})
	return v
}

// StoreLow undoes LoadLow.
func StoreLow(v V, m Mem, size int) { Emit(vectorMoves[size], pattern{"F%d", v.register}, m) }

// Load loads a whole vector.
func Load(m Mem) V { return LoadLow(m, 16) }

// Store stores a whole vector.
func Store(v V, m Mem) { StoreLow(v, m, 16) }
