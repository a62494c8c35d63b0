package pending

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

// A trace counts what happens to the operations of one queue.
type trace struct {
	t                          *testing.T
	begun, completed, advances int
	mostRunning                int
}

// A fake is done at its third advance.
type fake struct {
	*trace
	number, advanced int
}

func (f *fake) Begin() {
	if f.number != f.begun {
		f.t.Errorf("operation %d began after %d others", f.number, f.begun)
	}
	f.begun++
}

func (f *fake) Advance() bool {
	f.advances, f.advanced, f.mostRunning = f.advances+1, f.advanced+1, max(f.mostRunning, f.begun-f.number)
	return f.advanced == 3
}

func (f *fake) Complete() {
	if f.number != f.completed {
		f.t.Errorf("operation %d completed after %d others", f.number, f.completed)
	}
	f.completed++
}

func TestWorkIsLinearInThePendingOperations(t *testing.T) {
	const n = 5000
	for eager, running := range map[bool]int{false: 1, true: n} {
		s, q, tr := Set{Count: new(atomic.Int32)}, new(Queue), &trace{t: t}
		for i := range n {
			s.Add(q, &fake{trace: tr, number: i}, eager)
		}
		if q.AllBegun() != eager {
			t.Errorf("where eager is %v, %d operations began when they were added", eager, tr.begun)
		}
		for s.Count.Load() > 0 {
			s.Pass()
		}
		if tr.completed != n || tr.advances != 3*n || tr.mostRunning != running || len(s.queues) > 0 {
			t.Errorf("where eager is %v: %+v, and %d queues are left", eager, tr, len(s.queues))
		}
	}
}

func TestAPassSkipsALockedQueue(t *testing.T) {
	s, queues, traces := Set{Count: new(atomic.Int32)}, new([2]Queue), [2]*trace{{t: t}, {t: t}}
	for i := range queues {
		s.Add(&queues[i], &fake{trace: traces[i]}, false)
	}
	queues[0].Lock()
	defer queues[0].Unlock()
	for range 3 {
		s.Pass()
	}
	if traces[0].advances != 0 || traces[1].completed != 1 {
		t.Errorf("the locked queue has %+v, and the other %+v", traces[0], traces[1])
	}
}

func TestThreadsAddAndPassTogether(t *testing.T) {
	const n = 2000
	s := Set{Count: new(atomic.Int32)}
	var threads sync.WaitGroup
	traces := [4]*trace{{t: t}, {t: t}, {t: t}, {t: t}}
	for _, tr := range traces {
		threads.Go(func() {
			q := new(Queue)
			for i := range n {
				s.Add(q, &fake{trace: tr, number: i}, false)
				for range i % 7 { // so that the queue is sometimes empty
					s.Pass()
				}
			}
			for s.Count.Load() > 0 {
				if !s.Pass() {
					runtime.Gosched()
				}
			}
		})
	}
	threads.Wait()
	for _, tr := range traces {
		if tr.completed != n {
			t.Errorf("%d of %d operations completed", tr.completed, n)
		}
	}
}
