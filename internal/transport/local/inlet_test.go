package local

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/skein-hpc/skein/internal/transport"
)

// Messages on both sides of the inlet's and the eager limits keep their order, whether the receiver lags so that the
// ring fills, polls or sleeps.
func TestMessagesKeepTheirOrderThroughTheInlet(t *testing.T) {
	const ranks, messages = 3, 3000
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(ranks))
	lengths := []int{0, 1, 8, 8, 8, 8, 8, 8, inletBytes, inletBytes + 1}
	message := func(from, n int) []byte {
		length := lengths[n*n/7%len(lengths)]
		if n%500 == 499 {
			length = eagerBytes + 1
		} else if n/500%2 == 0 {
			length = min(length, inletBytes)
		}
		return slices.Repeat([]byte{byte(from + n)}, length)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err := Run(ctx, ranks, Options{}, func(c transport.Comm) error {
		random := rand.New(rand.NewPCG(1, uint64(c.Rank())))
		lag := func() {
			if random.IntN(200) == 0 {
				time.Sleep(2 * spinTime)
			}
		}
		for n := 0; n < messages && c.Rank() > 0; n++ {
			lag()
			if err := c.Send(message(c.Rank(), n), 0, n); err != nil {
				return err
			}
		}
		buf, next := make([]byte, 2*eagerBytes), make([]int, ranks)
		for i := 0; i < (ranks-1)*messages && c.Rank() == 0; i++ {
			lag()
			s, err := receiveSomehow(c, buf, random.IntN(3))
			if err != nil {
				return err
			}
			if n := next[s.Source]; s.Tag != n || !slices.Equal(buf[:s.Bytes], message(s.Source, n)) {
				return fmt.Errorf("message %d of rank %d came as %+v", n, s.Source, s)
			}
			next[s.Source]++
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func receiveSomehow(c transport.Comm, buf []byte, how int) (transport.Status, error) {
	if how == 0 {
		return c.Recv(buf, transport.AnySource, transport.AnyTag)
	}
	for {
		m, s, err := c.Mprobe(transport.AnySource, transport.AnyTag, how == 1)
		if m != nil {
			return s, m.Recv(buf)
		} else if err != nil {
			return s, err
		}
	}
}
