package skein

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/skein-hpc/skein/internal/check"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine"
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/lifetime"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/launcher"
	"github.com/skein-hpc/skein/internal/transport/local"
	"github.com/skein-hpc/skein/internal/transport/mpi"
)

// maxLocalRanks is the most goroutine ranks that a job may have.
const maxLocalRanks = 1 << 20

// Run runs main on every rank of a job, and returns when this process's ranks have returned.
//
// Under an MPI launcher, such as mpirun or srun, it calls main once, and may itself be called only once. If main
// fails, panics or calls [runtime.Goexit] there, or ctx is cancelled, Run prints the cause with the rank's number
// and aborts the job with a non-zero status.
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
	var totals check.Totals
	err := local.Run(ctx, ranks, local.Options{Check: settings.Check}, func(t transport.Comm) error {
		err := runRank(local.Context(t), t, "", settings, pool, check.NewRank(settings.Check, &totals), main)
		// A collective gives one rank's fault to all ranks, and any may be the first to return it. Blame the rank
		// that made it.
		if heard, ok := errors.AsType[*RankError](err); ok && heard.jobRank != nil {
			return &transport.RankError{Rank: *heard.jobRank, Err: err}
		}
		return err
	})
	if err != nil {
		return err
	}
	return totals.Unreceived()
}

var mpiPool = channel.NewPool(true)

func runMPI(ctx context.Context, settings config.Settings, main func(*Comm) error) error {
	world, err := mpi.Init(settings.MPILib)
	if err != nil {
		return err
	}
	t := world.Comm()
	abort := func(cause error) {
		fmt.Fprintln(os.Stderr, "skein:", &RankError{Rank: t.Rank(), Err: cause})
		world.Abort(1)
	}
	// A rank may be blocked in MPI, which nothing but an abort interrupts.
	stop := context.AfterFunc(ctx, func() { abort(context.Cause(ctx)) })
	defer stop()

	err = lifetime.ErrGoexit // This stays if main neither returns nor panics.
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n\n%s", p, debug.Stack())
		}
		if err != nil {
			abort(err)
		}
	}()
	if differ := compareSettings(t, &settings); differ != nil {
		err = differ
	} else {
		err = runRank(ctx, t, world.Version(), settings, mpiPool, check.NewRank(settings.Check, nil), main)
	}
	if err != nil {
		return err
	}
	// A rank that fails later must find this one waiting, not half finalized.
	if err = wait(t.Ibarrier()); err != nil {
		return err
	}
	if !stop() {
		select {} // The abort is under way.
	}
	return world.Finalize()
}

// compareSettings is collective. It fails on the ranks whose settings are not rank 0's.
func compareSettings(t transport.Comm, s *config.Settings) error {
	first, err := engine.FirstSettings(t, s)
	if err != nil {
		return err
	}
	return s.Compare(t.Rank(), first)
}
