//go:build linux

package dropin

import (
	"testing"

	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

func TestLargeCountFormsWorkWhereMPILacksThem(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		m.Run(t, testenv.Job{Ranks: 2, Env: []string{preload(t)}}, compile(t, m, "wide")).OK(t)
	})
}
