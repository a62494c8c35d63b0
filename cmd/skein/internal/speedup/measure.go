// Package speedup times a call of the Go library plain, compressed and by host, checks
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
	Paths   []Path  `json:"paths"` // plain, each level, and by host if the call can be made so
}

// Path is the measurements for one way to make a call.
type Path struct {
	Name    string  `json:"path"`
	Seconds float64 `json:"seconds"`
	Speedup float64 `json:"speedup"`
	// WireBytes is summed over the ranks, and is not counted by host. For the plain path it is what the
	// compressed one would have sent raw, since MPI does not say what it sends.
	WireBytes    int64   `json:"wire_bytes,omitempty"`
	LargestError float64 `json:"largest_error"`
}

// Right reports whether every result was within the bound.
func (c Case) Right() bool {
	return !slices.ContainsFunc(c.Paths, func(p Path) bool { return p.LargestError > c.allowedOn(p) })
}

func (c Case) allowedOn(p Path) float64 {
	if p.Name == byHostPath {
		return 0
	}
	return c.Allowed
}

// run is collective. paths is the plain one, and then one for each route.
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
			c, err := j.measure(paths, b)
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
func (j *job[T]) measure(all []path, b codec.Bound) (Case, error) {
	c := Case{Bytes: j.count * memory.SizeOf[T](), Bound: b, Allowed: j.allowed(b)}
	var paths []path
	for _, p := range all {
		taken, err := j.inspect(&c, p)
		if err != nil {
			return c, err
		}
		if taken {
			paths = append(paths, p)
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

// inspect makes one call on p, and adds p to c with its error and its bytes. It leaves out the path by host
// if no plan took the call, as when its parts are too long.
func (j *job[T]) inspect(c *Case, p path) (taken bool, err error) {
	if p.last != nil {
		*p.last = lastCall{}
	}
	if _, err := j.time(p, c.Bound); err != nil {
		return false, err
	}
	if p.name == byHostPath && !p.last.byHost { // All ranks take the same route.
		return false, nil
	}
	measured := Path{Name: p.name}
	if measured.LargestError, err = skein.AllreduceValue(j.plain, j.largestError(c.Bound), skein.Max); err != nil {
		return false, err
	}
	if p.last != nil && p.name != byHostPath {
		total := []int64{p.last.raw, p.last.wire}
		err = skein.Allreduce(j.plain, total, total, skein.Sum)
		c.Paths[0].WireBytes, measured.WireBytes = total[0], total[1]
	}
	c.Paths = append(c.Paths, measured)
	return true, err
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
