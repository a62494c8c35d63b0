package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
	"github.com/skein-hpc/skein/skeintest"
)

func expect(c *skein.Comm, path string, triangles, components int) error {
	var out strings.Builder
	err := run(c, path, &out)
	if err == nil && c.Rank() == 0 {
		ranktest.Equal(out.String(), fmt.Sprintf("triangles: %d\ncomponents: %d\n", triangles, components))
	}
	return err
}

func TestEverywhere(t *testing.T) {
	ranktest.Everywhere(t, []int{1, 3}, []ranktest.Case{
		{Name: "tetrahedron", Run: func(c *skein.Comm) error { return expect(c, "testdata/tetrahedron.mtx", 4, 3) }},
	})
}

func TestRealGraphs(t *testing.T) {
	for name, want := range map[string][2]int{
		"karate": {45, 1}, "jagmesh7": {2016, 1}, "bcsstk13": {342_300, 1}, "zenios": {63_103, 1391}, "LFAT5": {0, 3},
	} {
		t.Run(name, func(t *testing.T) {
			path := testenv.Data(t, "graphs/"+name+".mtx")
			skeintest.Run(t, []int{1, 2, 3, 7}, func(_ *testing.T, c *skein.Comm) error { return expect(c, path, want[0], want[1]) })
		})
	}
}

func TestAMissingFileEndsEveryRank(t *testing.T) {
	ranktest.Refused(skein.RunLocal(t.Context(), 3, func(c *skein.Comm) error { return expect(c, "absent.mtx", 0, 0) }), "rank 0", "absent.mtx")
}
