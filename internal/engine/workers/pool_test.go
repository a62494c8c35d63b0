package workers

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

type counted struct {
	Item
	times  int
	busy   *[4]atomic.Bool
	clash  bool
	worker int
}

func (c *counted) Do(worker int) {
	c.times, c.worker = c.times+1, worker
	if worker > 0 {
		c.clash = c.clash || c.busy[worker].Swap(true)
		c.busy[worker].Store(false)
	}
}

func TestWorkIsDoneOnceByAnyOwnersWorkers(t *testing.T) {
	const rounds = 200
	pool, busy := New(4), new([4]atomic.Bool)
	var owners sync.WaitGroup
	for range 3 {
		owners.Go(func() {
			all := make([]counted, 2*queueLen)
			spare := counted{busy: busy}
			for round := range rounds {
				for i := range all {
					all[i].busy = busy
					pool.Offer(&all[i].Item, &all[i])
				}
				for round == 0 && pool.Done() == 0 { // Otherwise the owners might do all the work.
					pool.Offer(&spare.Item, &spare)
					runtime.Gosched()
					spare.Wait()
				}
				for i := range all {
					all[i].Wait()
				}
			}
			for i := range all {
				if all[i].times != rounds || all[i].clash {
					t.Errorf("work was done %d times in %d rounds; two had one worker's number: %v", all[i].times, rounds, all[i].clash)
					return
				}
			}
		})
	}
	owners.Wait()
}

func TestWorkersComeAndGo(t *testing.T) {
	pool, deadline := New(2), time.Now().Add(time.Minute)
	for range 3 {
		c := counted{busy: new([4]atomic.Bool)}
		pool.Offer(&c.Item, &c)
		for !c.Finished() || pool.atWork[0].Load() {
			if runtime.Gosched(); time.Now().After(deadline) {
				t.Fatal("the worker never came, or never left")
			}
		}
		if c.worker != 1 {
			t.Errorf("worker %d did it", c.worker)
		}
	}
}

// Tasks are recycled through lists that all ranks of a process share, and their items with them.
// A worker's number picks an encoder, so only the workers of one pool may serve one task.
func TestAnItemLeftInOnePoolsQueueIsNotTakenFromAnother(t *testing.T) {
	first, second := New(2), New(2)
	first.atWork[0].Store(true) // so that no worker starts by itself
	second.atWork[0].Store(true)
	c := counted{busy: new([4]atomic.Bool)}
	first.Offer(&c.Item, &c)
	c.Wait()
	second.Offer(&c.Item, &c)
	for len(first.queue) > 0 {
		first.work(0)
	}
	if c.Finished() {
		t.Fatal("a worker of the first pool did work that was offered to the second")
	}
	for len(second.queue) > 0 {
		second.work(0)
	}
	if !c.Finished() || c.times != 2 || c.worker != 1 {
		t.Errorf("the work was done %d times, last by worker %d", c.times, c.worker)
	}
}
