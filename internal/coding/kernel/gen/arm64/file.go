// Package arm64 is a small assembler with virtual registers, as avo is for amd64. It writes Go
// assembly, and encodes by itself the vector instructions, most of which Go's assembler lacks.
package arm64

import (
	"encoding/binary"
	"fmt"
	"go/token"
	"go/types"
	"log"
	"strings"
)

// An instruction is a line of assembly. Its text can be made only once its
// registers are allocated.
type instruction struct {
	registers []*register
	text      func() string
}

// A slot is the place of an argument or a result in the stack frame.
type slot struct{ offset, size int64 }

var (
	file strings.Builder
	// name, instructions, loops and slots describe the function that is being
	// written.
	name         string
	instructions []instruction
	loops        [][2]int // the first and last instruction of each loop, inner loops first
	slots        map[string]slot

	labels int
	tables = map[string]string{} // the name of each data table, by its contents
	data   strings.Builder
)

// Source is the assembly of all functions so far.
func Source() string { return "#include \"textflag.h\"\n" + file.String() + data.String() }

// Function writes a function. body emits all of it but the final RET.
func Function(function, signature string, body func()) {
	name, instructions, loops = function, nil, nil
	size := layOut(signature)
	body()
	Emit("RET")
	allocate()
	fmt.Fprintf(&file, "\n// func %s%s\nTEXT ·%[1]s(SB), NOSPLIT, $0-%[3]d\n", name, signature, size)
	for _, in := range instructions {
		fmt.Fprintln(&file, in.text())
	}
}

func layOut(signature string) (size int64) {
	function, err := types.Eval(token.NewFileSet(), nil, token.NoPos, "func"+signature)
	if err != nil {
		log.Fatalf("%s: %v", name, err)
	}
	s, sizes := function.Type.(*types.Signature), types.SizesFor("gc", "arm64")
	align := func(to int64) { size = (size + to - 1) / to * to }
	slots = map[string]slot{}
	for _, list := range []*types.Tuple{s.Params(), s.Results()} {
		if list.Len() > 0 {
			align(8)
		}
		for v := range list.Variables() {
			align(sizes.Alignof(v.Type()))
			if _, is := v.Type().(*types.Slice); is {
				slots[v.Name()+"_base"], slots[v.Name()+"_len"] = slot{size, 8}, slot{size + 8, 8}
			}
			slots[v.Name()] = slot{size, sizes.Sizeof(v.Type())}
			size += sizes.Sizeof(v.Type())
		}
	}
	return size
}

func slotOf(variable string) (move, address string) {
	s, ok := slots[variable]
	if !ok {
		log.Fatalf("%s has no %s", name, variable)
	}
	return moves[int(s.size)], fmt.Sprintf("%s+%d(FP)", variable, s.offset)
}

// Arg loads an argument, or the _base or _len of a slice.
func Arg(variable string) R {
	move, address := slotOf(variable)
	return Scalar(move, Text(address))
}

// Return stores a result.
func Return(variable string, r R) {
	move, address := slotOf(variable)
	Emit(strings.TrimSuffix(move, "U"), r, Text(address))
}

// Table declares n read-only bytes, of which byte i is at(i), and returns a
// register that points to them. n is a multiple of 8.
func Table(n int, at func(i int) int) R {
	bytes := make([]byte, n)
	for i := range bytes {
		bytes[i] = byte(at(i))
	}
	symbol, known := tables[string(bytes)]
	if !known {
		symbol = fmt.Sprintf("table%d<>", len(tables))
		tables[string(bytes)] = symbol
		data.WriteString("\n")
		for i := 0; i < n; i += 8 {
			fmt.Fprintf(&data, "DATA %s+%d(SB)/8, $0x%016x\n", symbol, i, binary.LittleEndian.Uint64(bytes[i:]))
		}
		fmt.Fprintf(&data, "GLOBL %s(SB), RODATA|NOPTR, $%d\n", symbol, n)
	}
	return Scalar("MOVD", Text("$"+symbol+"(SB)"))
}
