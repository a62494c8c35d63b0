package engine

import (
	"errors"
	"time"

	"github.com/skein-hpc/skein/internal/memory"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport"
	"github.com/skein-hpc/skein/internal/transport/plain"
)

// Reporter is one rank's part in a job's report. A nil *Reporter does nothing.
type Reporter struct {
	world   transport.Comm
	job     report.Job
	totals  func() report.Totals
	started time.Time
	writer  *report.Writer // on rank 0
}

// NewReporter starts the job's report. It follows [Job.Measure], and does not communicate. dir is the directory in
// which the job started. totals gives this rank's counts so far, and any goroutine may call it.
func (j *Job) NewReporter(world transport.Comm, mpi, dir string, totals func() report.Totals) *Reporter {
	r := &Reporter{
		world: world, totals: totals, started: time.Now(),
		job: report.Job{Settings: j.settings, Ranks: world.Size(), Hosts: world.Hosts().Count(), MPI: mpi, Link: j.link},
	}
	if world.Rank() == 0 {
		r.writer = report.NewWriter(j.settings.Report, dir, func() *report.Document {
			own := totals()
			return r.document(&own, true)
		})
	}
	return r
}

func (r *Reporter) document(t *report.Totals, partial bool) *report.Document {
	job := r.job
	job.Elapsed, job.Partial = time.Since(r.started), partial
	return report.New(&job, t)
}

// Finish writes the report of all ranks' counts, and is collective. A failure to write the file is returned as
// unwritten, apart from other errors, since the ranks can go on after it.
func (r *Reporter) Finish() (unwritten, err error) {
	if r == nil {
		return nil, nil
	}
	totals := []report.Totals{r.totals()}
	buf, add := memory.Bytes(totals), plain.Func[report.Totals](func(acc, x []report.Totals) { acc[0].Add(&x[0]) })
	if err := plain.New(r.world).Reduce(buf, buf, 0, plain.Reduction{Width: len(buf), Combiner: add}); err != nil || r.writer == nil {
		return nil, errors.Join(err, r.Abandon())
	}
	return r.writer.Close(r.document(&totals[0], false)), nil
}

// Abandon writes a partial report on rank 0, unless the report has been written.
func (r *Reporter) Abandon() error {
	if r == nil {
		return nil
	}
	return r.writer.Abandon()
}
