//go:build cgo && linux

package datatype

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
	"github.com/skein-hpc/skein/internal/transport/mpi/libmpi"
)

// generator makes random nested datatypes.
type generator struct {
	*rank
	*rand.Rand
	leaves []uintptr
	made   []uintptr
	recipe []string

	backwards bool // some type's extent is negative
	slack     int  // how far MPICH's bounds may then be too tight
}

// pairs is MPI_SHORT_INT, which has a gap inside, and MPI_DOUBLE_INT, which has one at its end.
func (r *rank) pairs() []uintptr {
	switch r.lib.ABI {
	case abi.OpenMPI:
		return []uintptr{uintptr(r.symbols.Find("ompi_mpi_short_int")), uintptr(r.symbols.Find("ompi_mpi_double_int"))}
	case abi.MPICH:
		return []uintptr{0x8c000003, 0x8c000001}
	}
	return []uintptr{0x22c, 0x229}
}

func (r *rank) newGenerator(seed int) *generator {
	g := &generator{rank: r, Rand: rand.New(rand.NewPCG(uint64(seed), 0)), leaves: r.pairs()}
	for _, h := range []abi.Handle{abi.Byte, abi.Int, abi.Float, abi.Double, abi.DoubleComplex} {
		// Open MPI 5.0.11 packs the wrong bytes where a stride is aligned for an element, but no multiple of its size.
		if h != abi.DoubleComplex || !strings.HasPrefix(r.lib.Version, "Open MPI v5.") {
			g.leaves = append(g.leaves, r.lib.Handle(h))
		}
	}
	return g
}

func ints(values ...int) []byte {
	narrow := make([]int32, len(values)+1)
	for i, v := range values {
		narrow[i] = int32(v)
	}
	return memory.Bytes(narrow)
}

func addresses(values ...int) []byte { return memory.Bytes(append(values, 0)) }

func (r *rank) handles(values ...int) []byte {
	if r.lib.ABI == abi.MPICH {
		return ints(values...)
	}
	return addresses(values...)
}

// count is mostly small, sometimes zero, and sometimes more than a list has between its checkpoints.
func (g *generator) count() int {
	switch g.IntN(20) {
	case 0:
		return 0
	case 1, 2, 3:
		return maxRuns + g.IntN(2*blocksPerCheckpoint)
	}
	return 1 + g.IntN(4)
}

func (g *generator) between(low, high int) int { return low + g.IntN(high-low+1) }

func (g *generator) several(n, low, high int) []int {
	values := make([]int, n)
	for i := range values {
		values[i] = g.between(low, high)
	}
	return values
}

// places are either random, or such that blocks often touch.
func (g *generator) places(lengths []int, unit int) []int {
	places, next, touching := g.several(len(lengths), -20, 60), g.between(-3, 3), g.IntN(2) == 0
	for i := range places {
		if touching {
			places[i], next = next, next+lengths[i]+g.IntN(4)/3
		}
		places[i] *= unit
	}
	return places
}

func (g *generator) datatype(depth int) uintptr {
	if depth == 0 {
		return g.leaves[g.IntN(len(g.leaves))]
	}
	part := g.datatype(depth - 1)
	size, extent, err := g.lib.Measure(part)
	ok(err)
	if size > 1<<10 || max(extent, -extent) > 1<<12 {
		return part
	}
	form, counts := "", ints
	if g.symbols.Find("PMPI_Type_vector_c") != 0 && g.IntN(3) == 0 {
		form, counts = "_c", addresses
	}
	n, length := g.count(), g.between(1, 5)
	lengths := g.several(n, 0, 3)
	g.slack += (6*n + 7*7*7) * max(-extent, 0)
	switch g.IntN(11) {
	case 0:
		return g.make("dup", part)
	case 1:
		return g.make("contiguous"+form, n, part)
	case 2:
		return g.make("vector"+form, n, length, g.between(-6, 6), part)
	case 3:
		return g.make("create_hvector"+form, n, length, g.between(-6, 6)*extent+8*g.IntN(2), part)
	case 4:
		return g.make("indexed"+form, n, counts(lengths...), counts(g.places(lengths, 1)...), part)
	case 5:
		return g.make("create_hindexed"+form, n, counts(lengths...), addresses(g.places(lengths, extent)...), part)
	case 6:
		return g.make("create_indexed_block"+form, n, length, counts(g.places(lengths, 1)...), part)
	case 7:
		return g.make("create_hindexed_block"+form, n, length, addresses(g.places(lengths, extent)...), part)
	case 8:
		return g.make("create_resized"+form, part, 8*g.between(-2, 2), []int{size, extent + 8, 8, -extent}[g.IntN(4)])
	case 9:
		return g.subarray(form, counts, part)
	}
	choices, parts := []uintptr{part, g.datatype(depth - 1), g.datatype(0)}, make([]int, n)
	for i := range parts {
		parts[i] = int(choices[g.IntN(len(choices))])
	}
	return g.make("create_struct"+form, n, counts(lengths...), addresses(g.places(lengths, 8)...), g.handles(parts...))
}

func (g *generator) subarray(form string, counts func(...int) []byte, part uintptr) uintptr {
	sizes := g.several(g.between(1, 3), 1, 7)
	var lengths, starts []int
	for _, size := range sizes {
		start := g.IntN(size) * g.IntN(2)
		starts, lengths = append(starts, start), append(lengths, min(size-start, g.between(1, 9)))
	}
	order := g.lib.Constant(abi.OrderC)
	if g.IntN(2) == 0 {
		order = map[abi.ABI]int{abi.OpenMPI: 1, abi.MPICH: 57, abi.Standard: 15}[g.lib.ABI] // MPI_ORDER_FORTRAN
	}
	return g.make("create_subarray"+form, len(sizes), counts(sizes...), counts(lengths...), counts(starts...), order, part)
}

func (g *generator) make(name string, args ...any) uintptr {
	handle := g.newType(name, args...)
	g.made, g.recipe = append(g.made, handle), append(g.recipe, fmt.Sprintf("%d = %s %.200s\n", handle, name, fmt.Sprint(args...)))
	if _, extent, err := g.lib.Measure(handle); err == nil && extent < 0 {
		g.backwards, g.slack = true, g.slack-3*extent // as a block of a struct
	}
	return handle
}

func (g *generator) freeAll() {
	for _, handle := range g.made {
		ok(g.lib.Free(libmpi.TypeFree, handle))
	}
}

// pieces cuts a message at random, and shuffles the pieces.
func (g *generator) pieces(length int) (pieces []run) {
	longest := 1 + g.IntN(2*length+1)>>g.IntN(8)
	for offset := 0; offset < length; {
		n := min(g.IntN(longest+1), length-offset)
		pieces, offset = append(pieces, run{offset, n}), offset+n
	}
	g.Shuffle(len(pieces), func(i, j int) { pieces[i], pieces[j] = pieces[j], pieces[i] })
	return pieces
}
