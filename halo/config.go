package halo

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// Config describes a global grid. All ranks pass the same. Depth, Periodic and
// Brick take one entry per axis, or a single entry for all axes.
type Config struct {
	// Size is the number of cells along each of 1 to MaxDims axes.
	Size []int
	// Depth is the number of ghost cells on each side. It may be zero on some axes.
	Depth []int
	// Periodic says which axes wrap round. By default none does.
	Periodic []bool

	// Ranks is the number of ranks along each axis. Where it is nil or an entry
	// is zero, the choice is the one that sends the fewest cells.
	Ranks []int
	// RankMap lists the rank at each position of the grid of ranks, axis 0 varying fastest. It names every rank
	// once. By default the ranks are in ascending order.
	RankMap []int
	// Cuts says where to divide each axis, as cell numbers that rise from 0 to the size: the ranks at position i
	// own the cells from entry i up to entry i+1. Each such part must be empty, or at least as long as the depth.
	// An axis that has no entries is divided evenly.
	Cuts [][]int
	// Idle lets ranks own nothing where the grid is too small for all of them to
	// have a part, which is otherwise an error.
	Idle bool
	// Brick is the extents of a whole brick. The last brick in a region may be shorter. The default is large, since
	// [Stencil] is quickest on long rows.
	Brick []int
	// Order names every surface region once, in storage order, by one of the
	// signs -, 0 and + per axis, such as "-0+". The default needs the fewest
	// messages known.
	Order []string
}

// maxCells bounds the global grid with its ghosts, so that no product overflows.
const maxCells = 1 << 56

var defaultBricks = [MaxDims + 1]Point{
	1: {65536},
	2: {4096, 256},
	3: {1024, 128, 128},
	4: {256, 64, 64, 16},
	5: {256, 64, 64, 8, 8},
}

// shape is a checked Config. Unused axes have one cell, one rank and no ghosts.
type shape struct {
	dims                      int
	size, depth, ranks, brick Point
	periodic                  [MaxDims]bool
	order                     []Point
	cuts                      [MaxDims]division
	rankMap                   []int // nil if the ranks are in ascending order
}

func newShape(cfg *Config, ranks int) (*shape, error) {
	dims := len(cfg.Size)
	if dims < 1 || dims > MaxDims {
		return nil, fmt.Errorf("the Size has %d axes, and must have 1 to %d", dims, MaxDims)
	}
	if len(cfg.Depth) == 0 {
		return nil, fmt.Errorf("the Depth is missing: give one ghost depth, or %d", dims)
	}
	if len(cfg.Ranks) != 0 && len(cfg.Ranks) != dims {
		return nil, fmt.Errorf("the rank grid has %d axes, and the size has %d", len(cfg.Ranks), dims)
	}
	s := &shape{dims: dims, size: everyCell, ranks: everyCell, brick: everyCell}
	s.rankMap = append(s.rankMap, cfg.RankMap...)
	copy(s.size[:], cfg.Size)
	clear(s.ranks[:dims])
	copy(s.ranks[:], cfg.Ranks)
	copy(s.brick[:], defaultBricks[dims][:dims])
	if err := cmp.Or(
		perAxis(s.depth[:dims], cfg.Depth, "Depth"),
		perAxis(s.periodic[:dims], cfg.Periodic, "Periodic"),
		perAxis(s.brick[:dims], cfg.Brick, "Brick"),
		s.checkRanges(),
	); err != nil {
		return nil, err
	}
	if s.order = defaultOrders()[dims]; len(cfg.Order) > 0 {
		var err error
		if s.order, err = parseOrder(cfg.Order, dims); err != nil {
			return nil, err
		}
	}
	if err := s.takeCuts(cfg.Cuts); err != nil {
		return nil, err
	}
	if err := s.chooseRanks(ranks, cfg.Idle); err != nil {
		return nil, err
	}
	for k, d := range s.cuts {
		if d == nil {
			s.cuts[k] = evenDivision(s.size[k], s.ranks[k], max(s.depth[k], 1))
		}
	}
	return s, s.checkCuts()
}

// takeCuts copies the user's cuts, and sets the rank count of each axis that has some.
func (s *shape) takeCuts(cuts [][]int) error {
	if len(cuts) != 0 && len(cuts) != s.dims {
		return fmt.Errorf("the Cuts have %d axes, and the size has %d", len(cuts), s.dims)
	}
	for k, d := range cuts {
		if len(d) == 0 {
			continue
		}
		if s.ranks[k] != 0 && s.ranks[k] != len(d)-1 {
			return fmt.Errorf("the cuts %v of axis %d make %d parts, and its rank count is %d", d, k, len(d)-1, s.ranks[k])
		}
		s.cuts[k], s.ranks[k] = slices.Clone(d), len(d)-1
	}
	return s.checkCuts()
}

func (s *shape) checkCuts() error {
	for k, d := range s.cuts {
		if d == nil {
			continue
		}
		if err := d.check(s.size[k], s.depth[k], s.periodic[k]); err != nil {
			return fmt.Errorf("the cuts %v of axis %d: %w", d, k, err)
		}
	}
	return nil
}

// resized is s with another size, and cuts in proportion.
func (s shape) resized(size []int) (*shape, error) {
	if len(size) != s.dims {
		return nil, fmt.Errorf("the size has %d axes, and the layout has %d", len(size), s.dims)
	}
	copy(s.size[:], size)
	if err := s.checkRanges(); err != nil {
		return nil, err
	}
	for k, d := range s.cuts {
		s.cuts[k] = d.resized(s.size[k], s.depth[k])
	}
	return &s, s.checkCuts()
}

// perAxis copies given into dst, or repeats its single entry. dst keeps its defaults if given is empty.
func perAxis[T int | bool](dst, given []T, name string) error {
	switch len(given) {
	case 0, len(dst):
		copy(dst, given)
	case 1:
		for k := range dst {
			dst[k] = given[0]
		}
	default:
		return fmt.Errorf("%s has %d entries, and needs one per axis (%d) or one for all", name, len(given), len(dst))
	}
	return nil
}

func (s *shape) checkRanges() error {
	cells := 1.0
	for k := range s.dims {
		switch {
		case s.size[k] < 1:
			return fmt.Errorf("the size of axis %d is %d, and must be at least 1", k, s.size[k])
		case s.depth[k] < 0:
			return fmt.Errorf("the depth of axis %d is %d, and must be at least 0", k, s.depth[k])
		case s.brick[k] < 1:
			return fmt.Errorf("the brick's extent on axis %d is %d, and must be at least 1", k, s.brick[k])
		case s.ranks[k] < 0:
			return fmt.Errorf("the rank count of axis %d is %d, and must be positive, or 0 to have it chosen", k, s.ranks[k])
		}
		cells *= float64(s.size[k]) + 2*float64(s.depth[k])
	}
	if cells > maxCells {
		return fmt.Errorf("size %v with depth %v has %.3g cells, and the limit is 2^%d",
			s.size[:s.dims], s.depth[:s.dims], cells, math.Ilogb(maxCells))
	}
	return nil
}
