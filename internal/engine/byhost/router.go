package byhost

import (
	"math"
	"math/bits"
	"time"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/selector"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// The limits of the plans.
const (
	LeastUnit    = 16       // the longest block of the smallest class
	LongestBlock = 1 << 20  // in a Bcast or an Allgather
	LongestPart  = 16 << 10 // in any other call; longer messages gain nothing by being joined
	mostRoom     = 16 << 20 // the scratch memory of one communicator
	// messageBytes is what a lane should carry at most. Open MPI's TCP transport sends up to 64 KiB without first asking
	// the receiver.
	messageBytes = 64<<10 - 1<<10
	mostPlans    = 256 // that a communicator keeps
)

// Suits reports whether a communicator has several hosts, and several ranks on one of them.
func Suits(hosts *topology.Hosts) bool { return hosts.Count() > 1 && hosts.Most > 1 }

// Enabled reports whether the settings allow any plan.
func Enabled(s *config.Settings) bool { return s.Mode.Compresses() && s.AdaComp == nil }

// Limit is the largest size, as the engine counts it, of a call that a plan may take. In a call that is sized by pair
// it is the longest part. In mode always, and in a sum that Skein adds in its own order, a plan takes only what is too
// small for the engine.
func Limit(s *config.Settings, ownOrder bool) int {
	if ownOrder || s.Mode == config.Always {
		return max(s.MinBytes, 1) - 1
	}
	return math.MaxInt
}

// Class is a set of calls on one communicator that take the same route. All ranks put a call in the same class.
type Class struct {
	Call    config.Call // config.NumCalls for a Barrier
	Pattern Pattern
	Varying bool // the blocks' lengths differ
	Ordered bool // as in [Spec]
	Bounded bool // set where calls with a bound and without one may meet, since their usual routes differ in speed
	// Size and Width are the bytes in an element and in a float of a sum whose usual route has an unknown order, and
	// otherwise 0. That order may depend on the length, so Unit is then the exact length.
	Size, Width uint8
	// Unit is the longest block, as [UnitFor] rounds it. Where the ranks have no length in common it is the call's [Limit]
	// or LongestPart, whichever is less, and a rank that has a block longer than [Route.Unit] vetoes the call.
	Unit int32
}

// UnitFor is the Unit of the class of calls whose longest block has some length.
func UnitFor(bytes int) int32 {
	return 1 << bits.Len(uint(min(max(bytes, LeastUnit), 2*LongestBlock)-1))
}

func (c Class) sizedByPair() bool { return c.Varying && c.Pattern != Allgather }

// Peers is what a router needs of its front door.
type Peers interface {
	// Sum is collective. It replaces each value by its sum over the ranks.
	Sum(values []int64) error
	// Reserve makes the communicator's scratch memory at least that long, or reports false. It does not communicate.
	Reserve(bytes int) bool
	// Adds is collective. It makes a sum of the class by the usual route, with term in every float, and reports whether
	// every float of the result equals sum.
	Adds(c Class, term, sum float64) (bool, error)
}

// Router picks the routes of one communicator's calls, and keeps its plans. One goroutine uses it at a time.
type Router struct {
	hosts    *topology.Hosts
	rank     int
	peers    Peers
	always   bool
	counters *report.Counters
	routes   map[Class]*Route
	plans    map[Spec]*Plan
}

// NewRouter makes the router of a communicator that [Suits]. It does not communicate. counters may be nil.
func NewRouter(s *config.Settings, counters *report.Counters, hosts *topology.Hosts, rank int, peers Peers) *Router {
	return &Router{hosts: hosts, rank: rank, peers: peers, always: s.Mode == config.Always, counters: counters}
}

// Route says how a class's next calls are made. It is the same on all ranks, except for Elapsed.
type Route struct {
	Calls   int  // the number of calls that it holds for; the caller counts them down, and then calls [Router.Renew]
	Planned bool // they run the plan
	Unit    int  // the longest block that the plan has room for
	// Timed asks for a Barrier by the usual route before and after the call, and for the call's time in Elapsed.
	Timed   bool
	Elapsed time.Duration

	class     Class
	spec      Spec
	postponed bool
	prepared  bool
	trial     selector.Trial
}

// Vetoed follows a call that ran the plan for nothing. It brings the next trial nearer.
func (r *Route) Vetoed() { r.Calls -= (r.Calls + 7) / 8 }

// FirstCalls is the number of a class's calls that take the usual route before the first trial, so that rare calls and
// short-lived communicators pay for none.
func FirstCalls(s *config.Settings) int {
	if s.Mode == config.Always {
		return 0
	}
	return 12
}

// A call with blocks under shortUnit bytes takes about as long as the barriers that a trial puts round it, unless it is
// an Alltoall. So its first trial comes shortCalls later.
const shortUnit, shortCalls = 8 << 10, 200

// Route gives a class's route. A new one holds for the given number of calls.
func (r *Router) Route(c Class, firstCalls int) *Route {
	route := r.routes[c]
	if route == nil {
		if r.routes == nil {
			r.routes, r.plans = map[Class]*Route{}, map[Spec]*Plan{}
		}
		route = &Route{Calls: firstCalls, class: c}
		r.routes[c] = route
	}
	return route
}

// Plan gives the plan of a route that is Planned.
func (r *Router) Plan(route *Route, root int) *Plan {
	spec := route.spec
	if spec.Pattern.Rooted() {
		spec.Root = root
	}
	plan := r.plans[spec]
	if plan == nil {
		if len(r.plans) == mostPlans {
			clear(r.plans)
		}
		plan = New(r.hosts, r.rank, spec)
		r.plans[spec] = plan
	}
	return plan
}

// Renew sets a route whose calls are used up. It is collective, and may wait for all ranks.
func (r *Router) Renew(route *Route) (err error) {
	if c := route.class; !route.postponed && !r.always && c.Pattern != Alltoall && c.Unit < shortUnit {
		route.postponed, route.Calls = true, shortCalls
		return nil
	}
	if !route.prepared {
		if route.prepared, err = r.prepare(route); !route.prepared {
			route.Calls = math.MaxInt32
			return err
		}
	}
	if r.always {
		route.Planned, route.Calls = true, math.MaxInt32
		return nil
	}
	return r.continueTrial(route)
}

func (r *Router) continueTrial(route *Route) (err error) {
	t := &route.trial
	if route.Calls = 0; route.Timed {
		route.Calls, err = t.Record(route.Elapsed/time.Duration(r.hosts.Ranks()), r.peers.Sum)
	}
	switch route.Timed, route.Planned = route.Calls == 0, t.Won; {
	case route.Timed:
		route.Planned, route.Calls = t.Next(), 1
	case t.Won:
		r.counters.AddHostPlans(report.HostPlans{Won: 1})
	default:
		r.counters.AddHostPlans(report.HostPlans{Lost: 1})
	}
	return err
}

// prepare reports whether all ranks can run a class's plan, and get the usual route's result by it.
func (r *Router) prepare(route *Route) (bool, error) {
	c, ranks := route.class, r.hosts.Ranks()
	route.Unit = int(c.Unit)
	if c.sizedByPair() {
		route.Unit = min(route.Unit, mostRoom/32/ranks)
	}
	longest := LongestPart
	if c.Pattern == Bcast || c.Pattern == Allgather {
		longest = LongestBlock
	}
	if route.Unit > longest || c.Pattern > Allreduce && c.Pattern != Bcast && ranks*route.Unit > mostRoom/2 {
		return false, nil
	}
	route.spec = SpecFor(r.hosts, c)
	room := rootedRoom(c.Pattern, ranks, route.Unit)
	if !c.Pattern.Rooted() {
		room = r.Plan(route, 0).Room(route.Unit)
	}
	if ok, err := r.all(room <= mostRoom && r.peers.Reserve(room)); !ok {
		r.counters.AddHostPlans(report.HostPlans{NoMemory: 1})
		return false, err
	}
	if c.Width == 0 {
		return true, nil
	}
	return r.proveOrder(c)
}

// proveOrder reports whether a class's usual route adds in the order of recursive doubling, on all ranks.
func (r *Router) proveOrder(c Class) (bool, error) {
	right := true
	for term, sum := range probes(r.hosts.Ranks(), r.rank) {
		adds, err := r.peers.Adds(c, term, sum)
		if err != nil {
			return false, err
		}
		right = right && adds
	}
	right, err := r.all(right)
	if !right {
		r.counters.AddHostPlans(report.HostPlans{OtherOrder: 1})
	}
	return right, err
}

// all is collective, and reports whether something holds on all ranks.
func (r *Router) all(holds bool) (bool, error) {
	failures := []int64{1}
	if holds {
		failures[0] = 0
	}
	err := r.peers.Sum(failures)
	return err == nil && failures[0] == 0, err
}

// SpecFor gives the spec of a class's plan, for root 0. It takes the fewest lanes that keep the messages between two
// hosts within messageBytes, and a carrier's blocks within a few times a rank's own.
func SpecFor(hosts *topology.Hosts, c Class) Spec {
	const typicalPart, mostTimesOwn = 2 << 10, 8
	s, unit, most := Spec{Pattern: c.Pattern, Varying: c.Varying, Ordered: c.Ordered}, int(c.Unit), hosts.Most
	if c.sizedByPair() {
		unit = min(unit, typicalPart)
	}
	switch c.Pattern {
	case Alltoall:
		s.Lanes = max(most*most*unit/messageBytes, (most*most-1)/(mostTimesOwn*hosts.Ranks())) + 1
	case Allgather:
		s.Lanes = hosts.Ranks()/2*unit/messageBytes + 1
	default:
	}
	s.Lanes = min(s.Lanes, most)
	return s
}
