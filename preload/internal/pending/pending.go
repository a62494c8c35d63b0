// Package pending holds the non-blocking and persistent collectives that are under way in the
// drop-in, and moves them on. The operations of one communicator wait in a queue, of which only the
// first has to be running. So a waiting one holds no buffers, and costs a pass no time.
package pending

import (
	"slices"
	"sync"
	"sync/atomic"
)

// Operation is one run of a collective.
type Operation interface {
	// Begin posts its first transfers. The queue is locked.
	Begin()
	// Advance does what can be done without waiting, and reports whether it is done. The queue is locked.
	Advance() bool
	// Complete tells the program that it is done. The queue is not locked.
	Complete()
}

// Queue is the operations of one communicator, which begin and complete in the order in which they
// were added. The zero value is empty.
type Queue struct {
	// Mutex guards the queue, and whatever its operations share.
	sync.Mutex
	operations []Operation // the oldest first
	begun      int         // how many of them have begun
	inSet      bool
}

// AllBegun reports whether no operation is waiting to begin. The caller holds the lock.
func (q *Queue) AllBegun() bool { return q.begun == len(q.operations) }

// takeDone removes the first operation and returns it, if it is done. left says that the queue
// is empty, and has left its set. It never waits for the lock, since this thread may hold one of MPI's.
func (q *Queue) takeDone() (done Operation, left bool) {
	if !q.TryLock() {
		return nil, false
	}
	defer q.Unlock()
	if len(q.operations) == 0 {
		q.inSet = false
		return nil, true
	}
	first := q.operations[0]
	if q.begun == 0 {
		first.Begin()
		q.begun++
	}
	if !first.Advance() {
		return nil, false
	}
	q.operations[0], q.operations, q.begun = nil, q.operations[1:], q.begun-1
	return first, false
}

// Set is the queues of one rank that have operations. Any number of threads may use it.
type Set struct {
	// Count is the number of operations that have not completed. It is set before any is added.
	Count *atomic.Int32

	mu    sync.Mutex
	added []*Queue // since the last pass

	passing sync.Mutex
	queues  []*Queue
}

// Add puts an operation in a queue. It begins at once if the queue was empty, or if eager
// is set, which it is for all operations of a queue or for none.
func (s *Set) Add(q *Queue, o Operation, eager bool) {
	s.Count.Add(1)
	q.Lock()
	defer q.Unlock()
	if q.operations = append(q.operations, o); eager || len(q.operations) == 1 {
		o.Begin()
		q.begun++
	}
	if !q.inSet {
		q.inSet = true
		s.mu.Lock()
		s.added = append(s.added, q)
		s.mu.Unlock()
	}
}

// Pass moves every queue on as far as it can go now. It reports false if another thread is making a pass.
func (s *Set) Pass() bool {
	if !s.passing.TryLock() {
		return false
	}
	defer s.passing.Unlock()
	s.mu.Lock()
	s.queues = append(s.queues, s.added...)
	clear(s.added)
	s.added = s.added[:0]
	s.mu.Unlock()
	s.queues = slices.DeleteFunc(s.queues, s.completeDone)
	return true
}

// completeDone completes the operations at the front of a queue that are done, and reports whether that emptied it.
func (s *Set) completeDone(q *Queue) bool {
	for {
		done, left := q.takeDone()
		if done == nil {
			return left
		}
		done.Complete()
		s.Count.Add(-1)
	}
}
