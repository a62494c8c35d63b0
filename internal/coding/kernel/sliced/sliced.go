// Package sliced is the coder of the level Fastest. It takes a block of values from floats
// to bit slices, or back and into a sum, without leaving the processor's registers.
// docs/frame-format.md describes the bytes.
//
// The loops are the members of one table for each instruction set. Those in Go define them all.
package sliced

//go:generate go build -C ../gen -o ../../../../build/kernelgen .
//go:generate ../../../../build/kernelgen -out loops_amd64.s -stubs loops_amd64.go -pkg sliced
//go:generate ../../../../build/kernelgen -out loops_arm64.s -pkg sliced -set NEON

const (
	// block is the number of values that share a head.
	block = 32
	// A block's head is the number of its slices, plus topBit if a slice of top
	// bits comes before them.
	topBit     = 32
	sliceBytes = block / 8
	// reach is how far from the start of a block's slices a loop may read or write.
	reach = (1 + block) * sliceBytes
	// maxStride is the furthest back that a prediction looks. Stride 0 predicts zeros.
	maxStride = 4
)

// An integers record starts with its shift, or with one of these.
const (
	AllZeros = 32 + iota // the integers are zeros, and nothing follows
	verbatim             // the integers' bytes follow
)

// carry is the last integers before a block.
type carry = [maxStride]int32

// Operation is what becomes of decoded values.
type Operation = int

// The operations. Their order is known to the assembly.
const (
	Store      Operation = iota
	AddFirst             // the term is the first operand, whose payload survives if both are NaN
	AddLast              // the term is the second operand
	AddRounded           // the term is first rounded to a multiple of its step; its values must be plain
)

// loops is one instruction set's inner loops. Each takes one block for each of
// heads, which is not empty, and updates last. It returns the bytes of slices
// that it wrote or read. It checks no length, and trusts the heads.
type loops struct {
	name string
	// cut turns integers into slices. It also returns the OR of all the integers.
	cut func(heads, slices, src []byte, last *carry, stride, shift int) (bytes int, union uint32)
	// round32 and round64 turn floats into slices of their codes. The output is
	// nonsense unless the values lie in the region of step. For the caller to check
	// that, they return the high word of the worst error, the largest [key], and
	// the least key minus one.
	round32, round64 func(heads, slices, src []byte, last *carry, stride int, step, perStep uint64) (bytes int, worst, largest, least uint32)
	// join turns slices into integers. If it adds them to a term, it takes them as
	// the bits of float32s.
	join func(dst, heads, slices []byte, last *carry, stride, shift int, op Operation, term []byte) (bytes int)
	// scale32 and scale64 turn slices into floats, which are codes times step. No
	// head may have topBit.
	scale32, scale64 func(dst, heads, slices []byte, last *carry, stride int, step uint64, op Operation, term []byte, termStep, termPerStep uint64) (bytes int)
}

// available lists the loops that this processor can run, the quickest first.
var available = append(vectorLoops(), &portable)

var active = available[0]

// Name says which loops this process runs.
func Name() string { return active.name }

// Coder holds scratch memory. The zero value is ready to use.
type Coder struct {
	last       carry
	tail, term [block]uint64   // a partial last block, and its term
	end        [2 * reach]byte // the last slices, where a loop would read past them
}

func blocksOf(n int) int { return (n + block - 1) / block }
