// Package speedup times a call plain and compressed, checks the results,
// and presents them.
package speedup

import (
	"slices"
	"time"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/data/datafile"
	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/plain"
)

// Sweep is every combination of some sizes and bounds, each at some levels.
type Sweep struct {
	Call   config.Call
	Field  datafile.Array
	Sizes  []int // of a rank's input, in bytes
	Bounds []codec.Bound
	Levels []codec.Level
}

// Case is the measurements for one size, link and bound.
type Case struct {
	Bytes int         `json:"bytes"`
	Link  Link        `json:"link_bits_per_second,omitempty"`
	Bound codec.Bound `json:"bound"`
	// Allowed and LargestError are relative under a pointwise bound.
	Allowed float64 `json:"allowed_error"`
	Rounds  int     `json:"rounds"`
	Paths   []Path  `json:"paths"` // plain, then each level
}

// Path is the measurements for one way to make a call.
type Path struct {
	Name    string  `json:"path"`
	Seconds float64 `json:"seconds"`
	Speedup float64 `json:"speedup"`
	// WireBytes is summed over the ranks. For the plain path it is what the
	// compressed one would have sent raw, since MPI does not say what it sends.
	WireBytes    int64   `json:"wire_bytes"`
	LargestError float64 `json:"largest_error"`
}

// Right reports whether every result was within the bound.
func (c Case) Right() bool {
	return !slices.ContainsFunc(c.Paths, func(p Path) bool { return p.LargestError > c.Allowed })
}

// Run is collective. It gives each case to done, on all ranks, when it is measured.
func (s Sweep) Run(t transport.Comm, done func(Case)) error {
	_, goroutines := t.(transport.Sleeper)
	settings, pool := config.Default(), channel.NewPool(!goroutines)
	r := &rank{t: t, plain: plain.New(t), engine: engine.NewJob(&settings, nil, pool).Over(t)}
	if s.Call == config.Send {
		if err := r.openPosts(pool); err != nil {
			return err
		}
	}
	if s.Field.Float32 != nil {
		return sweep(s, r, s.Field.Float32, done)
	}
	return sweep(s, r, s.Field.Float64, done)
}

func sweep[T codec.Float](s Sweep, r *rank, field []T, done func(Case)) error {
	for _, bytes := range s.Sizes {
		j := newJob(r, s.Call, field, bytes)
		for _, b := range s.Bounds {
			c, err := j.measure(b, s.Levels)
			if err != nil {
				return err
			}
			done(c)
		}
	}
	return nil
}

const (
	leastRounds, mostRounds = 2, 25
	secondsPerCase          = 1.0
)

// measure lets the paths take turns, and gives each its lower quartile. The
// first round warms them up, and is the one that is checked.
func (j *job[T]) measure(b codec.Bound, levels []codec.Level) (Case, error) {
	c := Case{Bytes: j.count * memory.SizeOf[T](), Bound: b, Allowed: j.allowed(b), Paths: []Path{{Name: "plain"}}}
	calls := []func() error{j.runPlain}
	for _, l := range levels {
		c.Paths = append(c.Paths, Path{Name: l.String()})
		calls = append(calls, func() error { return j.runCompressed(b, l) })
	}
	for i, call := range calls {
		if err := j.inspect(&c, i, call); err != nil {
			return c, err
		}
	}
	times := make([][]float64, len(calls))
	for spent := 0.0; c.Rounds < leastRounds || c.Rounds < mostRounds && spent < secondsPerCase; c.Rounds++ {
		for i, call := range calls {
			seconds, err := j.time(call)
			if err != nil {
				return c, err
			}
			times[i], spent = append(times[i], seconds), spent+seconds
		}
	}
	for i := range c.Paths {
		slices.Sort(times[i])
		c.Paths[i].Seconds = times[i][c.Rounds/4]
		c.Paths[i].Speedup = c.Paths[0].Seconds / c.Paths[i].Seconds
	}
	return c, nil
}

// inspect makes one call on a path, and notes its error and its bytes.
func (j *job[T]) inspect(c *Case, path int, call func() error) error {
	if _, err := j.time(call); err != nil {
		return err
	}
	worst, err := j.agree(transport.Max, j.largestError(c.Bound))
	if c.Paths[path].LargestError = worst[0]; err != nil || path == 0 {
		return err
	}
	sent, err := j.agree(transport.Sum, float64(j.stats.Raw), float64(j.stats.Wire))
	c.Paths[0].WireBytes, c.Paths[path].WireBytes = int64(sent[0]), int64(sent[1])
	return err
}

// time starts the ranks together, and gives the time of the slowest.
func (j *job[T]) time(call func() error) (float64, error) {
	j.reset()
	if _, err := j.agree(transport.Max, 0); err != nil {
		return 0, err
	}
	start := time.Now()
	if err := call(); err != nil {
		return 0, err
	}
	longest, err := j.agree(transport.Max, max(time.Since(start), 1).Seconds())
	return longest[0], err
}
