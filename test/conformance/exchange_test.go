package conformance

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/transport/local"
)

var exchangeSuite = suite{{"exchange", exchange}}

func exchange(c *skein.Comm) {
	before, after := ring(c)
	x := must(skein.NewExchange[int32](c))
	refused(x.Finish(), "Finish", "no batch")
	refused(x.Start([]skein.Transfer[int32]{{Rank: skein.AnySource}}, nil), "recvs[0]", "rank -1")
	for _, n := range []int{0, 5, 100_000} {
		recvs := []skein.Transfer[int32]{{Rank: before, Tag: 1, Buf: make([]int32, n)}, {Rank: before, Tag: 1, Buf: make([]int32, 2)}, {Rank: after, Tag: 2, Buf: make([]int32, 1)}, {Rank: skein.NoRank, Tag: 0, Buf: nil}}
		sends := []skein.Transfer[int32]{{Rank: before, Tag: 2, Buf: stamped(c.Rank(), 1)}, {Rank: after, Tag: 1, Buf: stamped(c.Rank(), n)}, {Rank: after, Tag: 1, Buf: stamped(99, 2)}}
		start := c.Traffic()
		check(x.Start(recvs, sends))
		refused(x.Start(nil, nil), "Start", "not been finished")
		check(x.Finish())
		equal(c.Traffic().Messages-start.Messages, 3)
		same(recvs[0].Buf, stamped(before, n))
		same(recvs[1].Buf, stamped(99, 2))
		same(recvs[2].Buf, stamped(after, 1))
	}

	const n = 16 << 10
	got, sent := make([]int32, 2*n), must(skein.Isend(c, stamped(1, 2*n), after, 0))
	check(x.Start([]skein.Transfer[int32]{{Rank: before, Tag: 0, Buf: got[:n]}}, nil))
	refused(x.Finish(), "too short")
	same(got[n:], make([]int32, n))
	must(sent.Wait())
}

func swapWaves(c *skein.Comm, x *skein.Exchange[float64], n int, tolerance float64) {
	before, after := ring(c)
	got := make([]float64, n)
	check(x.Start([]skein.Transfer[float64]{{Rank: before, Tag: 0, Buf: got}}, []skein.Transfer[float64]{{Rank: after, Tag: 0, Buf: wave(c.Rank(), n)}}))
	check(x.Finish())
	near(got, wave(before, n), tolerance)
}

func compressedExchange(c *skein.Comm) {
	const piece = 120 << 10 / 8
	for _, n := range []int{piece - 1, piece, 3*piece + 1} {
		shrinks(c, 8*n, func() { swapWaves(c, must(skein.NewExchange[float64](c, skein.Within(codec.Rel(1e-4)))), n, 2e-4) })
		swapWaves(c, must(skein.NewExchange[float64](c)), n, 0)
	}
}

func TestExchangeLearnsThatCompressionPays(t *testing.T) {
	ctx := local.WithNetwork(t.Context(), local.Network{BitsPerSecond: 20e6})
	err := skein.RunLocal(ctx, 2, func(c *skein.Comm) error {
		const n = 10_000
		x := must(skein.NewExchange[float64](c, skein.Within(codec.Abs(1e-3))))
		for range 12 {
			swapWaves(c, x, n, 1e-3)
		}
		shrinks(c, 8*n*8, func() {
			for range 8 {
				swapWaves(c, x, n, 1e-3)
			}
		})
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestExchangeFindsLengthsThatDiffer(t *testing.T) {
	const piece = 120 << 10 / 8
	for _, mode := range []skein.Mode{skein.Always, skein.Off} {
		for _, n := range [][2]int{{5, 6}, {6, 5}, {piece, piece + 1}, {2 * piece, piece}, {piece, 2 * piece}, {9000, 8000}} {
			err := skein.RunLocal(t.Context(), 2, func(c *skein.Comm) error {
				x := must(skein.NewExchange[float64](c, skein.Within(codec.Abs(math.Pi))))
				var lists [2][]skein.Transfer[float64]
				lists[c.Rank()] = []skein.Transfer[float64]{{Rank: 1 - c.Rank(), Tag: 0, Buf: wave(0, n[c.Rank()])}}
				check(x.Start(lists[0], lists[1]))
				return x.Finish()
			}, skein.WithMode(mode))
			sent := fmt.Sprint(n[1], " values")
			if mode == skein.Always && max(n[0], n[1]) >= piece { // The transfer is cut into pieces.
				sent = map[bool]string{true: "more values", false: "fewer values"}[n[1] > n[0]]
			}
			refused(err, "rank 0: skein: Finish", fmt.Sprintf("rank 1 sent %s with tag 0, and this rank expects %d values", sent, n[0]))
			equal(errors.Is(err, skein.ErrTruncated), n[1] > n[0])
		}
	}
}
