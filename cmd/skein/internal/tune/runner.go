package tune

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/report"
)

// maxOutput is how much of the end of a run's output is searched for answers.
const maxOutput = 64 << 20

// A trial is the settings of one run.
type trial struct {
	mode   config.Mode
	bounds bounds
	limit  time.Duration
}

// An outcome is what a run showed.
type outcome struct {
	failure failure // why the run failed; if empty, the fields below are complete
	advice  string  // what to do about the failure, if a bound is not its cause
	ending  string  // the last lines of output, to show with the failure
	took    time.Duration
	answers []float64
	traffic traffic
}

// A runner runs the user's command for each trial.
type runner struct {
	*Options
	dir   string
	given settings
}

func (l *runner) path(name string) string { return filepath.Join(l.dir, name) }

// perform runs one trial. A run that fails is an outcome; perform returns an
// error only if the search cannot go on.
func (l *runner) perform(ctx context.Context, t trial) (o outcome, err error) {
	if err := l.reset(ctx); err != nil {
		return o, err
	}
	cmd, err := l.command(t)
	if err != nil {
		return o, err
	}
	start := time.Now()
	output, failed, err := l.capture(ctx, cmd, t.limit)
	o = outcome{failure: failed, ending: lastLines(output), took: time.Since(start)}
	if o.took >= l.Timeout {
		o.advice = "If it needs longer, raise --timeout."
	}
	if err != nil || o.failure != "" {
		return o, err
	}
	if err := l.readReport(t, &o); err != nil || o.failure != "" {
		return o, err
	}
	own := programOutput(output)
	if o.answers, o.failure = l.findAnswers(own); o.failure != "" || l.Check == "" {
		return o, nil
	}
	return o, l.check(ctx, own, &o)
}

func (l *runner) reset(ctx context.Context) error {
	if l.Before != "" {
		output, failed, err := l.capture(ctx, exec.Command("sh", "-c", l.Before), l.Timeout)
		if err != nil {
			return err
		}
		if failed != "" {
			return fmt.Errorf("--before %q: %s.%s", l.Before, failed, lastLines(output))
		}
	}
	return os.RemoveAll(l.dir) // An earlier run's report must not pass for this one's.
}

// write writes a scratch file, and opens it. It recreates the folder if need
// be, since the user's commands may have removed it.
func (l *runner) write(name string, data []byte) (*os.File, error) {
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return nil, err
	}
	if err := os.WriteFile(l.path(name), data, 0o600); err != nil {
		return nil, err
	}
	return os.OpenFile(l.path(name), os.O_RDWR|os.O_APPEND, 0)
}

// command prepares the user's command for a trial. The settings go both in
// variables, which override any settings file that the command names, and in a
// file, so that a launcher need pass on only one variable.
func (l *runner) command(t trial) (*exec.Cmd, error) {
	s := l.given.with(t.bounds)
	s[modeVar], s[reportVar] = t.mode.String(), l.path("report.json")
	file, err := l.write("trial.conf", []byte(s.file()))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	s[configVar] = file.Name()

	cmd := exec.Command(l.Command[0], l.Command[1:]...)
	cmd.Env = s.environment()
	if info, err := l.Input.Stat(); err == nil && info.Mode().IsRegular() {
		cmd.Stdin = l.Input
		_, err = l.Input.Seek(0, io.SeekStart)
		return cmd, err
	}
	return cmd, nil
}

// capture runs cmd, and returns the end of what it wrote to both streams. It
// uses a file, because a pipe would stay open for as long as any leftover child
// lives.
func (l *runner) capture(ctx context.Context, cmd *exec.Cmd, limit time.Duration) ([]byte, failure, error) {
	file, err := l.write("output", nil)
	if err != nil {
		return nil, "", err
	}
	defer file.Close()
	cmd.Stdout, cmd.Stderr = file, file
	failed, err := execute(ctx, cmd, limit)
	if err != nil {
		return nil, "", err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, "", err
	}
	output, err := io.ReadAll(io.NewSectionReader(file, max(info.Size()-maxOutput, 0), maxOutput))
	return output, failed, err
}

func (l *runner) readReport(t trial, o *outcome) error {
	data, err := os.ReadFile(l.path("report.json"))
	if errors.Is(err, fs.ErrNotExist) {
		o.failure = "it left no report"
		o.advice = "So it never loaded Skein, never reached MPI_Finalize, or sent the report elsewhere. Put \"skein run\", without --report, " +
			"between the launcher and the program. Ranks on other hosts must see " + filepath.Dir(l.dir) + ", and Open MPI's need -x " + configVar + "."
		return nil
	}
	var d report.Document
	if err == nil {
		err = json.Unmarshal(data, &d)
	}
	if err != nil {
		o.failure = failure("its report cannot be read: " + err.Error())
		return nil //nolint:nilerr // a rank that died while writing is the run's failure
	}
	if d.Partial {
		o.failure = "its report is partial, so the job ended before MPI_Finalize"
		return nil
	}
	if d.Ranks == 1 {
		return errors.New("the program ran on one rank, which sends nothing; start it on two or more, as in: mpirun -n 4 skein run ./app")
	}
	if err := checkObeyed(t, d.Settings); err != nil {
		return err
	}
	l.given.adopt(d.Settings)
	o.traffic = trafficOf(&d)
	return nil
}

func (l *runner) findAnswers(output []byte) (answers []float64, _ failure) {
	for _, a := range l.Answers {
		x, err := a.find(output)
		if err != nil {
			return nil, failure(err.Error())
		}
		answers = append(answers, x)
	}
	return answers, ""
}

func (l *runner) check(ctx context.Context, output []byte, o *outcome) error {
	input, err := l.write("checked", output)
	if err != nil {
		return err
	}
	defer input.Close()
	cmd := exec.Command("sh", "-c", l.Check)
	cmd.Stdin = input
	said, failed, err := l.capture(ctx, cmd, l.Timeout)
	if failed != "" {
		o.failure, o.ending = "--check: "+failed, lastLines(said)
	}
	return err
}

// lastLines formats the end of an output, to be appended to a message.
func lastLines(output []byte) string {
	const mostLines, mostBytes = 12, 2000
	text := strings.TrimSpace(strings.ToValidUTF8(string(output[max(len(output)-mostBytes, 0):]), "?"))
	if text == "" {
		return "\nIt printed nothing."
	}
	lines := strings.Split(text, "\n")
	return "\nIts output ends:\n    " + strings.Join(lines[max(len(lines)-mostLines, 0):], "\n    ")
}
