package halo

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
)

// onRandomLayouts runs test on each of two ranks' layouts of many grids.
func onRandomLayouts(t *testing.T, test func(*rand.Rand, *Layout) error) {
	t.Helper()
	runLocal(t, 2, func(c *skein.Comm) error {
		for i := range 40 {
			r := rand.New(rand.NewPCG(3, uint64(i)))
			cfg := randomConfig(r, c.Size(), 1+i%MaxDims)
			if err := test(r, ranktest.Must(NewLayout(c, cfg))); err != nil {
				return fmt.Errorf("%+v: %w", cfg, err)
			}
		}
		return nil
	})
}

func TestAllAccessesAgree(t *testing.T) {
	onRandomLayouts(t, func(r *rand.Rand, l *Layout) error {
		a, stored := ranktest.Must(NewHeapArray[float64](l, 2)), l.Stored()
		value := func(p Point) float64 { return float64(p.dot(stored.extents().strides())) }
		for p := range stored.points(everyCell) {
			a.Set(1, p, value(p))
		}
		var box Box
		for k := range l.dims {
			box.Lo[k] = stored.Lo[k] + r.IntN(stored.Hi[k]-stored.Lo[k])
			box.Hi[k] = box.Lo[k] + 1 + r.IntN(stored.Hi[k]-box.Lo[k])
		}
		copied := make([]float64, l.Count(box))
		ranktest.Check(a.CopyTo(copied, 1, box))
		ranktest.Check(a.CopyFrom(copied, 0, box))
		seen := map[Point]bool{}
		for p, v := range a.Cells(0, box) {
			plain := wholePlain(copied, l.normal(box))
			if want := value(p); *v != want || a.At(0, p) != want || plain.from(p)[0] != want || seen[p] {
				return fmt.Errorf("cell %v is %v, want %v once", p, *v, want)
			}
			seen[p] = true
		}
		if len(seen) != len(copied) {
			return fmt.Errorf("visited %d cells of %d", len(seen), len(copied))
		}
		return errors.Join(comparePictures(l, pictureOf(a, 1), picture(l, value)),
			comparePictures(l, pictureOf(a, 0), picture(l, func(p Point) float64 {
				if seen[p] {
					return value(p)
				}
				return 0
			})))
	})
}

func TestBricksLieInOrder(t *testing.T) {
	onRandomLayouts(t, func(_ *rand.Rand, l *Layout) error {
		a := ranktest.Must(NewHeapArray[float32](l, 2))
		interior, surface, ghosts := l.Ends()
		for _, part := range []struct {
			boxes  []Box
			lo, hi int
		}{{[]Box{l.Interior()}, 1, interior}, {l.Surface(), interior, surface}, {[]Box{l.Stored()}, 1, ghosts}} {
			bricks := slices.SortedFunc(a.Bricks(part.boxes...), func(a, b Brick[float32]) int { return a.Number() - b.Number() })
			if len(bricks) != part.hi-part.lo {
				return fmt.Errorf("%v has %d bricks, want %d to %d", part.boxes, len(bricks), part.lo, part.hi)
			}
			for i, b := range bricks {
				offset := a.starts[b.number]
				if b != a.Brick(part.lo+i) || b.Number() != part.lo+i || i > 0 && offset != a.starts[b.number-1]+2*len(bricks[i-1].Field(1)) {
					return fmt.Errorf("brick %d of %v has number %d and offset %d", i, part.boxes, b.Number(), offset)
				}
			}
		}
		return nil
	})
}

func TestAdjacency(t *testing.T) {
	onRandomLayouts(t, func(r *rand.Rand, l *Layout) error {
		a, entries := ranktest.Must(NewHeapArray[float64](l, 1)), signCount(l.dims)
		value := func(p Point) float64 { return 0.5 + float64(p.dot(l.stored.extents().strides())) }
		ranktest.Check(a.CopyFrom(picture(l, value), 0, l.Stored()))
		for b := range a.Bricks(l.Stored()) {
			entry := r.IntN(entries)
			var offset Point // of a cell just inside that neighbor
			for k, rest := 0, entry; k < l.dims; k, rest = k+1, rest/3 {
				offset[k] = []int{-1, 0, b.Box().Hi[k] - b.Box().Lo[k]}[rest%3]
			}
			other, p := b.Neighbor(entry), b.Box().Lo.plus(offset)
			switch stored := l.Stored().holds(p); {
			case b.Neighbor(entries/2) != b:
				return fmt.Errorf("brick %d is not its own middle entry", b.Number())
			case !stored && (other.Number() != 0 || b.At(0, offset) != 0 || slices.Max(other.Field(0)) != 0 || other.Neighbor(0) != other):
				return fmt.Errorf("entry %d of brick %d is not the dummy", entry, b.Number())
			case stored && (!other.Box().holds(p) || other.Neighbor(entries-1-entry) != b || b.At(0, offset) != value(p)):
				return fmt.Errorf("entry %d of brick %d is wrong", entry, b.Number())
			}
		}
		return nil
	})
}

func TestBadIndicesPanic(t *testing.T) {
	runLocal(t, 1, func(c *skein.Comm) error {
		l := ranktest.Must(NewLayout(c, Config{Size: []int{4, 4}, Depth: []int{1}}))
		a := ranktest.Must(NewArray[float64](l, 1))
		brick := a.BrickAt(Point{})
		ranktest.Refused(panics(func() { a.At(0, Point{5, 0}) }), "halo: At: ", "[-1 -1] to [5 5]")
		ranktest.Refused(panics(func() { a.At(0, Point{4: 1}) }), "outside this rank")
		ranktest.Refused(panics(func() { a.Set(1, Point{}, 0) }), "field 1 is outside")
		ranktest.Refused(panics(func() { brick.Neighbor(9) }), "entries 0 to 8")
		ranktest.Refused(panics(func() { a.Brick(26) }), "halo: Brick: number 26 is outside the bricks 0 to 25")
		ranktest.Refused(panics(func() { l.OwnedBy(1) }), "rank 1 is outside")
		ranktest.Refused(a.CopyTo(make([]float64, 15), 0, l.Owned()), "15 elements", "16 cells")
		ranktest.Refused(a.CopyFrom(make([]float64, 6), 0, Box{Hi: Point{6, 1}}), "reaches outside")
		ranktest.Check(a.Close())
		ranktest.Refused(panics(func() { brick.Field(0) }), "closed")
		ranktest.Refused(panics(func() { a.At(0, Point{}) }), "closed")
		ranktest.Refused(a.CopyTo(make([]float64, 16), 0, l.Owned()), "closed")
		return nil
	})
}
