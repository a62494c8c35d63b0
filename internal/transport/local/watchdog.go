package local

import (
	"errors"
	"fmt"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/skein-hpc/skein/internal/transport"
)

const (
	watchInterval = 100 * time.Millisecond
	jobLabel      = "skein.job"
	// reportedWaits is the most waits that the report of a deadlock describes.
	reportedWaits = 32
)

// watchdog looks for waits that can never end.
type watchdog struct {
	world *world
	parks uint64 // how often the ranks had gone to sleep, as of the last inspection
}

// sleeper is a copy of what a sleeping request waits for.
type sleeper struct {
	comm      *Comm
	kind      requestKind
	peer, tag int
	oneOfMany bool
	site      site
}

// inspect returns an error if the job cannot finish. It judges the job only if
// no rank has gone to sleep since the last inspection, and is cheap otherwise.
func (d *watchdog) inspect() error {
	returned := make([]bool, len(d.world.ranks))
	running := 0
	for rank := range returned {
		if returned[rank] = d.world.ranks[rank].returned.Load(); !returned[rank] {
			running++
		}
	}
	if !d.world.check && running == len(returned) {
		return nil
	}
	sleepers, parks, all := d.sleepers(returned)
	if parks != d.parks {
		d.parks = parks
		return nil
	}
	judged := map[*group]bool{}
	for _, s := range sleepers {
		if s.oneOfMany {
			continue
		}
		if s.kind == inBarrier {
			if judged[s.comm.group] {
				continue
			}
			judged[s.comm.group] = true
		}
		if rank, ok := s.abandoned(returned); ok {
			return &transport.RankError{Rank: rank, Err: fmt.Errorf("it returned while %v", s)}
		}
	}
	if (d.world.check || running == 1) && all && len(sleepers) > 0 && !d.someGoroutineCanRun() {
		if again, parks, _ := d.sleepers(returned); parks == d.parks && len(again) == len(sleepers) {
			return describeDeadlock(sleepers)
		}
	}
	return nil
}

// sleepers lists the sleeping requests, and tells if each rank that has not returned has one.
func (d *watchdog) sleepers(returned []bool) (list []sleeper, parks uint64, all bool) {
	all = true
	for rank := range d.world.ranks {
		p, before := &d.world.ranks[rank], len(list)
		p.mu.Lock()
		parks += p.parks
		for _, r := range p.parked {
			if r.state.Load() == asleep && r.role != aside && !returned[rank] {
				s := sleeper{comm: r.owner, kind: r.kind, peer: r.peer, tag: r.tag, oneOfMany: r.role == oneOfMany}
				if r.site != nil {
					s.site = *r.site
				}
				list = append(list, s)
			}
		}
		p.mu.Unlock()
		all = all && (returned[rank] || len(list) > before)
	}
	return list, parks, all
}

// someGoroutineCanRun reports whether any goroutine of the job, a rank or one
// that a rank started, is waiting neither for a message nor for another
// goroutine.
func (d *watchdog) someGoroutineCanRun() bool {
	var profile strings.Builder
	if err := pprof.Lookup("goroutine").WriteTo(&profile, 1); err != nil {
		return true
	}
	waits := []string{"local.(*world).park", "sync.(*WaitGroup).Wait", "sync.(*Cond).Wait"}
	mark := fmt.Sprintf("%q:%q", jobLabel, d.world.label)
	for stack := range strings.SplitSeq(profile.String(), "\n\n") {
		if strings.Contains(stack, mark) && !slices.ContainsFunc(waits, func(wait string) bool { return strings.Contains(stack, wait) }) {
			return true
		}
	}
	return false
}

// awaited lists, by their numbers in the world, the ranks that s waits for.
func (s sleeper) awaited() []int {
	switch {
	case s.kind == inBarrier:
		ranks := s.comm.absent(s.tag)
		for i, rank := range ranks {
			ranks[i] = s.comm.members[rank]
		}
		return ranks
	case s.peer == transport.AnySource:
		return nil
	}
	return []int{s.comm.members[s.peer]}
}

// abandoned finds a rank that s waits for and that has returned.
func (s sleeper) abandoned(returned []bool) (rank int, ok bool) {
	for _, rank := range s.awaited() {
		if returned[rank] {
			return rank, true
		}
	}
	return 0, false
}

func (s sleeper) String() string {
	whom := "any rank"
	if ranks := s.awaited(); len(ranks) > 1 {
		whom = fmt.Sprintf("rank %d and %d more", ranks[0], len(ranks)-1)
	} else if len(ranks) == 1 {
		whom = fmt.Sprint("rank ", ranks[0])
	}
	call, ownTag := s.site.describe()
	switch {
	case !ownTag || s.kind == inBarrier:
	case s.tag == transport.AnyTag:
		whom += " with any tag"
	default:
		whom += fmt.Sprint(" with tag ", s.tag)
	}
	rank := s.comm.members[s.comm.rank]
	switch s.kind {
	case inBarrier:
		return fmt.Sprintf("rank %d waits in a collective for %s%s", rank, whom, call)
	case sending:
		return fmt.Sprintf("rank %d waits to send to %s%s", rank, whom, call)
	default:
		return fmt.Sprintf("rank %d waits to receive from %s%s", rank, whom, call)
	}
}

func describeDeadlock(sleepers []sleeper) error {
	var text strings.Builder
	text.WriteString("deadlock:")
	for _, s := range sleepers[:min(len(sleepers), reportedWaits)] {
		fmt.Fprintf(&text, "\n\t%v", s)
	}
	if more := len(sleepers) - reportedWaits; more > 0 {
		fmt.Fprintf(&text, "\n\tand %d more", more)
	}
	return errors.New(text.String())
}
