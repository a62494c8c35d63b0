package arm64

import (
	"fmt"
	"strings"
)

// Operand is an operand of an instruction that Go's assembler knows.
type Operand interface {
	fmt.Stringer
	registers() []*register
}

type (
	// Text is an operand as it is written.
	Text string
	// Imm is an immediate operand.
	Imm int64
	// Mem is an address.
	Mem struct {
		Base   R
		Offset int
	}
	// A pattern is an operand that has a register's number within other text.
	pattern struct {
		format string
		of     *register
	}
)

func (t Text) String() string    { return string(t) }
func (i Imm) String() string     { return fmt.Sprintf("$%d", int64(i)) }
func (r R) String() string       { return fmt.Sprintf("R%d", r.number) }
func (m Mem) String() string     { return fmt.Sprintf("%d(%v)", m.Offset, m.Base) }
func (p pattern) String() string { return fmt.Sprintf(p.format, p.of.number) }

func (Text) registers() []*register      { return nil }
func (Imm) registers() []*register       { return nil }
func (r R) registers() []*register       { return []*register{r.register} }
func (m Mem) registers() []*register     { return m.Base.registers() }
func (p pattern) registers() []*register { return []*register{p.of} }

// At is the address offset bytes after r.
func (r R) At(offset int) Mem { return Mem{r, offset} }

// Plus is the address offset bytes after m.
func (m Mem) Plus(offset int) Mem { return Mem{m.Base, m.Offset + offset} }

// Shifted is r shifted left, or right by a negative count, as the first operand of arithmetic.
func (r R) Shifted(count int) Operand {
	if count < 0 {
		return pattern{fmt.Sprintf("R%%d>>%d", -count), r.register}
	}
	return pattern{fmt.Sprintf("R%%d<<%d", count), r.register}
}

// Emit writes an instruction in Go's syntax.
func Emit(mnemonic string, operands ...Operand) {
	var registers []*register
	for _, o := range operands {
		registers = append(registers, o.registers()...)
	}
	add(func() string {
		words := make([]string, len(operands))
		for i, o := range operands {
			words[i] = o.String()
		}
		return strings.TrimRight("\t"+mnemonic+" "+strings.Join(words, ", "), " ")
	}, registers...)
}

// Scalar is Emit with a new register as the last operand.
func Scalar(mnemonic string, sources ...Operand) R {
	r := NewR()
	Emit(mnemonic, append(sources, r)...)
	return r
}

// Constant is a number in a new register.
func Constant(v uint64) R { return Scalar("MOVD", Imm(v)) }

// Field extracts a bit field of r: bits bits, from bit lowest up.
func Field(r R, lowest, bits int) R { return Scalar("UBFX", Imm(lowest), r, Imm(bits)) }

// Advance adds to a register.
func Advance(r R, by Operand) { Emit("ADD", by, r) }

// moves has, by size, the instruction that loads an unsigned number.
var moves = map[int]string{1: "MOVBU", 2: "MOVHU", 4: "MOVWU", 8: "MOVD"}

// Get loads an unsigned number of size bytes.
func Get(m Mem, size int) R { return Scalar(moves[size], m) }

// Put stores the lowest size bytes of a register.
func Put(r R, m Mem, size int) { Emit(strings.TrimSuffix(moves[size], "U"), r, m) }

// NewLabel returns a unique label.
func NewLabel() Text {
	labels++
	return Text(fmt.Sprint("label", labels))
}

// Place puts a label before the next instruction.
func Place(label Text) { add(func() string { return "\n" + string(label) + ":" }) }

// JumpIf jumps if a is in a relation to b, such as LT or HS.
func JumpIf(a R, relation string, b Operand, to Text) {
	Emit("CMP", b, a)
	Emit("B"+relation, to)
}

// If emits then for the case that a is in the relation to b, and otherwise for
// the other case. otherwise may be nil.
func If(a R, relation string, b Operand, then, otherwise func()) {
	opposite := map[string]string{"EQ": "NE", "NE": "EQ", "LS": "HI", "HI": "LS"}
	other := NewLabel()
	JumpIf(a, opposite[relation], b, other)
	if then(); otherwise == nil {
		Place(other)
		return
	}
	end := NewLabel()
	Emit("B", end)
	Place(other)
	otherwise()
	Place(end)
}

// Loop runs body for i = 0, step, ... while i < n, and returns i. body may jump to exit.
func Loop(n R, step int, body func(exit Text)) (i R) {
	i, top, exit := Constant(0), NewLabel(), NewLabel()
	JumpIf(i, "GE", n, exit)
	start := len(instructions)
	Place(top)
	body(exit)
	Advance(i, Imm(step))
	JumpIf(i, "LT", n, top)
	loops = append(loops, [2]int{start, len(instructions)})
	Place(exit)
	return i
}
