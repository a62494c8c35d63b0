package codec

import (
	"runtime"
	"sync"

	"github.com/skein-hpc/skein/internal/segment"
)

// idle holds the coders not in use. A sync.Pool would lose them at every
// second garbage collection, and calls would allocate again.
var idle struct {
	sync.Mutex
	stack []*segment.Coder
}

var maxIdle = 2*runtime.NumCPU() + 2

func acquire() *segment.Coder {
	idle.Lock()
	defer idle.Unlock()
	last := len(idle.stack) - 1
	if last < 0 {
		return new(segment.Coder)
	}
	c := idle.stack[last]
	idle.stack = idle.stack[:last]
	return c
}

func release(c *segment.Coder) {
	idle.Lock()
	defer idle.Unlock()
	if len(idle.stack) < maxIdle {
		idle.stack = append(idle.stack, c)
	}
}
