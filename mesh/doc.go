// Package mesh serves unstructured data: meshes, graphs, sparse matrices and particles.
//
// [Partition] chooses a rank for each point, and [Migrate] moves items to their ranks. [NewGhosts] finds the owners
// of the indices that a rank needs, and a [Plan] then fills those ghosts, or adds them to their owners, many times.
//
// The calls that do not know their partners in advance run phases on a [phase.Messenger], which must be between
// phases. One Messenger serves any number of calls, and is left in its default, ordered mode.
package mesh

import "fmt"

// failed puts the name of a call before its error, if there is one.
func failed(call string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("mesh: %s: %w", call, err)
}
