// Package report counts what happened to a rank's calls, sums the counts over
// ranks, and writes them as text or as JSON, with a verdict on what limits the job.
package report

import (
	"sync"
	"time"

	"github.com/skein-hpc/skein/internal/config"
)

// Reason says why a call was not compressed.
type Reason uint8

// The reasons.
const (
	TooSmall Reason = iota
	OneHost
	DidNotPay
	Type
	Operator
	Intercommunicator
	Off        // by the mode, or by AdaComp's rules
	Other      // invalid arguments, ranks outside the world, or no private communicator
	NoProgress // a non-blocking call that could not be kept moving
	BeingTimed // plain MPI's turn in a trial of both routes
	SumOrder   // an exact sum, left to MPI so that it has MPI's own bits
	Sockets    // left to MPI, whose TCP connections the socket layer compresses
	ByHost     // made by a plan in which a host's ranks meet first, and which sends plain bytes

	numReasons Reason = iota
)

// String is the reason's key in the JSON.
func (r Reason) String() string {
	return [numReasons]string{
		"too_small", "one_host", "did_not_pay", "type", "operator", "intercommunicator", "off", "other", "no_progress",
		"being_timed", "sum_order", "sockets", "by_host",
	}[r]
}

// Beyond is a kind of call that Skein counts, and that only the socket layer compresses.
type Beyond uint8

// The kinds, each in all its forms.
const (
	Barrier Beyond = iota
	Scan           // and Exscan
	OneSided
	FileIO

	numBeyond Beyond = iota
)

// String is the kind's key in the JSON.
func (b Beyond) String() string {
	return [numBeyond]string{"barrier", "scan", "one_sided", "file_io"}[b]
}

// Tally is an amount of calls. Every rank's part in a collective is one call.
type Tally struct {
	Calls int64
	Bytes int64         // of the data that the program handed over
	Time  time.Duration // zero for calls that were not timed
}

// Add adds u to t.
func (t *Tally) Add(u Tally) {
	t.Calls += u.Calls
	t.Bytes += u.Bytes
	t.Time += u.Time
}

// Compressed is an amount of calls that took the compressing path.
type Compressed struct {
	Tally
	Raw   int64   // bytes that their messages would have held uncompressed
	Wire  int64   // bytes that their messages held
	Bound float64 // the largest absolute bound
}

func (c *Compressed) add(d Compressed) {
	c.Add(d.Tally)
	c.Raw += d.Raw
	c.Wire += d.Wire
	c.Bound = max(c.Bound, d.Bound)
}

// CallTotals is all that is known of one kind of call.
type CallTotals struct {
	Compressed Compressed
	Passed     [numReasons]Tally
	Traffic    Traffic
}

func (c *CallTotals) add(d *CallTotals) {
	c.Traffic.Add(d.Traffic)
	c.Compressed.add(d.Compressed)
	for r, tally := range d.Passed {
		c.Passed[r].Add(tally)
	}
}

// all is the calls whether compressed or not.
func (c *CallTotals) all() Tally {
	sum := c.Compressed.Tally
	for _, tally := range c.Passed {
		sum.Add(tally)
	}
	return sum
}

// Totals is the counts of one rank or of several. It holds no pointers, so it
// can be sent as its bytes.
type Totals struct {
	Calls  [config.NumCalls]CallTotals
	Beyond [numBeyond]struct {
		Tally
		Traffic Traffic
	}
	Sockets   SocketTotals
	HostPlans HostPlans
	Losses    Losses
	Savings   Savings
	Lengths   Lengths
	Choices   Choices
	Memory    Memory
	Times     [NumActivities]Timed
	Queued    time.Duration // in which a rank was ready to run, and had no core
	Probes    int64         // bytes that Skein sent to measure the link
	InMPI     time.Duration // with Skein's own time in the calls
	Delay     time.Duration // spent compressing, while the link was not busy
	Detour    time.Duration // that MPI's own calls would have taken beyond the time of their traffic

	extremes  extremes
	displaced time.Duration // the part of InMPI in which other ranks computed on the same core
}

// Add merges another rank's counts into t.
func (t *Totals) Add(u *Totals) {
	for c := range t.Calls {
		t.Calls[c].add(&u.Calls[c])
	}
	for b := range t.Beyond {
		t.Beyond[b].Add(u.Beyond[b].Tally)
		t.Beyond[b].Traffic.Add(u.Beyond[b].Traffic)
	}
	t.Sockets.add(&u.Sockets)
	t.HostPlans.Add(u.HostPlans)
	t.Losses.Add(u.Losses, 1)
	t.Savings.add(&u.Savings)
	t.Probes, t.InMPI, t.Delay = t.Probes+u.Probes, t.InMPI+u.InMPI, t.Delay+u.Delay
	t.Detour, t.Queued, t.displaced = t.Detour+u.Detour, t.Queued+u.Queued, t.displaced+u.displaced
	t.Lengths.add(&u.Lengths)
	t.Choices.addAll(u.Choices.list())
	t.Memory.add(u.Memory)
	t.extremes.add(&u.extremes)
	for a, amount := range u.Times {
		t.Times[a] = Timed{t.Times[a].Calls + amount.Calls, t.Times[a].Time + amount.Time}
	}
}

// Counters collects one rank's Totals from any number of goroutines, without
// allocating. The zero value is ready, and a nil *Counters counts nothing.
type Counters struct {
	mu     sync.Mutex
	totals Totals
}

// AddCompressed counts calls that took the compressing path.
func (c *Counters) AddCompressed(call config.Call, amount Compressed) {
	c.update(func(t *Totals) {
		t.Calls[call].Compressed.add(amount)
		t.Lengths.addTally(amount.Tally)
	})
}

// AddPassed counts calls that were not compressed.
func (c *Counters) AddPassed(call config.Call, why Reason, amount Tally) {
	c.update(func(t *Totals) {
		t.Calls[call].Passed[why].Add(amount)
		t.Lengths.addTally(amount)
	})
}

// AddTraffic counts what calls sent between hosts, and how long compressing it held them up.
func (c *Counters) AddTraffic(call config.Call, traffic Traffic, delay time.Duration) {
	c.update(func(t *Totals) {
		t.Calls[call].Traffic.Add(traffic)
		t.Delay += delay
	})
}

// AddDetour counts time that was saved by another algorithm than MPI's, and not by fewer bytes.
func (c *Counters) AddDetour(d time.Duration) { c.update(func(t *Totals) { t.Detour += d }) }

// AddProbes counts bytes that were sent to measure the link.
func (c *Counters) AddProbes(bytes int64) { c.update(func(t *Totals) { t.Probes += bytes }) }

// Totals is a copy of the counts so far.
func (c *Counters) Totals() (totals Totals) {
	c.update(func(t *Totals) { totals = *t })
	return totals
}

func (c *Counters) update(f func(*Totals)) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	f(&c.totals)
}
