package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/skein-hpc/skein"
	"github.com/skein-hpc/skein/internal/testkit/ranktest"
	"github.com/skein-hpc/skein/internal/testkit/testenv"
)

// folderVariable names the folder in which ranks signal to each other by files, outside MPI.
const folderVariable = "SKEIN_TEST_FOLDER"

func awaitFile(path string) {
	for errorOf(os.Stat(path)) != nil {
		time.Sleep(time.Millisecond)
	}
}

// starters start a transfer of buf from rank 0 to rank 1, and return the function that finishes it.
var starters = []func(c *skein.Comm, buf []int32) func(){
	func(c *skein.Comm, buf []int32) func() {
		var lists [2][]skein.Transfer[int32]
		lists[c.Rank()] = []skein.Transfer[int32]{{Rank: 1 - c.Rank(), Buf: buf}}
		x := must(skein.NewExchange[int32](c))
		check(x.Start(lists[1], lists[0]))
		return func() { check(x.Finish()) }
	},
	func(c *skein.Comm, buf []int32) func() {
		start := []func(*skein.Comm, []int32, int, int, ...skein.CallOption) (skein.Request, error){skein.Issend[int32], skein.Irecv[int32]}
		r := must(start[c.Rank()](c, buf, 1-c.Rank(), 0))
		return func() { <-r.Done(); must(r.Wait()) }
	},
}

// One end starts a transfer and makes no further call until the other end has finished it, which a file tells it.
func TestTransfersBetweenHostsGoOnWhileTheProgramWorks(t *testing.T) {
	const n = 2 << 20
	if ranktest.IsRank(t) {
		check(skein.Run(t.Context(), func(c *skein.Comm) error {
			for round := range 2 * len(starters) {
				buf, finished := stamped(c.Rank(), n), filepath.Join(os.Getenv(folderVariable), fmt.Sprint(round))
				finish := starters[round/2](c, buf)
				if c.Rank() == round%2 {
					awaitFile(finished)
				}
				finish()
				check(os.WriteFile(finished, nil, 0o600))
				same(buf, stamped(0, n))
			}
			return nil
		}, skein.WithMode(skein.Off)))
		return
	}
	whole := t
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		ranktest.Launch(t, whole, m, testenv.Job{Ranks: 2, PerHost: 1, Env: []string{folderVariable + "=" + t.TempDir()}, Limit: 30 * time.Second}).OK(t)
	})
}

// MPICH 5.0 over UCX loses such a message, unless the transport probes for it.
func TestWildcardReceivesTakeAMessageThatCameFirstFromAnotherHost(t *testing.T) {
	const n = 100
	receivers := []func(c *skein.Comm, buf []int32) (skein.Status, error){
		func(c *skein.Comm, buf []int32) (skein.Status, error) { return skein.Recv(c, buf, skein.AnySource, 0) },
		func(c *skein.Comm, buf []int32) (skein.Status, error) {
			r := must(skein.Irecv(c, buf, skein.AnySource, 0))
			return r.Wait()
		},
	}
	if ranktest.IsRank(t) {
		check(skein.Run(t.Context(), func(c *skein.Comm) error {
			for round := range 2 * len(receivers) {
				buf, sent := stamped(c.Rank(), n), filepath.Join(os.Getenv(folderVariable), fmt.Sprint(round))
				check(c.Barrier())
				if c.Rank() == 1 {
					check(skein.Send(c, buf, 0, 0))
					check(os.WriteFile(sent, nil, 0o600))
					continue
				}
				// In every other round, MPI has not yet taken the message in.
				if awaitFile(sent); round%2 == 0 {
					must(skein.Probe[int32](c, 1, 0))
				}
				ranktest.Equal(must(receivers[round/2](c, buf)).Source, 1)
				same(buf, stamped(1, n))
			}
			return nil
		}))
		return
	}
	whole := t
	testenv.EachMPI(t, func(t *testing.T, m testenv.MPI) {
		ranktest.Launch(t, whole, m, testenv.Job{Ranks: 2, PerHost: 1, Env: []string{folderVariable + "=" + t.TempDir()}, Limit: 30 * time.Second}).OK(t)
	})
}
