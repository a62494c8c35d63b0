package check

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

// balance is what one end of a flow has counted by the end of the job.
type balance struct {
	flowKey
	messages    int    // sent, less received
	lastType    TypeID // of the last message sent
	uncountable bool   // an error has spoilt the counts of the whole communicator
}

// Totals adds up the balances of all ranks, to find the messages that were never received.
type Totals struct {
	mu  sync.Mutex
	all []balance
}

// add takes one goroutine rank's balances, so that those ranks need not wait for each other.
func (a *Totals) add(own []balance) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.all = append(a.all, own...)
}

// gatherTotals adds up the balances of processes on rank 0, which fails if a message was never received. It is
// collective, and closes t.
func gatherTotals(t transport.Comm, own []balance) error {
	if t.Rank() != 0 {
		return cmp.Or(t.Send(memory.Bytes(own), 0, balanceTag), t.Close())
	}
	for range t.Size() - 1 {
		message, s, err := t.Mprobe(transport.AnySource, balanceTag, true)
		if err != nil {
			return err
		}
		theirs := make([]balance, s.Bytes/memory.SizeOf[balance]())
		if err := message.Recv(memory.Bytes(theirs)); err != nil {
			return err
		}
		own = append(own, theirs...)
	}
	return cmp.Or((&Totals{all: own}).Unreceived(), t.Close())
}

// Unreceived fails if a message was never received. All ranks must have been closed.
func (a *Totals) Unreceived() error {
	balances, uncountable := map[flowKey]int{}, map[uint64]bool{}
	for _, each := range a.all {
		balances[each.flowKey] += each.messages
		uncountable[each.comm] = uncountable[each.comm] || each.uncountable
	}
	senders := slices.DeleteFunc(a.all, func(each balance) bool {
		return each.messages <= 0 || balances[each.flowKey] <= 0 || uncountable[each.comm]
	})
	if len(senders) == 0 {
		return nil
	}
	total := 0
	for _, each := range senders {
		total += balances[each.flowKey]
	}
	first := slices.MinFunc(senders, func(a, b balance) int { return cmp.Or(a.to-b.to, a.from-b.from, a.tag-b.tag) })
	more := ""
	if total > 1 {
		more = fmt.Sprintf(", and %d more went unreceived in the job", total-1)
	}
	return fmt.Errorf("rank %d never received the %v that rank %d sent with tag %d%s", first.to, first.lastType, first.from, first.tag, more)
}
