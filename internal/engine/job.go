// Package engine runs compressed calls, for the drop-in and for the Go library. A
// selector routes a call, a plan lists its steps, and a [Task] does them: those of the
// codec with an executor, and those between ranks on a channel.
package engine

import (
	"cmp"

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
	// SumsThroughARoot describes MPI's own Iallreduce, for the report. It may be nil, and is set before any call.
	SumsThroughARoot func(ranks, bytes int, inPlace bool) bool

	settings *config.Settings
	counters *report.Counters
	pool     *channel.Pool
	selector *selector.Selector
	measured bool
	link     float64            // seconds for a byte, or zero if that was not measured
	crew     *workers.Pool      // nil without workers
	history  *history.Cache     // nil without history
	observer *observer.Observer // nil unless it observes
	watch    *loss.Watch        // nil if losses are not watched
	warn     func(line string)

	sendSamples sendSamples
}

// NewJob does not communicate. counters may be nil.
func NewJob(s *config.Settings, counters *report.Counters, pool *channel.Pool) *Job {
	return &Job{settings: s, counters: counters, pool: pool, selector: selector.New(s)}
}

// A rank's link is unlikely to keep more threads busy.
const mostThreads = 8

// Hire starts no thread yet, and comes before [Job.Measure]. Every rank of the world has so many
// cores to itself.
func (j *Job) Hire(ownCores int) {
	j.crew = workers.New(cmp.Or(int(j.settings.Threads), min(ownCores, mostThreads)))
}

// Workers is the number of threads that may compress beside the caller's.
func (j *Job) Workers() int { return j.crew.Workers() }

// Recalls reports, after [Job.Measure] and on all ranks alike, whether the job should keep history.
func (j *Job) Recalls() bool { return j.selector.Recalls() }

// KeepHistory does not communicate, and comes before any call. The job takes a tag of the world
// until [Job.Close], and its memory from allocate.
func (j *Job) KeepHistory(world transport.Comm, tag int, allocate func(bytes int) []byte) {
	j.history = history.New(world, tag, j.settings.History, allocate)
}

// Close is collective if the job keeps history. It leaves none of the job's own messages on their way.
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
