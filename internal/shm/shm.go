// Package shm makes files that live in memory, and maps scattered pages of one
// side by side, so that they can be sent or received as a single buffer.
package shm

import (
	"errors"
	"fmt"
	"sync/atomic"
)

// ErrUnsupported is what Create returns on a system without such files.
var ErrUnsupported = errors.New("shared-memory files need Linux")

// Span is a range of a file, in bytes.
type Span struct {
	Offset, Len int
}

// mappings counts those that the process holds through this package.
var mappings atomic.Int64

// reserve books n mappings, and leaves a quarter of the kernel's limit to the
// rest of the process: the Go runtime dies when it cannot map memory.
func reserve(n int) error {
	limit := mappingLimit() / 4 * 3
	if held := mappings.Add(int64(n)); held > limit {
		mappings.Add(int64(-n))
		return fmt.Errorf("the process would hold %d memory mappings, and the limit is %d (three quarters of vm.max_map_count)", held, limit)
	}
	return nil
}
