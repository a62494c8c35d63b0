//go:build cgo && linux

package conformance

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func TestACLibraryUsesTheHandle(t *testing.T) {
	program := filepath.Join(t.TempDir(), "lender")
	testenv.Run(t, testenv.Job{Limit: 5 * time.Minute}, testenv.Tool(t, "go"), "build", "-o", program, "./testdata/lender").OK(t)
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		options := []string{"testdata/borrower.c", "-shared", "-fPIC"}
		if m.System() && m.Family == testenv.OpenMPI {
			hdf5 := testenv.Run(t, testenv.Job{}, testenv.Tool(t, "pkg-config"), "--cflags", "--libs", "hdf5-openmpi").OK(t).Stdout
			options = append(append(options, "-DWITH_HDF5"), strings.Fields(hdf5)...)
		}
		out := m.Run(t, testenv.Job{Ranks: 3}, program, m.Compile(t, options...), filepath.Join(t.TempDir(), "ranks")).OK(t).Output()
		for _, want := range []string{"rank 0 of 1 got 100", "rank 0 of 2 got 201", "rank 1 of 2 got 200"} {
			if !strings.Contains(out, want) {
				t.Errorf("%q is not in\n%s", want, out)
			}
		}
	})
}

func TestGoroutineRanksHaveNoHandle(t *testing.T) {
	err := skein.RunLocal(t.Context(), 2, func(c *skein.Comm) error { return errorOf(c.Handle()) })
	refused(err, "Handle: the ranks are goroutines")
}
