package lifetime

import (
	"errors"
	"sync"
	"sync/atomic"
)

// ErrGoexit is the error of a rank or a task whose goroutine called [runtime.Goexit], as t.Fatal does.
var ErrGoexit = errors.New("its goroutine exited without returning")

// Runner is the work of a [Task].
type Runner interface{ Run() error }

// Task is one non-blocking collective in a [Queue]. It may be pushed again once it is done.
type Task struct {
	work Runner
	done atomic.Bool
	err  error
	next *Task
}

// Done reports whether the task has run.
func (t *Task) Done() bool { return t.done.Load() }

// Err is the error of a task that is done.
func (t *Task) Err() error { return t.err }

// Queue runs a communicator's non-blocking collectives in the order in which they were started.
// A worker goroutine runs them while there are any. A caller that waits for one runs it itself,
// if the worker has not started it.
type Queue struct {
	unfinished atomic.Int32

	mu         sync.Mutex
	changed    sync.Cond
	head, tail *Task
	executing  bool
	hasWorker  bool
	worker     func() // made once, since a go statement with arguments allocates; nil if no second goroutine is allowed
}

func (q *Queue) init(concurrent bool) {
	if q.changed.L = &q.mu; !concurrent {
		return
	}
	q.worker = func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		defer func() { q.hasWorker = false }()
		for q.head != nil {
			q.step()
		}
	}
}

// Idle reports whether every task is done.
func (q *Queue) Idle() bool { return q.unfinished.Load() == 0 }

// Push queues work as t. Where the transport allows no second goroutine, it also runs it.
func (q *Queue) Push(t *Task, work Runner) {
	t.work, t.err = work, nil
	t.done.Store(false)
	q.mu.Lock()
	q.unfinished.Add(1)
	if q.head == nil {
		q.head = t
	} else {
		q.tail.next = t
	}
	q.tail = t
	if q.worker != nil && !q.hasWorker {
		q.hasWorker = true
		go q.worker()
	}
	if q.mu.Unlock(); q.worker == nil {
		q.Finish(t)
	}
}

// Finish returns once t is done, or all tasks are if t is nil.
func (q *Queue) Finish(t *Task) {
	if q.Idle() {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for !q.Idle() && (t == nil || !t.Done()) {
		q.step()
	}
}

// step runs the first task, or waits for the goroutine that is running one. The caller holds q.mu.
func (q *Queue) step() {
	if q.executing {
		q.changed.Wait()
		return
	}
	t := q.head
	q.head, t.next, q.executing = t.next, nil, true
	q.mu.Unlock()
	defer func() { // A combine function may end the goroutine, as t.Fatal does.
		q.mu.Lock()
		q.executing = false
		t.done.Store(true)
		q.unfinished.Add(-1)
		q.changed.Broadcast()
	}()
	t.err = ErrGoexit
	t.err = t.work.Run()
}
