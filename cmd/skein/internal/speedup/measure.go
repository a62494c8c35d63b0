// Package speedup times a call of the Go library plain and compressed, checks
// the results, and presents them.
package speedup

import (
	"slices"
	"time"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/data/datafile"
	"github.com/skein-hpc/skein/internal/memory"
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
	Link  config.Link `json:"link_bits_per_second,omitempty"`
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

// run is collective. paths is the plain one, and then one for each level.
func (s *Sweep) run(paths []path, done func(Case)) error {
	if s.Field.Float32 != nil {
		return sweep(s, paths, s.Field.Float32, done)
	}
	return sweep(s, paths, s.Field.Float64, done)
}

func sweep[T codec.Float](s *Sweep, paths []path, field []T, done func(Case)) error {
	for _, bytes := range s.Sizes {
		j := newJob(paths[0].Comm, s.Call, field, bytes)
		for _, b := range s.Bounds {
			c, err := j.measure(paths, b, s.Levels)
			if err != nil {
				return err
			}
			if j.plain.Rank() == 0 {
				done(c)
			}
		}
	}
	return nil
}

const (
	leastRounds, mostRounds = 2, 25
	secondsPerCase          = 1.0
)

// measure times the paths in turn, and gives each the lower quartile of its times.
// An untimed first round warms them up, and is the one whose results are checked.
func (j *job[T]) measure(paths []path, b codec.Bound, levels []codec.Level) (Case, error) {
	c := Case{Bytes: j.count * memory.SizeOf[T](), Bound: b, Allowed: j.allowed(b), Paths: []Path{{Name: "plain"}}}
	for _, l := range levels {
		c.Paths = append(c.Paths, Path{Name: l.String()})
	}
	for i, p := range paths {
		if err := j.inspect(&c, i, p); err != nil {
			return c, err
		}
	}
	times := make([][]float64, len(paths))
	for spent := 0.0; c.Rounds < leastRounds || c.Rounds < mostRounds && spent < secondsPerCase; c.Rounds++ {
		for i, p := range paths {
			seconds, err := j.time(p, b)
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

// inspect makes one call on p, and notes its error and its bytes in c.Paths[i].
func (j *job[T]) inspect(c *Case, i int, p path) (err error) {
	if _, err := j.time(p, c.Bound); err != nil {
		return err
	}
	c.Paths[i].LargestError, err = skein.AllreduceValue(j.plain, j.largestError(c.Bound), skein.Max)
	if err != nil || p.sent == nil {
		return err
	}
	total := []int64{p.sent.raw, p.sent.wire}
	err = skein.Allreduce(j.plain, total, total, skein.Sum)
	c.Paths[0].WireBytes, c.Paths[i].WireBytes = total[0], total[1]
	return err
}

// time starts a call on all ranks together, and returns the seconds that the slowest took.
func (j *job[T]) time(p path, b codec.Bound) (float64, error) {
	j.reset()
	if err := j.plain.Barrier(); err != nil {
		return 0, err
	}
	start := time.Now()
	if err := j.run(p, b); err != nil {
		return 0, err
	}
	return skein.AllreduceValue(j.plain, max(time.Since(start), 1).Seconds(), skein.Max)
}
