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
	// A head is the number of a block's slices, and this bit if a slice of top bits comes before them.
	topBit     = 32
	sliceBytes = block / 8
	// reach is how far from the start of a block's slices a loop may read or write.
	reach = (1 + block) * sliceBytes
	// maxStride is the furthest back that a prediction looks. Stride 0 predicts zeros.
	maxStride = 4
)

// An integers record starts with its shift, or with one of these.
const (
	AllZeros = 32 + iota // and nothing follows
	verbatim             // their bytes follow
)

// carry is the last integers before a block.
type carry = [maxStride]int32

// Operation is what becomes of decoded values.
type Operation = int

// The operations. Their order is known to the assembly.
const (
	Store      Operation = iota
	AddFirst             // the term is the first operand, whose payload survives if both are NaN
	AddLast              // it is the second
	AddRounded           // it is rounded to a multiple of its step, which must be all that it needs
)

// loops take one block for each of heads, which is not empty, and update last. They return the
// bytes of slices that they wrote or read. They check no length, and trust the heads.
type loops struct {
	name string
	// cut also returns the union of the integers' bits.
	cut func(heads, slices, src []byte, last *carry, stride, shift int) (bytes int, union uint32)
	// round32 and round64 write nonsense unless the values lie in the stretch of step. They return the
	// high words of the worst error, and of the largest key and the least key minus one: see [key].
	round32, round64 func(heads, slices, src []byte, last *carry, stride int, step, perStep uint64) (bytes int, worst, largest, least uint32)
	// join takes the integers for the bits of float32s if it adds them.
	join func(dst, heads, slices []byte, last *carry, stride, shift int, op Operation, term []byte) (bytes int)
	// scale32 and scale64 take no head with topBit.
	scale32, scale64 func(dst, heads, slices []byte, last *carry, stride int, step uint64, op Operation, term []byte, termStep, termPerStep uint64) (bytes int)
}

// available is what this processor can run, the quickest first.
var available = append(vectorLoops(), &portable)

var active = available[0]

// Name says which loops this process runs.
func Name() string { return active.name }

// Coder holds scratch memory. The zero value is ready to use.
type Coder struct {
	last       carry
	tail, term [block]uint64   // a last block that is not whole
	end        [2 * reach]byte // the last slices, where a loop would read past them
}

func blocksOf(n int) int { return (n + block - 1) / block }
