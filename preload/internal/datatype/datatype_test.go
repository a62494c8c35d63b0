//go:build cgo && linux

package datatype

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
)

const guard = 64

func (p Part) read(dst []byte, offset int) {
	if p.Scattered == nil {
		copy(dst, p.Bytes[offset:])
	} else {
		ok(p.Scattered.ReadAt(dst, offset))
	}
}

func (p Part) write(src []byte, offset int) {
	if p.Scattered == nil {
		copy(p.Bytes[offset:], src)
	} else {
		ok(p.Scattered.WriteAt(src, offset))
	}
}

func noise(dst []byte, seed uint64) {
	must(rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(dst))
}

// compare checks count elements of a type against MPI_Pack and MPI_Unpack, and frees the
// generator's types once the part is open. It reports whether MPI made a whole copy.
func (g *generator) compare(handle uintptr, count int, atBottom bool) (whole bool, err error) {
	size, extent, err := g.lib.Measure(handle)
	ok(err)
	low, high, err := g.lib.TrueBounds(handle)
	ok(err)
	if size == 0 {
		low, high = 0, 0
	}
	count = min(count, 1+1<<18/(1+size+max(extent, -extent))) // to keep the test quick
	margin := guard + g.slack
	low, high = low+min(0, (count-1)*extent)-margin, high+max(0, (count-1)*extent)+margin
	program, address := mapped(high - low)
	defer func() { ok(unix.Munmap(program)) }()
	address -= uintptr(low)
	t := g.describe(handle, address)

	// Open MPI packs several of some structs with an empty part as if they had no gap between
	// them, but follows the standard once the struct is inside another type.
	reference := t
	if g.lib.ABI == abi.OpenMPI {
		reference = g.describe(g.make("contiguous", 1, handle), address)
	}

	// Blocks may overlap, so the message to write is packed from memory, and agrees with itself.
	before, after := make([]byte, len(program)), make([]byte, len(program))
	noise(program, g.Uint64())
	incoming := g.pack(address, count, reference)
	noise(before, g.Uint64())
	copy(program, before)
	outgoing := g.pack(address, count, reference)
	g.call("Unpack", incoming, len(incoming), new(uintptr), address, count, reference.Handle, g.quiet)
	copy(after, program)
	copy(program, before)

	if atBottom && size > 0 { // which MPICH's MPI_Pack refuses
		t, address, count = g.describe(g.make("create_hindexed", 1, ints(count), addresses(int(address)), handle), 0), 0, 1
	}
	var stage Stage
	defer stage.Release()
	part := must(stage.Open(g.Catalog, t, address, count, true, true))
	g.freeAll()
	if part.Length != len(outgoing) {
		return false, errors.New("the length differs")
	}
	for _, p := range g.pieces(part.Length) {
		got := make([]byte, p.length+guard)
		part.read(got[:p.length], p.offset)
		if !bytes.Equal(got[:p.length], outgoing[p.offset:][:p.length]) || !bytes.Equal(got[p.length:], make([]byte, guard)) {
			return false, errors.New("a piece differs from MPI_Pack's")
		}
	}
	for _, p := range g.pieces(part.Length) {
		part.write(incoming[p.offset:][:p.length], p.offset)
	}
	ok(stage.Store())
	if !bytes.Equal(program, after) {
		return false, errors.New("the memory differs from MPI_Unpack's")
	}
	return len(stage.copies) > 0, nil
}

func TestRandomTypesMatchMPI(t *testing.T) {
	underEachMPI(t, func(t *testing.T, r *rank) {
		const seeds = 3000
		wholes := 0
		for seed := range seeds {
			g := r.newGenerator(seed)
			whole, err := g.compare(g.datatype(seed%5), []int{1, 2, 3, 70}[g.IntN(4)], seed%7 == 0)
			if err != nil {
				t.Errorf("seed %d: %v:\n%s", seed, err, strings.Join(g.recipe, ""))
			}
			if whole && !g.backwards {
				wholes++
			}
		}
		if wholes > seeds/500 { // those whose bounds the library reads in its own way
			t.Errorf("%d of %d types needed a whole copy", wholes, seeds)
		}
	})
}

func TestUnusualTypesMatchMPI(t *testing.T) {
	underEachMPI(t, func(t *testing.T, r *rank) {
		double := r.lib.Handle(abi.Double)
		for name, build := range map[string]func(g *generator) uintptr{
			"a part of negative extent": func(g *generator) uintptr {
				return g.make("contiguous", 2, g.make("create_resized", r.pairs()[0], 0, -8))
			},
			"an empty part after the data": func(g *generator) uintptr {
				empty := g.make("contiguous", 0, double)
				return g.make("create_struct", 2, ints(1, 1), addresses(0, 32), r.handles(int(double), int(empty)))
			},
			"a stride of one byte backwards": func(g *generator) uintptr {
				return g.make("create_hvector", 3, 1, -1, r.lib.Handle(abi.Byte))
			},
			"a Fortran kind": func(g *generator) uintptr {
				kind := new(uintptr)
				r.call("Type_create_f90_real", 10, 100, kind)
				return g.make("vector", 3, 1, 2, *kind)
			},
		} {
			for seed, count := range []int{1, 3, 70} {
				g := r.newGenerator(seed)
				g.slack = 1 << 12
				if _, err := g.compare(build(g), count, false); err != nil {
					t.Errorf("%d of %s: %v", count, name, err)
				}
			}
		}
	})
}

// darray is the share of one of 3 ranks in a cyclic distribution.
func (g *generator) darray(elements int) uintptr {
	cyclic := map[abi.ABI]int{abi.OpenMPI: 1, abi.MPICH: 122, abi.Standard: 18}[g.lib.ABI]
	return g.make("create_darray", 3, 1, 1, ints(elements), ints(cyclic), ints(2), ints(3), g.lib.Constant(abi.OrderC), g.lib.Handle(abi.Double))
}

func TestWholeCopiesOnManyThreads(t *testing.T) {
	underEachMPI(t, func(t *testing.T, r *rank) {
		var wg sync.WaitGroup
		for thread := range 6 {
			wg.Go(func() {
				for i := range 20 {
					g := r.newGenerator(100*thread + i)
					handle := g.darray(g.between(10, 30000))
					if i%2 == 0 {
						handle = g.make("vector", 2, 1, 2, handle)
					}
					if whole, err := g.compare(handle, 1+i%3, i%5 == 0); err != nil || !whole {
						t.Errorf("whole copy: %v, error: %v:\n%s", whole, err, strings.Join(g.recipe, ""))
					}
				}
			})
		}
		wg.Wait()
	})
}

func TestWholeCopiesFollowTheirDirection(t *testing.T) {
	underEachMPI(t, func(t *testing.T, r *rank) {
		g := r.newGenerator(0)
		program, address := mapped(2 * 8 * 60)
		darray := r.describe(g.darray(60), address)
		var stage Stage
		defer stage.Release()
		in := must(stage.Open(r.Catalog, darray, address, 1, true, false))
		out := must(stage.Open(r.Catalog, darray, address+8*60, 1, false, true))
		for start := range uint64(2) {
			noise(program, start)
			sent := r.pack(address, 1, darray)
			ok(stage.Load())
			copy(out.Bytes, in.Bytes)
			clear(in.Bytes)
			ok(stage.Store())
			if !bytes.Equal(r.pack(address, 1, darray), sent) || !bytes.Equal(r.pack(address+8*60, 1, darray), sent) {
				t.Errorf("start %d did not copy the input to the output", start)
			}
		}
	})
}
