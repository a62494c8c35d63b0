package halo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/skein-hpc/skein"
)

// NewMovePlan plans to copy the owned cells of src, exactly, to those of dst, whose
// layout may divide the same grid in another way. It is collective. The layouts have
// the same size and communicator, and the arrays as many fields.
//
// Start reads src, and Finish writes dst. Neither touches a ghost.
func NewMovePlan[T skein.Number](dst, src *Array[T]) (*Plan, error) {
	from, to := src.layout, dst.layout
	refusal := cmp.Or(src.checkField(0), dst.checkField(0))
	switch {
	case from.comm != to.comm:
		refusal = errors.New("the two layouts must be made from the same communicator")
	case from.dims != to.dims || from.size != to.size:
		refusal = fmt.Errorf("the source has size %v, and the destination %v", from.size[:from.dims], to.size[:to.dims])
	case src.fields != dst.fields:
		refusal = fmt.Errorf("the source has %d fields, and the destination %d", src.fields, dst.fields)
	}
	if err := agree(from.comm, refusal, "the source's or destination's layout", withCells[T](from.id, src.fields).ints(int(to.id))); err != nil {
		return nil, callError("NewMovePlan", err)
	}
	p, err := newPlan(from, 0, PlanConfig{Method: Pack}, nil, nil, func(s *setup, _ Method) (exchanger, error) {
		return newMover(s, dst, src)
	}, nil)
	if err != nil {
		return nil, callError("NewMovePlan", err)
	}
	src.adopt(p)
	dst.adopt(p)
	return p, nil
}

func newMover[T skein.Number](s *setup, dst, src *Array[T]) (exchanger, error) {
	p := newPacker(s, src.allFields(), dst.allFields())
	own := s.comm.Rank()
	for _, out := range dst.layout.partsOf(src.layout.Owned()) {
		if out.rank == own {
			p.keep(out.box, out.box)
		} else {
			p.send(link{rank: out.rank}, out.box)
		}
	}
	for _, in := range slices.DeleteFunc(src.layout.partsOf(dst.layout.Owned()), func(in part) bool { return in.rank == own }) {
		p.recv(link{rank: in.rank}, in.box)
	}
	return p.open()
}
