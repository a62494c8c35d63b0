package engine

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// A network runs all ranks on one goroutine. It matches transfers as MPI does, and
// completes them one at a time, in any order. Nothing on it can wait.
type network struct {
	rng                  *rand.Rand
	eager                bool // a send that need not wait for its receive is copied and done
	sends, receives      map[route][]*transfer
	matched              [][2]*transfer
	unasked, mostUnasked int // bytes that have been copied and not yet received
}

type route struct{ from, to, tag int }

type transfer struct {
	buf  []byte
	done bool
}

func (r *transfer) Test() (transport.Status, bool, error) {
	return transport.Status{Bytes: len(r.buf)}, r.done, nil
}

func (r *transfer) Wait() (transport.Status, error) {
	return transport.Status{}, errors.New("a task waited")
}

func newNetwork(seed uint64) *network {
	return &network{rng: rand.New(rand.NewPCG(seed, 0)), eager: seed%2 == 0, sends: map[route][]*transfer{}, receives: map[route][]*transfer{}}
}

func (n *network) post(queues map[route][]*transfer, way route, r *transfer) (transport.Request, error) {
	if queues[way] = append(queues[way], r); len(n.sends[way]) > 0 && len(n.receives[way]) > 0 {
		n.matched = append(n.matched, [2]*transfer{n.sends[way][0], n.receives[way][0]})
		n.sends[way], n.receives[way] = n.sends[way][1:], n.receives[way][1:]
	}
	return r, nil
}

func (n *network) deliver() bool {
	if len(n.matched) == 0 {
		return false
	}
	i := n.rng.IntN(len(n.matched))
	from, into := n.matched[i][0], n.matched[i][1]
	if n.matched = slices.Delete(n.matched, i, i+1); from.done {
		n.unasked -= len(from.buf)
	}
	into.buf, from.done, into.done = into.buf[:copy(into.buf, from.buf)], true, true
	return true
}

type port struct {
	*network
	rank int
}

func (p port) Isend(buf []byte, to, tag int) (transport.Request, error) {
	if !p.eager {
		return p.Issend(buf, to, tag)
	}
	p.unasked += len(buf)
	p.mostUnasked = max(p.mostUnasked, p.unasked)
	return p.post(p.sends, route{p.rank, to, tag}, &transfer{slices.Clone(buf), true})
}

func (p port) Issend(buf []byte, to, tag int) (transport.Request, error) {
	return p.post(p.sends, route{p.rank, to, tag}, &transfer{buf: buf})
}

func (p port) Irecv(buf []byte, from, tag int) (transport.Request, error) {
	return p.post(p.receives, route{from, p.rank, tag}, &transfer{buf: buf})
}

func (p port) Max([]int64) error { return errors.New("a task agreed on something") }

func (n *network) comms(hostOf []int) (comms []*Comm) {
	hosts := topology.New(hostOf)
	for rank := range hostOf {
		comms = append(comms, newJob(config.Auto).NewComm(port{n, rank}, rank, hosts))
	}
	return comms
}

// drive gives the tasks turns at random, and reports whether they all finish.
func (n *network) drive(tasks ...*Task) bool {
	for idle := 0; idle < 2; {
		for range 1 + n.rng.IntN(4) {
			tasks[n.rng.IntN(len(tasks))].Progress()
		}
		if n.deliver() {
			idle = 0
			continue
		}
		idle++
		for _, task := range tasks {
			task.Progress()
		}
	}
	return !slices.ContainsFunc(tasks, func(t *Task) bool { return !t.done() })
}

// runShuffled has two calls under way, of which the second is judged.
func (tr *trial[T]) runShuffled() (err error) {
	n := newNetwork(tr.shuffle)
	var earlier, tasks []*Task
	for rank, c := range n.comms(tr.hostOf) {
		first, _, _ := tr.start(c)
		task, _, out := tr.start(c)
		earlier, tasks, tr.outputs[rank] = append(earlier, first), append(tasks, task), out
	}
	if !n.drive(slices.Concat(tasks, earlier)...) {
		return fmt.Errorf("%v on hosts %v waits for ever", tr.call, tr.hostOf)
	}
	for rank := 0; rank < len(tasks) && err == nil; rank++ {
		tr.stats[rank], err = tasks[rank].Close()
	}
	return err
}

func TestTheOrderOfDeliveryChangesNothing(t *testing.T) {
	rng, compressed := rand.New(rand.NewPCG(7, 7)), 0
	for i := range 160 {
		tr := randomTrial[float32](rng, engineCalls[i%len(engineCalls)])
		if i%3 == 0 {
			tr.Bound = codec.Rel(1e-3) // whose range travels in the messages
		}
		tr.mustHold(t)
		want := tr.outputs
		for range 3 {
			tr.shuffle = rng.Uint64()
			tr.mustHold(t)
			if !slices.EqualFunc(want, tr.outputs, func(a, b []float32) bool { return bytes.Equal(memory.Bytes(a), memory.Bytes(b)) }) {
				t.Fatalf("%v on hosts %v within %v gives other bits under seed %d", tr.call, tr.hostOf, tr.Bound, tr.shuffle)
			}
		}
		if tr.ratio() > 1.5 {
			compressed++
		}
	}
	if compressed < 20 {
		t.Errorf("only %d trials compressed", compressed)
	}
}

func TestLongMessagesInAnyOrder(t *testing.T) {
	for i, call := range engineCalls {
		tr := trial[float32]{call: call, hostOf: []int{0, 1, 2, 0}, inputs: windInputs(4, 1<<20), root: 1, shuffle: uint64(i + 1)}
		tr.mustHold(t)
	}
}

func TestADirectTaskNeedsNothingMoreOfARankThatHasStarted(t *testing.T) {
	for _, call := range engineCalls {
		tr := trial[float32]{call: call, hostOf: []int{0, 1, 2, 0}, inputs: windInputs(4, 1<<19), Request: Request{Direct: true}}
		tr.prepare()
		n := newNetwork(1)
		var tasks []*Task
		for _, c := range n.comms(tr.hostOf) {
			task, _, _ := tr.start(c)
			tasks = append(tasks, task)
		}
		for rank, task := range tasks {
			if !n.drive(task) {
				t.Errorf("in %v, rank %d cannot finish alone", call, rank)
			}
		}
	}
}

func TestASlowReceiverHoldsLittle(t *testing.T) {
	for _, values := range []int{1 << 9, 1 << 23} {
		n := newNetwork(2)
		root, buf := n.comms([]int{0, 1})[0], memory.Bytes(windInputs(1, values)[0])
		d := inPlace(buf, 4)
		d.Level = fast
		for calls := 0; n.drive(root.Start(Request{Call: config.Bcast}, d)); calls++ {
			if calls > 10_000 {
				t.Fatal("the sender never waits")
			}
		}
		if n.mostUnasked == 0 || n.mostUnasked > 5<<20 {
			t.Errorf("in calls of %d values, the receiver held %d bytes", values, n.mostUnasked)
		}
	}
}
