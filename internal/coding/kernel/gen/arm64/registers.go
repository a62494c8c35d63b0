package arm64

import (
	"log"
	"slices"
)

type register struct {
	vector      bool
	first, last int // the first and last instruction at which the register is live
	number      uint32
}

// R is a general register.
type R struct{ *register }

// V is a vector register.
type V struct{ *register }

// NewR returns a new virtual general register.
func NewR() R { return R{&register{first: -1}} }

// NewV returns a new virtual vector register.
func NewV() V { return V{&register{vector: true, first: -1}} }

func add(text func() string, registers ...*register) {
	for _, r := range registers {
		if r.last = len(instructions); r.first < 0 {
			r.first = r.last
		}
	}
	instructions = append(instructions, instruction{registers, text})
}

// allocate assigns real registers to the virtual ones. A register that is set
// before a loop and used in it stays live to the loop's end. So a value that
// must survive from one iteration to the next must be set before the loop.
func allocate() {
	for _, loop := range loops {
		for _, in := range instructions[loop[0]:loop[1]] {
			for _, r := range in.registers {
				if r.first < loop[0] {
					r.last = max(r.last, loop[1])
				}
			}
		}
	}
	// The general registers from R16 up are reserved for the linker, the platform
	// and Go's runtime.
	var general [16]*register
	var vector [32]*register
	for i, in := range instructions {
		for _, r := range in.registers {
			holders := general[:]
			if r.vector {
				holders = vector[:]
			}
			if r.first != i || slices.Contains(holders, r) {
				continue
			}
			free := slices.IndexFunc(holders, func(holder *register) bool { return holder == nil || holder.last <= i })
			if free < 0 {
				log.Fatalf("%s needs too many registers", name)
			}
			holders[free], r.number = r, uint32(free)
		}
	}
}
