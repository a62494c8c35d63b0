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
	return l.TakeUnlocked(create)
}

// Put keeps a value that is no longer in use.
func (l *FreeList[T]) Put(x *T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.PutUnlocked(x)
}

// TakeUnlocked is Take without the lock, for a list that its owner already
// guards against concurrent use.
func (l *FreeList[T]) TakeUnlocked(create func() *T) *T {
	last := len(l.idle) - 1
	if last < 0 {
		return create()
	}
	x := l.idle[last]
	l.idle[last], l.idle = nil, l.idle[:last]
	return x
}

// PutUnlocked is Put without the lock.
func (l *FreeList[T]) PutUnlocked(x *T) {
	if l.idle == nil {
		// Whole cache lines: short arrays of different goroutines' lists would share one.
		l.idle = make([]*T, 0, 16)
	}
	if l.Limit == 0 || len(l.idle) < l.Limit {
		l.idle = append(l.idle, x)
	}
}
