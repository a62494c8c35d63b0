package halo

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
)

// PlanConfig says how to exchange. All ranks pass the same.
type PlanConfig struct {
	Method Method
	// Star fills only the ghosts on faces, which is all that a stencil with taps
	// along the axes reads. Edges and corners are left alone.
	Star bool
	// Barrier adds a barrier before each exchange, so that the timers do not count waiting for a rank that arrives
	// late.
	Barrier bool
	// Reverse adds each ghost into the cell that it stands for, instead of filling it,
	// and leaves the ghosts as they are. Start reads them, and Finish adds them in an
	// order that does not depend on timing. It is exact, and its method is Pack.
	Reverse bool
}

func (cfg PlanConfig) check(bound codec.Bound) error {
	switch {
	case cfg.Reverse && cfg.Method != Pack:
		return fmt.Errorf("the method %v cannot add: Reverse takes auto or pack", cfg.Method)
	case cfg.Reverse && bound.Kind() != codec.KindExact:
		return fmt.Errorf("a cell's sum of several ghosts could break the bound %v: Reverse takes none", bound)
	}
	return errors.Join(cfg.Method.check(), bound.Validate())
}

// Plan fills the ghosts of some fields from the ranks that own them, again and
// again, without allocating. It never changes an owned cell, nor a ghost beyond a
// bounded side. [PlanConfig.Reverse] and [NewMovePlan] make plans that do other
// work. One goroutine uses a plan at a time.
type Plan struct {
	comm    *skein.Comm // the plan's own
	cfg     PlanConfig
	method  exchanger // nil once closed
	started bool
	watch   stopwatch
	detach  []func(abandoned error) // one function for each of its arrays, which removes the plan from it
	hazards []*hazards              // of the fields whose ghosts the plan fills or adds; nil outside checking mode
}

// exchanger is a method, ready to run.
type exchanger interface {
	start(w *stopwatch) error
	finish(w *stopwatch) error
	close() error
}

// oneStepExchanger is an exchanger that has a quicker way than start and then finish, where nothing comes between.
type oneStepExchanger interface {
	exchange(w *stopwatch) error
}

// setup is what every method is built from.
type setup struct {
	layout  *Layout
	comm    *skein.Comm
	star    bool
	reverse bool
	opts    []skein.CallOption
	bound   codec.Bound
}

// NewPlan plans the exchange of all the fields of a. It is collective.
//
// With [skein.Within], each ghost arrives within the bound of its owner's value. With or without a bound, ghosts
// are compressed only where the job's [skein.Mode] says so. A rel bound applies to each field's own range, so for
// an array of several fields it needs the method Pack, or OneSided, which is exact.
//
// On several ranks, Auto times the methods by exchanging a's ghosts. Where compression matters, fill a with real
// values first. Integer cells take no bound.
func NewPlan[T skein.Number](a *Array[T], cfg PlanConfig, opts ...skein.CallOption) (*Plan, error) {
	p, err := newPlan(a.layout, withCells[T](0, a.fields).ints(a.align), cfg, opts, cmp.Or(a.checkField(0), checkBound[T](opts)), a.newExchanger, a.likelyMethod)
	if err != nil {
		return nil, callError("NewPlan", err)
	}
	for field := range a.hazards {
		p.hazards = append(p.hazards, &a.hazards[field])
	}
	a.adopt(p)
	return p, nil
}

func checkBound[T skein.Number](opts []skein.CallOption) error {
	if t, bound := typeOf[T](), skein.BoundOf(opts...); (t.Kind == "i" || t.Kind == "u") && bound.Kind() != codec.KindExact {
		return fmt.Errorf("the bound %v needs floats, and the cells are %v", bound, t)
	}
	return nil
}

// adopt makes the array's Close close p too, unless p is closed first.
func (a *Array[T]) adopt(p *Plan) {
	a.plans = append(a.plans, p)
	p.detach = append(p.detach, func(abandoned error) {
		_ = a.recordFailure(abandoned)
		a.plans = slices.DeleteFunc(a.plans, func(q *Plan) bool { return q == p })
	})
}

// builder makes a method's exchanger. It is collective, and fails on every rank or on none.
type builder func(*setup, Method) (exchanger, error)

// newPlan is collective, and fails unless the ranks have the same layout, id, cfg and bound. guess gives the method for
// Auto on an untimed layout, and may be nil if cfg names a method.
func newPlan(l *Layout, id fingerprint, cfg PlanConfig, opts []skein.CallOption, refusal error, build builder, guess func(*setup) Method) (*Plan, error) {
	if cfg.Reverse && cfg.Method == Auto {
		cfg.Method = Pack
	}
	s := &setup{layout: l, star: cfg.Star, reverse: cfg.Reverse, opts: opts, bound: skein.BoundOf(opts...)}
	err := errors.Join(refusal, cfg.check(s.bound))
	id = id.ints(int(l.id), int(cfg.Method), int(s.bound.Kind()), int(math.Float64bits(s.bound.Value()))).flags(cfg.Star, cfg.Barrier, cfg.Reverse)
	if err := agree(l.comm, err, "the array, its layout, the PlanConfig or bound", id); err != nil {
		return nil, err
	}
	if s.comm, err = l.comm.Dup(); err != nil {
		return nil, fmt.Errorf("each open plan has a communicator of its own: %w", err)
	}
	if cfg.Method == Auto && l.untimed {
		cfg.Method = guess(s)
	}
	p := &Plan{comm: s.comm, cfg: cfg}
	if cfg.Method == Auto {
		p.method, p.cfg.Method, err = quickest(s, build)
	} else {
		p.method, err = build(s, cfg.Method)
	}
	if err != nil {
		return nil, errors.Join(err, s.comm.Close())
	}
	return p, nil
}

// Method is the method in use, never Auto.
func (p *Plan) Method() Method { return p.cfg.Method }

// Exchange is Start and then Finish. It is collective.
func (p *Plan) Exchange() error { return callError("Exchange", p.exchange()) }

func (p *Plan) exchange() error {
	x, ok := p.method.(oneStepExchanger)
	if !ok {
		if err := p.start(); err != nil {
			return err
		}
		return p.finish()
	}
	if err := p.begin(); err != nil {
		return err
	}
	return p.end(x.exchange(&p.watch))
}

// Start begins an exchange. It is collective. Until Finish, the caller may read
// owned cells and write interior ones, and must not touch the ghosts. Checking mode holds it to that.
func (p *Plan) Start() error { return callError("Start", p.start()) }

// Finish waits until the ghosts are filled. It is collective: with several plans
// in progress, all ranks finish them in the same order.
func (p *Plan) Finish() error { return callError("Finish", p.finish()) }

var errPlanClosed = fmt.Errorf("the plan or its array: %w", skein.ErrClosed)

func (p *Plan) start() error {
	if err := p.begin(); err != nil {
		return err
	}
	err := p.method.start(&p.watch)
	p.setStarted(err == nil)
	return err
}

// setStarted records whether an exchange is in progress. A reverse exchange has read its ghosts when Start returns,
// and so leaves the caller free.
func (p *Plan) setStarted(started bool) {
	if started != p.started && !p.cfg.Reverse {
		for _, h := range p.hazards {
			h.exchanging.Store(started)
		}
	}
	p.started = started
}

// begin checks that an exchange may start, and starts the stopwatch.
func (p *Plan) begin() error {
	switch {
	case p.method == nil:
		return errPlanClosed
	case p.started:
		return errors.New("an exchange is in progress: call Finish first")
	case slices.ContainsFunc(p.hazards, func(h *hazards) bool { return h.exchanging.Load() }):
		return errors.New("another plan is exchanging one of the fields: call its Finish first")
	case p.cfg.Barrier:
		if err := p.comm.Barrier(); err != nil {
			return err
		}
	}
	p.watch.restart()
	return nil
}

func (p *Plan) finish() error {
	switch {
	case p.method == nil:
		return errPlanClosed
	case !p.started:
		return errors.New("no exchange is in progress: call Start first")
	}
	p.setStarted(false)
	p.watch.restart()
	return p.end(p.method.finish(&p.watch))
}

// end records an exchange that ended with err, and returns err.
func (p *Plan) end(err error) error {
	if err != nil {
		return err
	}
	for i := 0; i < len(p.hazards) && !p.cfg.Reverse; i++ {
		p.hazards[i].staleCorners.Store(p.cfg.Star)
	}
	p.watch.Exchanges++
	return nil
}

// Close releases the plan's mappings and communicator, and does nothing a second
// time. It is collective, but does not wait for the other ranks. An exchange in
// progress is abandoned, which is an error.
func (p *Plan) Close() error {
	if p.method == nil {
		return nil
	}
	var err error
	if p.started {
		err = errors.New("an exchange was in progress, and has been abandoned: call Finish first")
	}
	p.setStarted(false)
	for _, detach := range p.detach {
		detach(err)
	}
	err = errors.Join(err, p.method.close(), p.comm.Close())
	p.method = nil
	return callError("Close", err)
}

func (a *Array[T]) newExchanger(s *setup, m Method) (exchanger, error) {
	switch {
	case m == Pack:
		return packGhosts(s, a.allFields())
	case m == OneSided:
		return newReader(s, a)
	case s.bound.Kind() == codec.KindRel && a.fields > 1:
		return nil, fmt.Errorf("the method %v sends %d fields in one message, and the bound %v needs each field's own range: "+
			"use auto or pack, an abs or pointwise bound, or an array for each field", m, a.fields, s.bound)
	case m != Runs && a.file == nil:
		return nil, fmt.Errorf("the method %v needs an array in shared memory, and this one is on the heap: %w", m, a.unmapped)
	}
	return newPipeline(s, a, m)
}

// link is a neighbor that shares ghosts with this rank.
type link struct {
	side Point
	rank int
}

func (s *setup) links() []link { return s.layout.links(s.star) }

// links lists the neighbors, this rank among them where an axis wraps onto it.
func (l *Layout) links(star bool) []link {
	var links []link
	for i := range signCount(l.dims) {
		side := signsAt(i, l.dims)
		if g := l.group(side); side == (Point{}) || g.lo == g.hi || star && side.nonZero() > 1 {
			continue
		}
		if rank := l.Neighbor(side); rank != skein.NoRank {
			links = append(links, link{side, rank})
		}
	}
	return links
}

// tag is the tag of all messages that travel toward a side. They match in the order sent.
func (s *setup) tag(toward Point) int { return signIndex(toward, s.layout.dims) }
