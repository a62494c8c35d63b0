package memory

import "sync"

// FreeList keeps scratch values between uses. A sync.Pool would lose them at
// every second garbage collection, and calls would allocate again. The zero
// value is ready to use, and safe for concurrent use.
type FreeList[T any] struct {
	// Limit is the most values that are kept. Zero means no limit.
	Limit int

	mu   sync.Mutex
	idle []*T
}

// Take returns the value that was last put, or else a new one from create.
func (l *FreeList[T]) Take(create func() *T) *T {
	l.mu.Lock()
	defer l.mu.Unlock()
	last := len(l.idle) - 1
	if last < 0 {
		return create()
	}
	x := l.idle[last]
	l.idle[last], l.idle = nil, l.idle[:last]
	return x
}

// Put keeps a value that is no longer in use.
func (l *FreeList[T]) Put(x *T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.Limit == 0 || len(l.idle) < l.Limit {
		l.idle = append(l.idle, x)
	}
}
