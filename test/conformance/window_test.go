package conformance

import (
	"errors"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/transport/local"
)

var windowSuite = suite{{"window", window}}

func window(c *skein.Comm) {
	before, after := ring(c)
	length := func(rank int) int { return 20_000 + 7*rank }
	buf := stamped(c.Rank(), length(c.Rank()))
	w := must(skein.NewWindow(c, buf))
	for epoch := range 3 {
		tail, head := make([]int32, 10_000), make([]int32, 2)
		check(w.Get(tail, after, length(after)-len(tail)))
		check(w.Get(head, c.Rank(), 100))
		check(w.Get(nil, after, length(after)))
		check(w.Put([]int32{int32(epoch)}, after, epoch))
		check(w.Put([]int32{int32(c.Rank())}, 0, 10+c.Rank()))
		check(w.Put(head, skein.NoRank, 0))
		check(w.Fence())
		same(tail, stamped(after, length(after))[length(after)-len(tail):])
		same(head, stamped(c.Rank(), 102)[100:])
		equal(buf[epoch], int32(epoch))
	}
	refused(w.Get(make([]int32, 2), before, length(before)-1), "Get", "2 values", "offset")
	refused(w.Put(buf, c.Size(), 0), "Put", "outside")
	check(w.Get(nil, before, 0))
	refused(w.Close(), "no Fence")
	check(w.Fence())
	check(w.Close())
	check(w.Close())
	assert(errors.Is(w.Fence(), skein.ErrClosed), "a closed window still works")
	if c.Rank() == 0 {
		same(buf[10:10+c.Size()], stamped(0, c.Size()))
	}
	check(must(skein.NewWindow[float64](c, nil)).Close())
	must(skein.NewWindow(c, buf)) // for Run to close
}

// A paced network has no windows of its own.
func TestWindowByMessages(t *testing.T) {
	for _, ranks := range []int{1, 2, 5} {
		ctx := local.WithNetwork(t.Context(), local.Network{BitsPerSecond: 1e11})
		if err := skein.RunLocal(ctx, ranks, windowSuite.cases()[0].Run); err != nil {
			t.Error(err)
		}
	}
}
