package skein

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
)

// account is what one end of a flow has counted by the end of the job.
type account struct {
	flowKey
	balance int
	element typeID // at the sender
	void    bool   // for its whole communicator
}

// accounts joins those of all ranks, to find the messages that were never received.
type accounts struct {
	mu  sync.Mutex
	all []account
}

// add is how goroutine ranks hand theirs in, without waiting for each other.
func (a *accounts) add(_ transport.Comm, own []account) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.all = append(a.all, own...)
	return nil
}

// gatherAccounts is collective. It gives rank 0 the verdict.
func gatherAccounts(t transport.Comm, own []account) error {
	if t.Rank() != 0 {
		return cmp.Or(t.Send(memory.Bytes(own), 0, accountTag), t.Close())
	}
	for range t.Size() - 1 {
		message, s, err := t.Claim(transport.AnySource, accountTag, true)
		if err != nil {
			return err
		}
		theirs := make([]account, s.Bytes/memory.SizeOf[account]())
		if err := message.Recv(memory.Bytes(theirs)); err != nil {
			return err
		}
		own = append(own, theirs...)
	}
	return cmp.Or((&accounts{all: own}).unreceived(), t.Close())
}

func (a *accounts) unreceived() error {
	balances, void := map[flowKey]int{}, map[uint64]bool{}
	for _, each := range a.all {
		balances[each.flowKey] += each.balance
		void[each.comm] = void[each.comm] || each.void
	}
	senders := slices.DeleteFunc(a.all, func(each account) bool {
		return each.balance <= 0 || balances[each.flowKey] <= 0 || void[each.comm]
	})
	if len(senders) == 0 {
		return nil
	}
	total := 0
	for _, each := range senders {
		total += balances[each.flowKey]
	}
	first := slices.MinFunc(senders, func(a, b account) int { return cmp.Or(a.to-b.to, a.from-b.from, a.tag-b.tag) })
	more := ""
	if total > 1 {
		more = fmt.Sprintf(", and %d more went unreceived in the job", total-1)
	}
	return fmt.Errorf("rank %d never received the %v that rank %d sent with tag %d%s", first.to, first.element, first.from, first.tag, more)
}
