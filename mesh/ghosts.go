package mesh

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/phase"
)

// Ghosts links each ghost, a rank's copy of a value, to the rank that owns the value. It is PETSc's star forest,
// with the owned values as roots and the ghosts as leaves. Make a [Plan] from it to move values.
type Ghosts struct {
	comm       *skein.Comm
	owned      side // for each reader, the owned values that it copies, in the order of its ghosts
	ghosts     side // for each owner, the ghosts of its values, ascending
	owners     []place
	mostCopies int // the most ghosts on other ranks that any value has
	plans      atomic.Int64
	started    atomic.Int64 // the number of plans between Start and Finish
	closed     atomic.Bool
}

// place is a position in a rank's array.
type place struct{ rank, position int }

// side is one of a rank's two arrays, and its partners by ascending rank.
type side struct {
	name     string
	length   int
	partners []partner
}

// partner is a rank, which may be this one, and the positions of an array that travel to or from it.
type partner struct {
	rank        int
	positions   []int
	consecutive bool
}

// maxLength is the largest number of indices that a rank may own or need. It lets a position and a rank share a sort key.
const maxLength = math.MaxUint32

// NewGhosts finds the owners of the global indices that this rank needs. Position i of this rank's owned array
// has the index owned[i], and position i of its ghost array is a copy of needed[i]. Indices are any numbers from 0
// up, in any order, and each has one owner. needed may repeat an index, or name one that this rank owns.
//
// It is collective, and an index without an owner, or with two, is an error on all ranks. It takes two phases, two
// reductions of two numbers, and a duplicate of the communicator. No rank learns of all the ranks or all the indices.
func NewGhosts(m *phase.Messenger, owned, needed []int) (*Ghosts, error) {
	var runs []entry
	for position, index := range owned {
		if last := len(runs) - 1; last >= 0 && index-runs[last].first == runs[last].count {
			runs[last].count++
		} else {
			runs = append(runs, entry{index, 1, m.Comm().Rank(), position})
		}
	}
	g, err := newGhosts(m, len(owned), runs, needed, checkIndices("owned", owned))
	return g, failed("NewGhosts", err)
}

// NewContiguousGhosts is [NewGhosts] where rank 0 owns the first count indices, rank 1 its own count of the next,
// and so on. It takes an Exscan more, and its time does not depend on count.
func NewContiguousGhosts(m *phase.Messenger, count int, needed []int) (*Ghosts, error) {
	var g *Ghosts
	first, err := skein.ExscanValue(m.Comm(), count, skein.Sum)
	if err == nil {
		g, err = newGhosts(m, count, []entry{{first, count, m.Comm().Rank(), 0}}, needed, nil)
	}
	return g, failed("NewContiguousGhosts", err)
}

func checkIndices(name string, indices []int) error {
	if i := slices.IndexFunc(indices, func(index int) bool { return index < 0 }); i >= 0 {
		return fmt.Errorf("%s[%d] is %d, and an index must not be negative", name, i, indices[i])
	}
	return nil
}

func newGhosts(m *phase.Messenger, count int, runs []entry, needed []int, fault error) (*Ghosts, error) {
	c := m.Comm()
	if count < 0 || count > maxLength || len(needed) > maxLength {
		fault = fmt.Errorf("this rank owns %d indices and needs %d, and each must be from 0 to %d", count, len(needed), maxLength)
	}
	total, err := reduceOrFail(c, count, skein.Sum, cmp.Or(fault, checkIndices("needed", needed)))
	if err != nil {
		return nil, err
	}
	links, fault, err := newDirectory(total, c.Size()).links(m, runs, needed)
	if err != nil {
		return nil, err
	}
	g := &Ghosts{owned: side{name: "owned", length: count}, ghosts: side{name: "ghost", length: len(needed)}}
	g.arrange(links, c.Rank())
	if g.mostCopies, err = reduceOrFail(c, g.owned.mostRepeats(c.Rank()), skein.Max, fault); err != nil {
		return nil, err
	}
	if g.comm, err = c.Dup(); err != nil {
		return nil, err
	}
	return g, nil
}

// reduceOrFail reduces x over the ranks with Sum or Max, or fails on all of them if any has a fault.
func reduceOrFail(c *skein.Comm, x int, op skein.Op, fault error) (int, error) {
	values := []int{x, 0}
	if fault != nil {
		values[1] = 1
	}
	err := skein.Allreduce(c, values, values, op)
	if err == nil && values[1] > 0 {
		err = c.Agree(fault)
	}
	return values[0], err
}

// end is this rank's end of a link.
type end struct {
	key      uint64 // the other rank in the high half, and the ghost's position in the low one
	position int
}

// arrange sorts this rank's links into its two sides. Both ends of a message list its values by the ghosts' positions.
func (g *Ghosts) arrange(links []link, rank int) {
	g.owners = make([]place, g.ghosts.length)
	ghosts, owned := make([]end, g.ghosts.length), make([]end, 0, max(0, len(links)-g.ghosts.length))
	for _, l := range links {
		if l.reader == rank {
			g.owners[l.ghost] = place{l.owner, l.owned}
			ghosts[l.ghost] = end{uint64(l.owner) << 32, l.ghost} // The sort is stable, and these are in order already.
		}
		if l.owner == rank {
			owned = append(owned, end{uint64(l.reader)<<32 | uint64(l.ghost), l.owned})
		}
	}
	g.ghosts.partners, g.owned.partners = partnersOf(ghosts), partnersOf(owned)
}

func partnersOf(ends []end) (partners []partner) {
	ends = sortByKey(ends, func(e *end) uint64 { return e.key })
	positions := make([]int, len(ends))
	for first, i := 0, 0; first < len(ends); first = i {
		p := partner{rank: int(ends[first].key >> 32), consecutive: true}
		for ; i < len(ends) && int(ends[i].key>>32) == p.rank; i++ {
			positions[i] = ends[i].position
			p.consecutive = p.consecutive && positions[i] == positions[first]+i-first
		}
		p.positions = positions[first:i]
		partners = append(partners, p)
	}
	return partners
}

// mostRepeats is the most times that the partners other than rank name one position.
func (s side) mostRepeats(rank int) (repeats int) {
	var all []int
	for _, p := range s.partners {
		if p.rank != rank {
			all = append(all, p.positions...)
		}
	}
	all = sortByKey(all, func(position *int) uint64 { return uint64(*position) })
	for i := range all {
		if all[i-repeats] == all[i] {
			repeats++
		}
	}
	return repeats
}

// Owner gives the rank that owns the value of a ghost, and the value's position in that rank's owned array. Both are
// -1 if there is no such ghost. It does not communicate.
func (g *Ghosts) Owner(ghost int) (rank, position int) {
	if ghost < 0 || ghost >= len(g.owners) {
		return -1, -1
	}
	return g.owners[ghost].rank, g.owners[ghost].position
}

// Close releases the duplicate of the communicator, and so ends the use of the plans. It is collective, but does not
// wait for other ranks, and does nothing to a nil or closed Ghosts. It fails while a plan is started and not finished.
func (g *Ghosts) Close() error {
	if g == nil {
		return nil
	}
	if g.started.Load() > 0 {
		return failed("Close", errors.New("a plan has been started and not finished"))
	}
	g.closed.Store(true)
	return failed("Close", g.comm.Close())
}
