// Package comm decides, alike on all ranks, whether a collective call is
// compressed, and runs and counts it if so. The drop-in and the Go library share it.
package comm

import (
	"math/bits"
	"time"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/collective"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/policy"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/plain"
)

// Choice overrides the settings for one call.
type Choice uint8

// The choices.
const (
	Auto Choice = iota // the settings decide
	Plain
	Fast
	Dense
)

// Request describes a call. All ranks pass the same one, except as noted.
type Request struct {
	Call config.Call
	// Bytes is the call's size. In Alltoallv, Gatherv and Scatterv it is this
	// rank's own, and does not decide the path.
	Bytes int
	Bound codec.Bound
	// Repeatable keeps timing from picking the order of an exact sum.
	Repeatable bool
	// Force may be Fast on some ranks and Dense on others. The Bound of a forced
	// Bcast matters only on the root.
	Force Choice
	// MinPieces is the least number of pieces that the data is cut into.
	MinPieces int
	// MeasureError asks for Stats.MaxError on this rank.
	MeasureError bool
}

// Comm is the compression state of one communicator. It runs one call at a time.
type Comm struct {
	t        transport.Comm
	settings config.Settings
	counters *report.Counters
	oneHost  bool
	now      func() time.Time

	// These are made at first need, which most communicators never have.
	engine   *collective.Engine
	plain    *plain.Comm
	learners map[class]*policy.Learner

	call Call
}

// class is a set of calls for which one choice is likely to be best.
type class struct {
	call  config.Call
	size  uint8 // a power of two
	bound codec.Kind
}

// New wraps a private transport, without communicating. counters may be nil.
func New(t transport.Comm, s config.Settings, counters *report.Counters) *Comm {
	return &Comm{t: t, settings: s, counters: counters, oneHost: t.Hosts().Count() == 1, now: time.Now}
}

// Passes reports whether the settings alone make such a call plain, so that a
// caller who does not count it may skip Begin.
func (c *Comm) Passes(call config.Call, bytes int) bool {
	_, passes := c.ruledOut(call, bytes)
	return passes
}

func (c *Comm) ruledOut(call config.Call, bytes int) (report.Reason, bool) {
	switch s := &c.settings; {
	case s.Mode == config.Off:
		return report.Off, true
	case !sizedByPair(call) && bytes < max(s.MinBytes, 1):
		return report.TooSmall, true
	case c.oneHost && (s.Mode == config.Auto || c.t.Size() == 1):
		return report.OneHost, true
	}
	return 0, false
}

// sizedByPair reports whether only the two ends of a pair know its size.
func sizedByPair(call config.Call) bool {
	return call == config.Alltoallv || call == config.Gatherv || call == config.Scatterv
}

// Begin is collective, and gives all ranks the same path. The caller then makes
// the call, by itself if it is plain, and ends it.
func (c *Comm) Begin(r Request) *Call {
	call := &c.call
	*call = Call{c: c, request: r, why: report.DidNotPay}
	switch why, passes := c.ruledOut(r.Call, r.Bytes); {
	case r.Force == Plain:
		call.why = report.Off
	case r.Force != Auto && c.t.Size() > 1:
		call.choice = policy.Fast + policy.Choice(r.Force-Fast)
	case passes:
		call.why = why
	case c.settings.Mode == config.Always:
		call.choice = policy.Forced(c.settings.Level)
	default:
		call.consult(c.learner(r))
	}
	if call.lesson || c.counters != nil {
		call.start = c.now()
	}
	return call
}

func (c *Comm) learner(r Request) *policy.Learner {
	key := class{call: r.Call, bound: r.Bound.Kind()}
	if !sizedByPair(r.Call) {
		key.size = uint8(bits.Len(uint(r.Bytes)))
	}
	l := c.learners[key]
	if l == nil {
		if c.learners == nil {
			c.learners, c.plain = map[class]*policy.Learner{}, plain.New(c.t)
		}
		l = policy.NewLearner(c.settings.Level)
		c.learners[key] = l
	}
	return l
}
