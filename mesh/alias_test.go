package mesh_test

import (
	"slices"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/mesh"
	"github.com/skein-hpc/skein/phase"
)

func TestMigrateIntoOwners(t *testing.T) {
	err := skein.RunLocal(t.Context(), 3, func(c *skein.Comm) error {
		m, err := phase.New(c)
		if err != nil {
			return err
		}
		owners := []int{2, 1, 0}
		got, err := mesh.Migrate(m, owners, []int{12, 11, 10}, owners)
		if want := slices.Repeat([]int{10 + c.Rank()}, 3); !slices.Equal(got, want) {
			t.Errorf("rank %d got %v, want %v", c.Rank(), got, want)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
