package engine

import (
	"errors"
	"os"
	"time"

	"github.com/skein-hpc/skein/internal/engine/history"
	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/plain"
)

// Reporter is one rank's part in a job's report. A nil *Reporter does nothing.
type Reporter struct {
	// SentTo gives the bytes that this rank has sent to each host. It is nil, on all ranks, where those are not counted.
	SentTo func() []int64

	world   transport.Comm
	history *history.Cache // nil without history
	choices func() report.Choices
	job     report.Job
	totals  func() report.Totals
	started time.Time
	writer  *report.Writer // on rank 0
}

// NewReporter starts the job's report. It follows [Job.Measure], and does not communicate. dir is the directory in
// which the job started. totals gives this rank's counts so far, and any goroutine may call it.
func (j *Job) NewReporter(world transport.Comm, mpi, dir string, totals func() report.Totals) *Reporter {
	r := &Reporter{
		world: world, history: j.history, choices: j.selector.Choices, totals: totals, started: time.Now(),
		job: report.Job{Settings: j.settings, Ranks: world.Size(), Hosts: world.Hosts().Count(), MPI: mpi, Link: j.link},
	}
	if world.Rank() == 0 {
		r.writer = report.NewWriter(j.settings.Report, dir, func() *report.Document {
			own := r.own()
			return r.document(&own, nil, true)
		})
	}
	return r
}

// own is this rank's totals.
func (r *Reporter) own() report.Totals {
	t := r.totals()
	t.Choices = r.choices()
	if r.history != nil {
		t.Memory.History, t.Memory.HistorySaved = int64(r.history.Memory()), r.history.Saved()
	}
	t.Conclude(time.Since(r.started))
	return t
}

// sumFlows is collective. It gives rank 0 the bytes between each pair of hosts, or nil if they are not counted.
func (r *Reporter) sumFlows() (report.Flows, error) {
	if r.SentTo == nil {
		return nil, nil
	}
	hosts, name := r.world.Hosts(), ""
	host := hosts.Of[r.world.Rank()]
	if hosts.Members[host][0] == r.world.Rank() {
		name, _ = os.Hostname() // A host without a name goes by its number.
	}
	flows := report.NewFlows(host, name, r.SentTo())
	buf, sum := memory.Bytes([]int64(flows)), plain.Builtin(transport.Int64, transport.Sum)
	return flows, plain.New(r.world).Reduce(buf, buf, 0, plain.Reduction{Width: memory.SizeOf[int64](), Combiner: sum})
}

func (r *Reporter) document(t *report.Totals, flows report.Flows, partial bool) *report.Document {
	job := r.job
	job.Elapsed, job.Flows, job.Partial = time.Since(r.started), flows, partial
	return report.New(&job, t)
}

// Finish writes the report of all ranks' counts, and is collective. A failure to write the file is returned as
// unwritten, apart from other errors, since the ranks can go on after it.
func (r *Reporter) Finish() (unwritten, err error) {
	if r == nil {
		return nil, nil
	}
	totals := []report.Totals{r.own()}
	flows, err := r.sumFlows()
	if err != nil {
		return nil, errors.Join(err, r.Abandon())
	}
	buf, add := memory.Bytes(totals), plain.Func[report.Totals](func(acc, x []report.Totals) { acc[0].Add(&x[0]) })
	if err := plain.New(r.world).Reduce(buf, buf, 0, plain.Reduction{Width: len(buf), Combiner: add}); err != nil || r.writer == nil {
		return nil, errors.Join(err, r.Abandon())
	}
	return r.writer.Close(r.document(&totals[0], flows, false)), nil
}

// Abandon writes a partial report on rank 0, unless the report has been written.
func (r *Reporter) Abandon() error {
	if r == nil {
		return nil
	}
	return r.writer.Abandon()
}
