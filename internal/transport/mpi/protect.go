//go:build cgo && linux

package mpi

import (
	"os"
	"slices"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

// registeringDevices are those through which MPI may register memory for a message
// within a host: KNEM, and the network cards of verbs, Slingshot and Aries.
var registeringDevices = []string{"/dev/knem", "/dev/infiniband", "/dev/cxi0", "/dev/kgni0"}

// protect makes c safe for buffers on Go's heap, by staging them if MPI may cache registrations. It is collective, and
// stages on all ranks or on none, since they must agree on whether there are windows.
func protect(c *comm) (transport.Comm, error) {
	registers := c.hosts.Count() > 1 || slices.ContainsFunc(registeringDevices, exists)
	exposed := make([]bool, c.Size())
	if err := c.allgather(memory.Bytes(exposed), memory.Bytes([]bool{registers && c.CachesRegistrations()})); err != nil {
		return nil, err
	}
	if slices.Contains(exposed, true) {
		return stage(c), nil
	}
	return c, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
