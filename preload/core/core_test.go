//go:build cgo && linux

package main

import (
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/transport/mpi"
	"github.com/skein-hpc/skein/preload/internal/datatype"
)

// point stores the address of an array in one of the shim's words, whose type a test cannot name.
func point[W ~uint64, T any](t *testing.T, word *W, array []T) {
	t.Helper()
	pinner := new(runtime.Pinner)
	pinner.Pin(&array[0])
	t.Cleanup(pinner.Unpin)
	*word = W(uintptr(unsafe.Pointer(&array[0])))
}

func TestAnArgumentGivesEachPartsCountAndOffset(t *testing.T) {
	narrow, wide := argument{cSide: &cSide{varying: 1}}, argument{cSide: &cSide{varying: 1}, wide: true, wideOffsets: true}
	point(t, &narrow.counts, []int32{3, 0, 5})
	point(t, &narrow.offsets, []int32{9, -4, 1})
	point(t, &wide.counts, []int64{1 << 40, 0, 5})
	point(t, &wide.offsets, []int64{0, 1 << 41, -1})
	for name, c := range map[string]struct {
		argument
		counts, offsets []int
	}{
		"equal parts":      {argument{cSide: &cSide{count: 7}}, []int{7, 7, 7}, []int{0, 7, 14}},
		"one part for all": {argument{cSide: &cSide{count: 7}, repeated: true}, []int{7, 7, 7}, []int{0, 0, 0}},
		"arrays of int":    {narrow, []int{3, 0, 5}, []int{9, -4, 1}},
		"large counts":     {wide, []int{1 << 40, 0, 5}, []int{0, 1 << 41, -1}},
	} {
		for part := range 3 {
			if count, offset := c.countToMove(part), c.offsetFor(part); count != c.counts[part] || offset != c.offsets[part] {
				t.Errorf("%s: part %d has %d elements at %d", name, part, count, offset)
			}
		}
	}
}

func TestTotalLeavesOutWhatMPIMovesAndRefusesBadCounts(t *testing.T) {
	a := argument{cSide: &cSide{varying: 1}}
	if total(a, 2) != -1 || total(a, 0) != 0 {
		t.Error("null counts are valid only if there are no parts")
	}
	point(t, &a.counts, []int32{100, 2, 300, -1})
	if all, bad := total(a, 3), total(a, 4); all != 402 || bad != -1 {
		t.Errorf("the total is %d, and with a negative count %d", all, bad)
	}
	if point(t, &a.rest, []int32{0, 2, 0}); total(a, 3) != 400 {
		t.Errorf("without the pair that MPI moves, the total is %d", total(a, 3))
	}
}

func TestAliasedBuffersGoToMPIOnlyWhereItRefusesThem(t *testing.T) {
	same, other := []span{{4096, 10}}, []span{{8192, 10}}
	for name, c := range map[string]struct {
		call    config.Call
		recv    []span
		inPlace bool
		refused mpi.Aliasing
		want    bool
	}{
		"a sum":                      {config.Allreduce, same, false, mpi.Aliasing{InSums: true}, true},
		"a sum that MPI lets pass":   {config.Allreduce, same, false, mpi.Aliasing{InMoves: true}, false},
		"a sum in place":             {config.Allreduce, same, true, mpi.Aliasing{InSums: true}, false},
		"a sum into other memory":    {config.Allreduce, other, false, mpi.Aliasing{InSums: true}, false},
		"a gather from its own part": {config.Allgather, slices.Concat(other, same), false, mpi.Aliasing{InMoves: true}, true},
		"a gather from another part": {config.Allgather, slices.Concat(same, other), false, mpi.Aliasing{InMoves: true}, false},
	} {
		o := operands{rank: 1, inPlace: c.inPlace, send: side{spans: same}, recv: side{spans: c.recv}}
		if got := o.aliased(c.call, c.refused); got != c.want {
			t.Errorf("%s: it is %v", name, got)
		}
	}
}

func TestTheRootsOwnPartStaysInPlace(t *testing.T) {
	floats := datatype.Type{Size: 4, Extent: 4, Dense: true, Width: 4}
	for _, call := range []config.Call{config.Gatherv, config.Scatter} {
		b := buffers{operands: operands{rank: 1}}
		own, parts := &b.send, &b.recv
		if call == config.Scatter {
			own, parts = parts, own
		}
		own.set(floats, span{4096, 5})
		parts.set(floats, span{0, 3}, span{4096, 5}, span{8192, 7})
		b.leaveOwnPart(call)
		if got := []int{own.spanBytes(0), parts.spanBytes(0), parts.spanBytes(1), parts.spanBytes(2)}; !slices.Equal(got, []int{0, 12, 0, 28}) {
			t.Errorf("%v: the engine would move %v bytes", call, got)
		}
	}
}
