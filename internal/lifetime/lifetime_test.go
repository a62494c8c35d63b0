package lifetime

import (
	"errors"
	"runtime"
	"slices"
	"sync"
	"testing"
)

// interrupter closes its channel at the first Interrupt.
type interrupter struct {
	once        sync.Once
	interrupted chan struct{}
}

func (i *interrupter) Interrupt() { i.once.Do(func() { close(i.interrupted) }) }
func (*interrupter) Resume()      {}

func newComm(j *Job, concurrent bool) (*Comm, <-chan struct{}) {
	c, i := new(Comm), &interrupter{interrupted: make(chan struct{})}
	j.Add(c, i, i, concurrent)
	return c, i.interrupted
}

func TestCloseFreesOnlyAfterCallsHaveLeft(t *testing.T) {
	j := new(Job)
	c, interrupted := newComm(j, false)
	entry, err := c.Enter()
	if err != nil {
		t.Fatal(err)
	}
	left := false
	go func() {
		<-interrupted
		left = true
		entry.Leave()
	}()
	frees := 0
	for range 2 {
		err = errors.Join(err, c.Close(func() error {
			if frees++; !left {
				t.Error("the communicator was freed under a call in flight")
			}
			return nil
		}))
	}
	if err != nil || frees != 1 {
		t.Errorf("two Closes freed %d times: %v", frees, err)
	}
	if _, err := c.Enter(); !errors.Is(err, ErrClosedComm) || !errors.Is(c.BeginCollective(), ErrClosedComm) {
		t.Errorf("a closed communicator admitted a call: %v", err)
	}
}

func TestAWaitMayFollowCloseUntilTheJobEnds(t *testing.T) {
	j := new(Job)
	c, _ := newComm(j, true)
	if err := c.Close(func() error { return nil }); err != nil {
		t.Fatal(err)
	}
	entry, err := c.Reenter()
	if err != nil || !entry.AfterClose() {
		t.Fatalf("after Close: %v, %v", entry.AfterClose(), err)
	}
	entry.Leave()
	if err := j.End(); err != nil {
		t.Fatal(err)
	}
	if _, err := c.Reenter(); !errors.Is(err, ErrEnded) {
		t.Errorf("after End: %v", err)
	}
	if late, _ := newComm(j, true); !late.Closed() {
		t.Error("a communicator made after End is open")
	}
}

type runner func() error

func (r runner) Run() error { return r() }

func TestTasksRunInOrder(t *testing.T) {
	for _, concurrent := range []bool{false, true} {
		c, _ := newComm(new(Job), concurrent)
		var order []int
		tasks := make([]Task, 5)
		for i := range tasks {
			c.Queue.Push(&tasks[i], runner(func() error { order = append(order, i); return nil }))
			if !concurrent && !tasks[i].Done() {
				t.Error("a task was left to a goroutine that is not allowed")
			}
		}
		if c.Queue.Finish(nil); !slices.Equal(order, []int{0, 1, 2, 3, 4}) || !c.Queue.Idle() {
			t.Errorf("the order was %v", order)
		}
	}
}

func TestATaskThatExitsDoesNotStopTheQueue(t *testing.T) {
	c, _ := newComm(new(Job), true)
	var exits, next Task
	running := make(chan struct{})
	c.Queue.Push(&exits, runner(func() error { close(running); runtime.Goexit(); return nil }))
	<-running
	c.Queue.Push(&next, runner(func() error { return nil }))
	if c.Queue.Finish(&next); !errors.Is(exits.Err(), ErrGoexit) || next.Err() != nil {
		t.Errorf("the errors are %v and %v", exits.Err(), next.Err())
	}
}

func TestMappingOf(t *testing.T) {
	data := make([]byte, 30)
	high, low := NewMapping(data[20:]), NewMapping(data[:10])
	defer high.Close()
	for at, want := range map[int]*Mapping{0: low, 9: low, 10: nil, 19: nil, 20: high, 29: high} {
		if MappingOf(data[at:]) != want {
			t.Errorf("byte %d is in the wrong mapping", at)
		}
	}
	if low.Close(); !low.Closed() || high.Closed() || MappingOf(data) != nil || MappingOf(data[20:]) != high {
		t.Error("Close did not close exactly its own mapping")
	}
}
