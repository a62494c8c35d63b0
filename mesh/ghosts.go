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
type place struct{ rank, position uint32 }

// side is one of a rank's two arrays, and its partners by ascending rank.
type side struct {
	name     string
	length   int
	partners []partner
}

// partner is a rank, which may be this one, and the positions of an array that travel to or from it.
type partner struct {
	rank        int
	positions   []uint32
	consecutive bool
}

// maxLength is the largest number of indices that a rank may own or need. It lets a position fit 32 bits.
const maxLength = math.MaxUint32

// NewGhosts finds the owners of the global indices that this rank needs. Position i of this rank's owned array
// has the index owned[i], and position i of its ghost array is a copy of needed[i]. Indices are any numbers from 0
// up, in any order, and each has one owner. needed may repeat an index, or name one that this rank owns.
//
// It is collective, and an index without an owner, or with two, is an error on all ranks. It takes three phases, two
// short reductions, and a duplicate of the communicator. No rank learns of all the ranks or all the indices.
func NewGhosts(m *phase.Messenger, owned, needed []int) (*Ghosts, error) {
	runs, fault := runsOf(owned, m.Comm().Rank())
	g, err := newGhosts(m, len(owned), runs, needed, fault)
	return g, failed("NewGhosts", err)
}

// NewContiguousGhosts is [NewGhosts] where rank 0 owns the first count indices, rank 1 its own count of the next,
// and so on. It takes an Exscan more, and its time does not depend on count.
func NewContiguousGhosts(m *phase.Messenger, count int, needed []int) (*Ghosts, error) {
	var g *Ghosts
	first, err := skein.ExscanValue(m.Comm(), count, skein.Sum)
	if err == nil {
		g, err = newGhosts(m, count, []run{{first, count, m.Comm().Rank(), 0}}, needed, nil)
	}
	return g, failed("NewContiguousGhosts", err)
}

// runsOf joins a rank's owned indices into runs.
func runsOf(owned []int, rank int) (runs []run, err error) {
	for start, end := 0, 0; start < len(owned); start = end {
		shift := owned[start] - start
		for end < len(owned) && owned[end]-end == shift {
			end++
		}
		if owned[start] < 0 || owned[end-1] < 0 {
			return nil, checkIndices("owned", owned)
		}
		runs = append(runs, run{owned[start], end - start, rank, start})
	}
	return runs, nil
}

func checkIndices(name string, indices []int) error {
	if i := slices.IndexFunc(indices, func(index int) bool { return index < 0 }); i >= 0 {
		return fmt.Errorf("%s[%d] is %d, and an index must not be negative", name, i, indices[i])
	}
	return nil
}

func newGhosts(m *phase.Messenger, count int, runs []run, needed []int, fault error) (*Ghosts, error) {
	c := m.Comm()
	if count < 0 || count > maxLength || len(needed) > maxLength {
		fault = fmt.Errorf("this rank owns %d indices and needs %d, and each must be from 0 to %d", count, len(needed), maxLength)
	}
	totals, err := reduceOrFail(c, skein.Sum, cmp.Or(fault, checkIndices("needed", needed)), count, min(count, len(runs)))
	if err != nil {
		return nil, err
	}
	d, meanRun := newDirectory(totals[0], c.Size()), totals[0]/max(1, totals[1])
	found, fault, err := d.lookUp(m, runs, d.questions(needed, meanRun, c.Rank()))
	if err != nil {
		return nil, err
	}
	g := &Ghosts{owned: side{name: "owned", length: count}, ghosts: side{name: "ghost", length: len(needed)}}
	fault = cmp.Or(fault, g.findOwners(needed, found, c.Rank()))
	if err := g.tellOwners(m, g.groupByOwner(found)); err != nil {
		return nil, err
	}
	most, err := reduceOrFail(c, skein.Max, fault, g.owned.mostRepeats(c.Rank()))
	if err != nil {
		return nil, err
	}
	g.mostCopies = most[0]
	if g.comm, err = c.Dup(); err != nil {
		return nil, err
	}
	return g, nil
}

// reduceOrFail reduces values over the ranks with Sum or Max, or fails on all of them if any has a fault.
func reduceOrFail(c *skein.Comm, op skein.Op, fault error, values ...int) ([]int, error) {
	faults := len(values)
	if values = append(values, 0); fault != nil {
		values[faults] = 1
	}
	err := skein.Allreduce(c, values, values, op)
	if err == nil && values[faults] > 0 {
		err = c.Agree(fault)
	}
	return values, err
}

// findOwners sets g.owners from the ascending runs that the directory found, unless some index is in none.
func (g *Ghosts) findOwners(needed []int, found []run, rank int) error {
	owners, r := make([]place, len(needed)), new(run)
	for ghost, index := range needed {
		if !r.holds(index) {
			i := find(found, index)
			if i == len(found) || !found[i].holds(index) {
				return fmt.Errorf("needed[%d] on rank %d is the index %d, which no rank owns", ghost, rank, index)
			}
			r = &found[i]
		}
		owners[ghost] = place{uint32(r.rank), uint32(r.position + index - r.first)}
	}
	g.owners = owners
	return nil
}

// groupByOwner gives the ghosts' side its partners, which are among the ranks of found. It returns the positions of the
// ghosts' values in their owners' arrays, in the same order.
func (g *Ghosts) groupByOwner(found []run) (wanted []uint32) {
	if len(g.owners) == 0 {
		return nil
	}
	lowest, highest := found[0].rank, found[0].rank
	for _, r := range found {
		lowest, highest = min(lowest, r.rank), max(highest, r.rank)
	}
	starts := make([]int, highest-lowest+2)
	eachStretch(g.owners, func(rank, first, end int) { starts[rank-lowest+1] += end - first })
	for i := range starts[1:] {
		starts[i+1] += starts[i]
	}
	ghosts, wanted := make([]uint32, len(g.owners)), make([]uint32, len(g.owners))
	eachStretch(g.owners, func(rank, first, end int) {
		at := starts[rank-lowest]
		for i, owner := range g.owners[first:end] {
			ghosts[at+i], wanted[at+i] = uint32(first+i), owner.position
		}
		starts[rank-lowest] += end - first
	})
	first := 0
	for i, end := range starts[:len(starts)-1] { // Each start has moved to its end.
		if end > first {
			g.ghosts.add(lowest+i, ghosts[first:end])
		}
		first = end
	}
	return wanted
}

// eachStretch visits the stretches of places that have one rank.
func eachStretch(places []place, visit func(rank, first, end int)) {
	for first, end := 0, 0; first < len(places); first = end {
		rank := places[first].rank
		for end < len(places) && places[end].rank == rank {
			end++
		}
		visit(int(rank), first, end)
	}
}

func (s *side) add(rank int, positions []uint32) {
	consecutive := true
	for i := 1; i < len(positions) && consecutive; i++ {
		consecutive = positions[i] == positions[i-1]+1
	}
	s.partners = append(s.partners, partner{rank, positions, consecutive})
}

// tellOwners sends each owner the positions that this rank wants of it, and so gives the owned side its partners.
func (g *Ghosts) tellOwners(m *phase.Messenger, wanted []uint32) error {
	if err := m.Begin(); err != nil {
		return err
	}
	for _, p := range g.ghosts.partners {
		if err := phase.Append(m.To(p.rank), wanted[:len(p.positions)]...); err != nil {
			return err
		}
		wanted = wanted[len(p.positions):]
	}
	if err := m.Send(); err != nil {
		return err
	}
	for message, err := range m.Messages() {
		if err != nil {
			return err
		}
		positions := make([]uint32, message.Len()/4)
		if err := phase.ReadInto(positions, message); err != nil {
			return err
		}
		g.owned.add(message.Sender(), positions)
	}
	return nil
}

// mostRepeats is the most times that the partners other than rank name one position.
func (s side) mostRepeats(rank int) (repeats int) {
	var lists [][]uint32
	total := 0
	for _, p := range s.partners {
		if p.rank != rank {
			lists, total = append(lists, p.positions), total+len(p.positions)
		}
	}
	const positionsPerCopy = 64 // Up to this many, counting at every position is quicker than sorting.
	if s.length <= positionsPerCopy*total && total <= math.MaxUint32 {
		counts, most := make([]uint32, s.length), uint32(0)
		for _, list := range lists {
			for _, position := range list {
				counts[position]++
				most = max(most, counts[position])
			}
		}
		return int(most)
	}
	all := sortByKey(slices.Concat(lists...), func(position *uint32) uint64 { return uint64(*position) })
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
	return int(g.owners[ghost].rank), int(g.owners[ghost].position)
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
