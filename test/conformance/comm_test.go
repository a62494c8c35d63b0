package conformance

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/skeintest"
)

var communicatorSuite = suite{
	{"split", split},
	{"dup and close", dupAndClose},
	{"agree", agree},
	{"traffic", traffic},
}

func split(c *skein.Comm) {
	var want []int
	for r := c.Size() - 1; r >= 0; r-- {
		if r%2 == c.Rank()%2 {
			want = append(want, r)
		}
	}
	half := must(c.Split(math.MaxInt-c.Rank()%2, -c.Rank()))
	same(must(skein.AllgatherValue(half, c.Rank())), want)
	equal([]int{half.Rank(), half.Size(), half.Host(0), half.Host(len(want))}, []int{slices.Index(want, c.Rank()), len(want), 0, -1})
	check(half.Close())

	rest := must(c.Split(min(c.Rank(), 1)-1, 0))
	equal(rest == nil, c.Rank() == 0)
	if rest != nil {
		equal(rest.Rank(), c.Rank()-1)
	}
	check(rest.Close())
}

func dupAndClose(c *skein.Comm) {
	before, after := ring(c)
	twin := must(c.Dup())
	sends := []skein.Request{must(skein.Isend(c, []int{1}, after, 0)), must(skein.Isend(twin, []int{2}, after, 0))}
	check(c.Barrier())
	for _, end := range []struct {
		comm *skein.Comm
		want int
	}{{twin, 2}, {c, 1}} {
		got := []int{0}
		must(skein.Recv(end.comm, got, before, skein.AnyTag))
		equal(got[0], end.want)
	}
	check(skein.WaitAll(sends...))
	check(twin.Close())
	check(twin.Close())
	for _, err := range []error{twin.Barrier(), skein.Send(twin, []int{1}, 0, 0), errorOf(twin.Dup()), errorOf(twin.Ibarrier())} {
		assert(errors.Is(err, skein.ErrClosed), "got %v from a closed communicator", err)
	}
}

func agree(c *skein.Comm) {
	check(c.Agree(nil))
	var own error
	if c.Rank() >= c.Size()/2 {
		own = fmt.Errorf("no file %d", c.Rank())
	}
	agreed, ok := errors.AsType[*skein.RankError](c.Agree(own))
	assert(ok, "no RankError")
	equal(agreed.Error(), fmt.Sprintf("rank %d: no file %[1]d", c.Size()/2))

	if own = nil; c.Rank() == 0 {
		own = errors.Join(fmt.Errorf("reading: %w", errOurs), errorOf(os.Open("no such file")))
	}
	err := c.Agree(own)
	if c.Rank() != c.Size()-1 { // The last rank passes it on.
		err = nil
	}
	err = c.Agree(err)
	for target, want := range map[error]bool{errOurs: true, fs.ErrNotExist: true, fs.ErrPermission: false, io.EOF: false, skein.ErrClosed: false} {
		assert(errors.Is(err, target) == want, "errors.Is(%q, %q) is not %v", err, target, want)
	}
}

var errOurs = errors.New("a sentinel of the program's")

func traffic(c *skein.Comm) {
	before, after := ring(c)
	start := c.Traffic()
	must(skein.Sendrecv(c, make([]int32, 5), before, 0, make([]int32, 5), after, 0))
	equal(c.Traffic(), skein.Traffic{Messages: start.Messages + 1, Bytes: start.Bytes + 20})
}

func TestGrid(t *testing.T) {
	skeintest.Run(t, []int{72}, func(_ *testing.T, c *skein.Comm) error {
		equal(must(skein.NewGrid(c, []int{0, 0}, nil)).Dims(), []int{9, 8})
		equal(must(skein.NewGrid(c, []int{0, 0, 0}, nil)).Dims(), []int{6, 4, 3})
		refused(errorOf(skein.NewGrid(c, []int{5, 0}, nil)), "NewGrid", "[5 0]", "72")
		refused(errorOf(skein.NewGrid(c, []int{6, 6}, nil)), "[6 6]")
		refused(errorOf(skein.NewGrid(c, []int{0}, []bool{true, true})), "periodic 2")

		g := must(skein.NewGrid(c, []int{0, 2, 0}, []bool{true, false, false}))
		equal(g.Dims(), []int{6, 2, 6})
		equal(g.Periodic(), []bool{true, false, false})
		at := must(g.Coords(c.Rank()))
		equal(at, []int{c.Rank() % 6, c.Rank() / 6 % 2, c.Rank() / 12})
		equal(must(g.Rank([]int{at[0] - 12, at[1], at[2]})), c.Rank())
		equal(must(g.Rank([]int{0, 2, 0})), skein.NoRank)
		for axis := range 3 {
			from, to, err := g.Shift(axis, 2)
			check(err)
			behind, ahead := slices.Clone(at), slices.Clone(at)
			behind[axis] -= 2
			ahead[axis] += 2
			equal([]int{from, to}, []int{must(g.Rank(behind)), must(g.Rank(ahead))})
		}
		_, _, err := g.Shift(3, 1)
		refused(err, "axis 3")
		refused(errorOf(g.Coords(72)), "rank 72")
		refused(errorOf(g.Rank([]int{1})), "[1]")
		return nil
	})
}
