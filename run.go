package skein

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/launcher"
	"github.com/skein-hpc/skein/internal/transport/local"
)

// maxLocalRanks is the most goroutine ranks that a job may have.
const maxLocalRanks = 1 << 20

// Run runs main on every rank of a job, and returns when this process's ranks have.
//
// Under an MPI launcher, such as mpirun or srun, it calls main once, and may
// itself be called only once. If main fails or panics there, or ctx is cancelled,
// Run prints the cause with the rank's number and aborts the job with a non-zero status.
//
// Otherwise it is [RunLocal] with SKEIN_RANKS ranks, by default one per core.
func Run(ctx context.Context, main func(*Comm) error, opts ...Option) error {
	settings, err := loadSettings(opts)
	if err != nil {
		return failed("Run", err)
	}
	if _, launched := launcher.Detect(); launched {
		return failed("Run", runMPI(ctx, settings, main))
	}
	return failed("Run", runLocal(ctx, cmp.Or(settings.Ranks, runtime.GOMAXPROCS(0)), settings, main))
}

// RunLocal runs main on each of ranks goroutines, whether or not there is a launcher.
//
// The first rank that fails or panics ends the job: the other ranks' calls
// return errors, and RunLocal returns a [*RankError]. So does a rank that
// returns while another waits for it. Cancelling ctx ends the job with its cause.
// A rank that then makes no call and does not watch [Comm.Context] is left behind
// after three seconds.
func RunLocal(ctx context.Context, ranks int, main func(*Comm) error, opts ...Option) error {
	settings, err := loadSettings(opts)
	if err == nil {
		err = runLocal(ctx, ranks, settings, main)
	}
	return failed("RunLocal", err)
}

func runLocal(ctx context.Context, ranks int, settings config.Settings, main func(*Comm) error) error {
	if ranks < 1 || ranks > maxLocalRanks {
		return fmt.Errorf("the rank count %d is outside 1 to %d", ranks, maxLocalRanks)
	}
	pool := channel.NewPool(false)
	var accounts accounts
	err := local.Run(ctx, ranks, local.Options{Check: settings.Check}, func(t transport.Comm) error {
		a := newAudit(settings.Check, accounts.add)
		err := runRank(local.Context(t), t, "", settings, pool, a, main)
		// Every rank hears of one rank's fault, and any may be the first to return it.
		if heard, ok := errors.AsType[*RankError](err); ok && heard.culprit != nil {
			return &transport.RankError{Rank: *heard.culprit, Err: err}
		}
		return err
	})
	if err != nil {
		return err
	}
	return accounts.unreceived()
}
