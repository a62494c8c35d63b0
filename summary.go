package skein

import (
	"fmt"
	"math"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport/plain"
)

// Summary describes one number per rank, such as a time.
type Summary struct {
	Min, Mean, Max float64
	StdDev         float64 // of a sample: the divisor is one less than the rank count. Zero for one rank.
}

// String is the summary as "[min, mean, max] (σ: s)".
func (s Summary) String() string {
	return fmt.Sprintf("[%g, %g, %g] (σ: %g)", s.Min, s.Mean, s.Max, s.StdDev)
}

// Summarize gives every rank the summary of the ranks' values of x. It is
// collective, and costs two short Allreduces. It stays accurate for values that
// lie close together far from zero.
func Summarize(c *Comm, x float64) (Summary, error) {
	var s Summary
	k := c.newCall(summarizeCall)
	err := k.run(func() (err error) {
		s, err = c.summarize(x)
		return err
	})
	return s, err
}

func (c *Comm) summarize(x float64) (Summary, error) {
	n := float64(c.size)
	values, err := c.tally(x)
	if err != nil {
		return Summary{}, err
	}
	s := Summary{Min: values.min, Mean: (values.sum + values.lost) / n, Max: values.max}
	if math.IsNaN(s.Mean) || math.IsInf(s.Mean, 0) {
		s.Mean = values.mean
	}
	s.Mean = min(max(s.Mean, s.Min), s.Max)

	// Dividing by a power of two is exact, and keeps the squares in range.
	_, scale := math.Frexp(max(math.Abs(s.Min), math.Abs(s.Max)))
	deviations, err := c.tally(math.Ldexp(x, -scale) - math.Ldexp(s.Mean, -scale))
	if c.size > 1 {
		variance := (deviations.squares - float64(deviations.sum*deviations.mean)) / (n - 1)
		s.StdDev = math.Ldexp(math.Sqrt(max(variance, 0)), scale)
	}
	return s, err
}

// tally is what one pass over the ranks' values finds.
type tally struct {
	min, max  float64
	sum, lost float64 // lost is what rounding took from sum
	mean      float64 // less accurate than sum, but cannot overflow
	squares   float64
}

func (c *Comm) tally(x float64) (tally, error) {
	t := values[tally](&c.words, 1)
	t[0] = tally{min: x, max: x, sum: x, mean: x / float64(c.size), squares: x * x}
	buf := memory.Bytes(t)
	err := c.plain.Allreduce(buf, buf, plain.Reduction{Width: len(buf), Combiner: plain.Func[tally](mergeTallies)})
	return t[0], err
}

func mergeTallies(acc, x []tally) {
	a, b := acc[0], x[0]
	sum := a.sum + b.sum
	fromB := sum - a.sum
	acc[0] = tally{
		min: min(a.min, b.min), max: max(a.max, b.max),
		sum: sum, lost: a.lost + b.lost + ((a.sum - (sum - fromB)) + (b.sum - fromB)),
		mean: a.mean + b.mean, squares: a.squares + b.squares,
	}
}
