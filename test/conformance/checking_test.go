package conformance

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
	"github.com/skein-hpc/skein/phase"
)

func wrongTypes(c *skein.Comm) {
	before, after := ring(c)
	got := make([]int64, 1)
	for _, receive := range []func() error{
		func() error { return errorOf(skein.Recv(c, got, before, 3)) },
		func() error { return skein.WaitAll(must(skein.Irecv(c, got, skein.AnySource, skein.AnyTag))) },
		func() error { _, _, err := skein.RecvAppend(c, got, before, 3); return err },
		func() error { return errorOf(skein.Sendrecv(c, got, before, 3, nil, skein.NoRank, 0)) },
		func() error {
			x := must(skein.NewExchange[int64](c))
			check(x.Start([]skein.Transfer[int64]{{Rank: before, Tag: 3, Buf: got}}, nil))
			return x.Finish()
		},
	} {
		check(skein.Send(c, []float64{1}, after, 3))
		refused(receive(), "sent float64 (8 bytes) with tag 3", "received it as int64")
	}

	// Receives may finish in any order, and bytes suit every type.
	requests := []skein.Request{
		must(skein.Irecv(c, got, before, 4)), must(skein.Irecv(c, make([]byte, 8), before, 4)),
		must(skein.Irecv(c, []particle{{}}, skein.AnySource, 4)), must(skein.Irecv(c, []int32{0}, before, 4)),
	}
	check(skein.Send(c, []int64{1}, after, 4))
	check(skein.Send(c, []float64{1}, after, 4))
	check(skein.Send(c, []particle{{}}, after, 4))
	check(skein.Send(c, make([]byte, 4), after, 4))
	check(skein.WaitAll(requests[2], requests[1], requests[3], requests[0]))
}

// Each of these jobs of two ranks ends well outside checking mode.
var looseEnds = map[string]func(c *skein.Comm){
	"rank 0 never received the float64 (8 bytes) that rank 1 sent with tag 6, and 1 more": func(c *skein.Comm) {
		reversed := must(c.Split(0, -c.Rank()))
		for range 3 * c.Rank() {
			check(skein.Send(reversed, []float64{1}, 1, 6))
		}
		if c.Rank() == 0 {
			must(skein.Recv(reversed, []float64{0}, 0, 6))
		}
		check(reversed.Close())
	},
	"never waited for its Isend (rank 0, tag 7)": func(c *skein.Comm) {
		if c.Rank() == 1 {
			must(skein.Isend(c, []int{1}, 0, 7))
		} else {
			must(skein.Recv(c, []int{0}, 1, 7))
		}
	},
	"never waited for its Iallreduce": func(c *skein.Comm) { must(skein.Iallreduce(c, []int{0}, []int{0}, skein.Sum)) },
}

func TestCheckingModeFindsLooseEnds(t *testing.T) {
	const variable = "SKEIN_TEST_LOOSE_END"
	main := func(want string) func(*skein.Comm) error { return suite{{"", looseEnds[want]}}.cases()[0].Run }
	if ranktest.IsRank(t) {
		check(skein.Run(t.Context(), main(os.Getenv(variable)), skein.WithCheck(true)))
		return
	}
	for want := range looseEnds {
		check(skein.RunLocal(t.Context(), 2, main(want), skein.WithCheck(false)))
		refused(skein.RunLocal(t.Context(), 2, main(want), skein.WithCheck(true)), want)
	}
	whole := t
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		for want := range looseEnds {
			got := ranktest.Launch(t, whole, m, testenv.Job{Ranks: 2, Env: []string{variable + "=" + want}, Limit: 30 * time.Second})
			if got.Status == 0 || !strings.Contains(got.Output(), want) {
				t.Errorf("want %q, got status %d\n%s", want, got.Status, got.Output())
			}
		}
	})
}

func TestADeadlockShowsTheProgramsCalls(t *testing.T) {
	err := endsCleanly(t.Context(), t, func(c *skein.Comm) error {
		messenger := must(phase.New(c))
		if c.Rank() == 0 {
			return errorOf(skein.Recv(c, []int{0}, 1, 5))
		}
		check(messenger.Begin())
		check(messenger.Send())
		for _, err := range messenger.Messages() {
			return err
		}
		return nil
	}, skein.WithCheck(true))
	refused(err, "rank 0 waits to receive from rank 1 with tag 5, in skein.Recv at checking_test.go:", ", in phase.Messages at checking_test.go:")
	equal(strings.Count(err.Error(), " tag"), 1)
}
