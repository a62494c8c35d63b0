// Package engine runs compressed calls, for the drop-in and for the Go library. A
// selector routes a call, a plan lists its steps, and a [Task] does them: those of the
// codec with an executor, and those between ranks on a channel.
package engine

import (
	"cmp"
	"os"

	"github.com/skein-hpc/skein/codec"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/channel"
	"github.com/skein-hpc/skein/internal/engine/history"
	"github.com/skein-hpc/skein/internal/engine/loss"
	"github.com/skein-hpc/skein/internal/engine/observer"
	"github.com/skein-hpc/skein/internal/engine/selector"
	"github.com/skein-hpc/skein/internal/engine/workers"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/plain"
)

// Job is what all communicators of one rank share. After [Job.Measure], any number
// of goroutines may use it.
type Job struct {
	// SumsThroughARoot tells the report whether MPI's own Iallreduce would be a Reduce and a Bcast. It may be nil, and
	// is set before any call.
	SumsThroughARoot func(ranks, bytes int, inPlace bool) bool
	// Waiting takes the time that the rank has lost to the engine's messages, and reports whether that is known. It may
	// be nil, and is set before any call.
	Waiting func() (selector.Waiting, bool)
	// Allgathers tells the report how MPI's own Allgather would run. Likewise it may be nil.
	Allgathers func(ranks, bytes int, varying bool) transport.AllgatherAlgorithm

	settings *config.Settings
	counters *report.Counters
	pool     *channel.Pool
	selector *selector.Selector
	measured bool
	link     float64            // the link's time for a byte, in seconds, or zero if it was not measured
	workers  *workers.Pool      // nil without workers
	history  *history.Cache     // nil without history
	observer *observer.Observer // nil unless the mode is observe
	monitor  *loss.Monitor      // nil if losses are not monitored
	warn     func(line string)

	sendEstimates sendEstimates
	roundings     recentRoundings
}

// NewJob makes a rank's job. It does not communicate. counters is nil if there is no report.
func NewJob(s *config.Settings, counters *report.Counters, pool *channel.Pool) *Job {
	return &Job{settings: s, counters: counters, pool: pool, selector: selector.New(s)}
}

// A rank's link is unlikely to keep more threads busy.
const mostThreads = 8

// SetCores sizes the worker pool, given how the world's ranks share cores. It comes before [Job.Measure], and starts
// no thread yet.
func (j *Job) SetCores(c transport.Cores) {
	j.selector.SetSharers(c.Sharers)
	j.workers = workers.New(cmp.Or(int(j.settings.Threads), min(c.Own, mostThreads)))
}

// Workers is the number of threads that may compress beside the caller's.
func (j *Job) Workers() int { return j.workers.Workers() }

// UsesHistory reports whether the job should keep history. All ranks get the same answer.
func (j *Job) UsesHistory() bool { return j.selector.UsesHistory() }

// KeepHistory gives the job a history cache, which uses one tag of the world until [Job.Close] and gets its memory
// from allocate. It comes before any call, and does not communicate.
func (j *Job) KeepHistory(world transport.Comm, tag int, allocate func(bytes int) []byte) {
	j.selector.AllowHistory()
	j.history = history.New(world, tag, j.settings.HistoryLimit(os.DirFS("/"), j.selector.RanksOnHost()), allocate)
}

// Close waits until none of the job's own messages is on its way. It is collective if the job keeps history.
func (j *Job) Close() error {
	if j.history == nil {
		return nil
	}
	return j.history.Close()
}

// Threshold is [selector.Selector.Threshold].
func (j *Job) Threshold(call config.Call, bound codec.Bound) int {
	return j.selector.Threshold(call, bound)
}

// WriteThreshold is [selector.Selector.WriteThreshold].
func (j *Job) WriteThreshold() int { return j.selector.WriteThreshold(2 * history.ShortestPiece) }

// SetSocketsCompress is [selector.Selector.SetSocketsCompress].
func (j *Job) SetSocketsCompress(on bool) { j.selector.SetSocketsCompress(on) }

// LeftToMPI is [selector.Selector.LeftToMPI].
func (j *Job) LeftToMPI(call config.Call, blocking bool, ranks int) (report.Reason, bool) {
	return j.selector.LeftToMPI(call, blocking, ranks)
}

// FirstSettings is collective. It gives rank 0's settings, for [config.Settings.Compare].
func FirstSettings(t transport.Comm, s *config.Settings) ([]byte, error) {
	c, first := plain.New(t), s.Marshal()
	length := []int{len(first)}
	if err := c.Bcast(memory.Bytes(length), 0); err != nil {
		return nil, err
	}
	if t.Rank() != 0 {
		first = make([]byte, length[0])
	}
	return first, c.Bcast(first, 0)
}
