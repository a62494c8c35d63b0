package skein

import (
	"fmt"
	"math"

	"github.com/skein-hpc/skein/internal/lifetime"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/plain"
)

// words is scratch memory that is aligned for any type.
type words []uint64

// values returns room for n values, which lasts until the next use of w. It spares an allocation: a caller's own
// variable would escape to the heap on its way to the transport.
func values[T any](w *words, n int) []T {
	e := elementOf[T]()
	if e.err != nil {
		return make([]T, n)
	}
	if need := (n*e.size + 7) / 8; need > len(*w) {
		*w = make(words, need)
	}
	return memory.View[T](memory.Bytes(*w))[:n]
}

// inPlace runs a collective on a slice that holds x.
func inPlace[T any](c *Comm, x T, collective func(buf []T) error) (T, error) {
	if c == nil {
		return x, collective([]T{x}) // The collective refuses the nil Comm under its own name.
	}
	if !c.valueInUse.CompareAndSwap(false, true) {
		return x, failed("a one-value collective", lifetime.ErrConcurrent)
	}
	defer c.valueInUse.Store(false)
	buf := values[T](&c.value, 1)
	buf[0] = x
	err := collective(buf)
	return buf[0], err
}

// BcastValue is [Bcast] of one value: it returns root's x. It is collective.
func BcastValue[T any](c *Comm, x T, root int) (T, error) {
	return inPlace(c, x, func(buf []T) error { return Bcast(c, buf, root) })
}

// AllreduceValue is [Allreduce] of one value. It is collective.
func AllreduceValue[T Number](c *Comm, x T, op Op) (T, error) {
	return inPlace(c, x, func(buf []T) error { return Allreduce(c, buf, buf, op) })
}

// ReduceValue is [Reduce] of one value. Ranks other than root get x back. It is collective.
func ReduceValue[T Number](c *Comm, x T, op Op, root int) (T, error) {
	return inPlace(c, x, func(buf []T) error { return Reduce(c, buf, buf, op, root) })
}

// ScanValue is [Scan] of one value. It is collective.
func ScanValue[T Number](c *Comm, x T, op Op) (T, error) {
	return inPlace(c, x, func(buf []T) error { return Scan(c, buf, buf, op) })
}

// ExscanValue is [Exscan] of one value. It is collective.
func ExscanValue[T Number](c *Comm, x T, op Op) (T, error) {
	return inPlace(c, x, func(buf []T) error { return Exscan(c, buf, buf, op) })
}

// AllgatherValue returns every rank's x in a new slice, in rank order. It is collective.
func AllgatherValue[T any](c *Comm, x T) ([]T, error) {
	c = c.orNilComm()
	all := make([]T, c.size)
	all[c.rank] = x
	return all, Allgather(c, all, all[c.rank:c.rank+1])
}

// GatherValue is [AllgatherValue] for root alone; the others get nil. It is collective.
func GatherValue[T any](c *Comm, x T, root int) ([]T, error) {
	var all []T
	if c != nil && c.rank == root {
		all = make([]T, c.size)
	}
	_, err := inPlace(c, x, func(buf []T) error { return Gather(c, all, buf, root) })
	return all, err
}

// ScatterValue returns this rank's element of root's src. It is collective.
func ScatterValue[T any](c *Comm, src []T, root int) (T, error) {
	var zero T
	return inPlace(c, zero, func(buf []T) error { return Scatter(c, buf, src, root) })
}

// Summary describes one number per rank, such as a time.
type Summary struct {
	Min, Mean, Max float64
	StdDev         float64 // the sample standard deviation: its divisor is one less than the rank count. Zero for one rank.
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
	values, err := c.moments(x)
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
	deviations, err := c.moments(math.Ldexp(x, -scale) - math.Ldexp(s.Mean, -scale))
	if c.size > 1 {
		variance := (deviations.squares - float64(deviations.sum*deviations.mean)) / (n - 1)
		s.StdDev = math.Ldexp(math.Sqrt(max(variance, 0)), scale)
	}
	return s, err
}

// moments is what one Allreduce finds out about the ranks' values.
type moments struct {
	min, max  float64
	sum, lost float64 // lost is the rounding error of sum
	mean      float64 // less accurate than sum, but cannot overflow
	squares   float64
}

func (c *Comm) moments(x float64) (moments, error) {
	t := values[moments](&c.words, 1)
	t[0] = moments{min: x, max: x, sum: x, mean: x / float64(c.size), squares: x * x}
	buf, merge := memory.Bytes(t), plain.Func[moments](mergeMoments)
	var err error
	if c.barrierChecker != nil && c.oneHost {
		err = c.barrierChecker.CheckedAllreduce(transport.Signature{}, buf, buf, merge)
	} else {
		err = c.plain.Allreduce(buf, buf, plain.Reduction{Width: len(buf), Combiner: merge})
	}
	return t[0], err
}

func mergeMoments(acc, x []moments) {
	a, b := acc[0], x[0]
	sum := a.sum + b.sum
	fromB := sum - a.sum
	acc[0] = moments{
		min: min(a.min, b.min), max: max(a.max, b.max),
		sum: sum, lost: a.lost + b.lost + ((a.sum - (sum - fromB)) + (b.sum - fromB)),
		mean: a.mean + b.mean, squares: a.squares + b.squares,
	}
}
