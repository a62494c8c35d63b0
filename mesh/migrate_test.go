package mesh_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein"
	. "github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/mesh"
	"github.com/skein-hpc/skein/phase"
)

type item struct {
	From, To int32
	Number   int8
}

func checkMigration(m *phase.Messenger, seed uint64) {
	c, random := m.Comm(), rand.New(rand.NewPCG(seed, 1))
	var items, want []item
	var owners []int
	for from := range c.Size() {
		lowest, spread := random.IntN(c.Size()), 1+random.IntN(c.Size())
		for number := range random.IntN(3) * random.IntN(60) {
			it := item{int32(from), int32((lowest + random.IntN(spread)) % c.Size()), int8(number)}
			if from == c.Rank() {
				items, owners = append(items, it), append(owners, int(it.To))
			}
			if int(it.To) == c.Rank() {
				want = append(want, it)
			}
		}
	}
	Check(m.SetOrdered(false))
	for _, dst := range [][]item{nil, make([]item, 3, 1000), items} {
		got := Must(mesh.Migrate(m, dst, items, owners))
		Assert(slices.Equal(got, want), "the items are %v, want %v", got, want)
	}
}

func TestRandomMigrations(t *testing.T) {
	for seed := range 24 {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			onRanks(t, 1+seed%12, func(m *phase.Messenger) { checkMigration(m, uint64(seed)) })
		})
	}
}

func badMigration(m *phase.Messenger) {
	c, items := m.Comm(), []int{7, 8}
	for _, bad := range []int{skein.NoRank, c.Size()} {
		owners := []int{0, 0}
		if c.Rank() == 0 {
			owners[1] = bad
		}
		kept, err := mesh.Migrate(m, items, items, owners)
		Refused(err, "mesh: Migrate: ", fmt.Sprintf("owners[1] is %d, outside the communicator's ranks 0 to %d", bad, c.Size()-1))
		Equal(kept, []int{7, 8})
	}
	Refused(ErrorOf(mesh.Migrate(m, nil, items, []int{0})), "there are 2 items and 1 owners")
	Refused(ErrorOf(mesh.Migrate(m, nil, []string{"a"}, []int{0})), "pointers")
	Refused(ErrorOf(mesh.Migrate(m, nil, []struct{}{{}}, []int{0})), "has no size")
}

func TestItemsOfAnotherSizeAreRefused(t *testing.T) {
	onRanks(t, 2, func(m *phase.Messenger) {
		if m.Comm().Rank() == 0 {
			Refused(ErrorOf(mesh.Migrate[int64](m, nil, nil, nil)), "rank 1 sent 4 bytes, and an item of int64 has 8")
		} else {
			Must(mesh.Migrate(m, nil, []int32{1}, []int{0}))
		}
	}, skein.WithCheck(false))
}
