package skein_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/skein-hpc/skein"
)

func TestCancelledScanLeavesItsBuffersAlone(t *testing.T) {
	const ranks, length = 6, 1 << 18
	for try := range 10 {
		ctx, cancel := context.WithCancel(t.Context())
		dsts := make([][]int, ranks)
		err := skein.RunLocal(ctx, ranks, func(c *skein.Comm) error {
			src, dst := slices.Repeat([]int{1}, length), make([]int, length)
			dsts[c.Rank()] = dst
			err := c.Barrier()
			if c.Rank() == 0 {
				time.AfterFunc(time.Duration(try)*500*time.Microsecond, cancel)
			}
			for err == nil {
				err = skein.Scan(c, dst, src, skein.Sum)
			}
			clear(dst)
			return err
		})
		if cancel(); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v, want a cancelled context", err)
		}
		for rank, dst := range dsts {
			if slices.Max(dst) != 0 {
				t.Fatalf("rank %d's dst was written after its Scan had returned", rank)
			}
		}
	}
}
