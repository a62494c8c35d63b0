package selector

import (
	"math"
	"time"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport/topology"
)

// Route is the way that a call takes, the same on all ranks.
type Route struct {
	Compress bool
	Why      report.Reason // if it is not compressed
	// Timed says that the call is part of a trial, so [Router.End] must follow it.
	Timed bool
	// Skip is the number of further calls like this one that are certain to be plain. The caller makes those without
	// asking [Router.Begin]. Calls are alike if their sizes lie between the same powers of two. It is zero if the
	// request has NoSkip.
	Skip int

	class   *timedClass
	request Request
	start   time.Time
}

// Router picks the routes of one communicator's calls, one at a time.
type Router struct {
	selector *Selector
	hosts    *topology.Hosts
	agreer   Agreer
	now      func() time.Time
	classes  map[class]*timedClass // made at first need, which most communicators never have
	barrier  [1]int64
}

// Agreer lets the ranks of a communicator agree on times.
type Agreer interface {
	// Max is collective. It replaces each value by the largest of all ranks'.
	Max(values []int64) error
}

// NewRouter makes the router of one communicator. It does not communicate.
func (s *Selector) NewRouter(hosts *topology.Hosts, a Agreer) Router {
	return Router{selector: s, hosts: hosts, agreer: a, now: time.Now}
}

// RuledOut reports whether the settings and the hosts alone make such a call plain.
func (r *Router) RuledOut(call config.Call, bytes int) (report.Reason, bool) {
	switch s := r.selector.settings; {
	case !s.Mode.Compresses():
		return report.Off, true
	case !call.SizedByPair() && bytes < max(s.MinBytes, 1):
		return report.TooSmall, true
	case r.hosts.Count() == 1 && (s.Mode == config.Auto || r.hosts.Ranks() == 1):
		return report.OneHost, true
	}
	return 0, false
}

// routedByTrial reports whether a call's route is learnt by timing both routes. That is impossible for three kinds of
// call. In a non-blocking one the ranks cannot wait to agree on times. In one that is sized by pair they have no size
// in common. And an exact sum would change its bits with the route.
func routedByTrial(q *Request) bool {
	return !q.Call.NonBlocking() && !q.Call.SizedByPair() && !q.exactSum()
}

// Begin gives a call's route, the same on all ranks. It is collective, and waits for the other ranks before a timed call.
func (r *Router) Begin(q Request) (Route, error) {
	s := r.selector
	switch why, out := r.RuledOut(q.Call, q.Bytes); {
	case out:
		return Route{Why: why}, nil
	case s.settings.Mode == config.Always:
		return Route{Compress: true}, nil
	case q.exactSum():
		return r.byLayout(&q), nil
	case s.leftToSockets(&q, r.hosts.Ranks()):
		return plainForever(&q, report.Sockets), nil
	case s.Threshold(q.Call, q.Bound) == math.MaxInt:
		return Route{Why: report.DidNotPay}, nil
	case q.Call.SizedByPair():
		return Route{Compress: true}, nil
	case !routedByTrial(&q):
		return r.byModel(q), nil
	}
	return r.byTrial(&q)
}

// plainForever is the route of a class of calls that will never be compressed.
func plainForever(q *Request, why report.Reason) Route {
	if q.NoSkip {
		return Route{Why: why}
	}
	return Route{Why: why, Skip: forever}
}

// byLayout routes an exact sum. The route fixes the order of adding, so it follows from the ranks and the
// hosts, and from nothing measured. The engine takes the sum unless its plan sends more than MPI's would.
func (r *Router) byLayout(q *Request) Route {
	const unit = 1 << 20 // Both loads are in proportion to the length.
	if l := loadOf(q.Call, unit, r.hosts, q.Direct); l.link > l.plainLink {
		return plainForever(q, report.NoProgress)
	}
	return Route{Compress: true}
}

// byModel routes a call by the model's forecast. It gives a whole class of calls one route, which a skip count needs.
func (r *Router) byModel(q Request) Route {
	worthwhile := func() bool {
		plain, compressed := r.selector.forecast(&q, 1<<(q.class().size-1), r.hosts)
		return pays(plain, compressed)
	}
	if worthwhile() {
		return Route{Compress: true}
	}
	if q.Direct = false; worthwhile() {
		return plainForever(&q, report.NoProgress)
	}
	return plainForever(&q, report.DidNotPay)
}

// timedClass is a class of calls whose route a [Trial] picks.
type timedClass struct {
	Trial
	bytes int // the length of call that its times are scaled to
	wait  int // the calls before the next trial
}

// If the first guess is a saving of clearSaving seconds, the first guessedCalls are compressed without a trial.
const clearSaving, guessedCalls = 250e-6, 32

// newTimedClass lets the first guess stand for a first trial, so that a class with few calls pays for none.
func (r *Router) newTimedClass(q *Request) *timedClass {
	c := &timedClass{bytes: q.Bytes, wait: guessedCalls}
	plain, compressed := r.selector.forecast(q, q.Bytes, r.hosts)
	if c.Won = pays(plain-clearSaving, compressed); !c.Won {
		c.wait = c.postpone(firstLook, plain*1e9, compressed*1e9)
	}
	return c
}

func (r *Router) byTrial(q *Request) (Route, error) {
	c := r.classes[q.class()]
	if c == nil {
		if r.classes == nil {
			r.classes = map[class]*timedClass{}
		}
		c = r.newTimedClass(q)
		r.classes[q.class()] = c
	}
	if c.wait == 0 {
		err := r.agreer.Max(r.barrier[:])
		return Route{Compress: c.Next(), Why: report.BeingTimed, Timed: true, class: c, request: *q, start: r.now()}, err
	}
	route := Route{Compress: c.Won, Why: report.DidNotPay}
	if c.wait--; !route.Compress && !q.NoSkip {
		route.Skip, c.wait = c.wait, 0
	}
	return route, nil
}

// End is collective, and learns from a call that was timed.
func (r *Router) End(route Route) (err error) {
	if !route.Timed {
		return nil
	}
	c, q := route.class, &route.request
	scale := float64(c.bytes) / float64(q.Bytes)
	elapsed := time.Duration(float64(r.now().Sub(route.start)) * scale)
	if err := r.agreer.Max(r.barrier[:]); err != nil {
		return err
	}
	if c.wait, err = c.Record(elapsed, r.agreer.Max); c.wait > 0 {
		r.selector.priceCall(q, r.hosts, c.Usual.Seconds()/scale)
	}
	return err
}
