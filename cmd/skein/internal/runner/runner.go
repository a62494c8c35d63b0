// Package runner runs a user's command again and again, for "skein tune" and "skein compare". It limits
// each run's time, and reads its answers and its report.
package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/skein-hpc/skein/internal/report"
)

// maxOutput is how much of the end of a run's output is searched for answers.
const maxOutput = 64 << 20

// Options says what to run, and how to judge it.
type Options struct {
	Command []string
	Input   *os.File // if it is a regular file, every run reads it from where it stood at first
	Before  string   // a shell command to run before every run
	Check   string   // a shell command to run after every run, with the run's output as its input
	Answers []Answer
	MaxRuns int
	Timeout time.Duration // the limit on any one command
	// Scratch is where to make a folder for the runs' files. Every host must see it.
	Scratch  string
	Progress io.Writer
}

// A Launch is one way to run the command.
type Launch struct {
	Command, Env []string
	Limit        time.Duration
	// Settings is written to [Runner.SettingsPath] before the run.
	Settings string
	// IfNoReport is advice for a run that leaves nothing at [Runner.ReportPath]. If it is empty, no report is expected.
	IfNoReport string
}

// An Outcome is what a run showed.
type Outcome struct {
	Failure Failure          `json:"failure,omitempty"` // if it is empty, the answers and the report are complete
	Advice  string           `json:"-"`                 // what to do about the failure, if Skein's settings are not its cause
	Ending  string           `json:"-"`                 // the last lines of output, to show with the failure
	Took    time.Duration    `json:"nanoseconds"`
	Answers []float64        `json:"answers,omitempty"`
	Report  *report.Document `json:"report,omitempty"`
}

// Explain says why the run failed, what to do, and how its output ended.
func (o *Outcome) Explain() string {
	return fmt.Sprintf("%s.%s%s", o.Failure, strings.TrimRight("\n"+o.Advice, "\n"), o.Ending)
}

// A Runner makes runs, one at a time. It has a scratch folder until it is closed.
type Runner struct {
	*Options
	dir        string
	inputStart int64
}

// New checks the options, and makes the scratch folder.
func New(o *Options) (*Runner, error) {
	switch {
	case len(o.Command) == 0 || o.Command[0] == "":
		return nil, errors.New("name the command after the flags, as in: -- mpirun -n 4 skein run ./app")
	case o.Timeout <= 0:
		return nil, fmt.Errorf("--timeout is %v, and must be above zero", o.Timeout)
	}
	scratch, err := filepath.Abs(o.Scratch)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(scratch, ".skein-runs-")
	if err != nil {
		return nil, fmt.Errorf("cannot write in %s: %w", o.Scratch, errors.Unwrap(err))
	}
	if info, err := o.Input.Stat(); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		fmt.Fprintln(o.Progress, "The standard input is a pipe, which cannot be read again, so the runs get no input. If they need it, give it as a file: < FILE")
	}
	inputStart, _ := o.Input.Seek(0, io.SeekCurrent) // It is used only for a regular file, which can seek.
	return &Runner{o, dir, inputStart}, nil
}

// Close removes the scratch folder.
func (r *Runner) Close() error { return os.RemoveAll(r.dir) }

const settingsFile = "trial.conf"

// SettingsPath is where a run finds [Launch.Settings].
func (r *Runner) SettingsPath() string { return filepath.Join(r.dir, settingsFile) }

// ReportPath is where a run is to write its report.
func (r *Runner) ReportPath() string { return filepath.Join(r.dir, "report.json") }

// Run makes one run. A run that fails is an outcome; Run returns an error only if no more runs
// can follow. When ctx ends, it stops every process that it has started.
func (r *Runner) Run(ctx context.Context, l Launch) (o Outcome, err error) {
	if err := r.reset(ctx); err != nil {
		return o, err
	}
	cmd, err := r.command(l)
	if err != nil {
		return o, err
	}
	output, o, err := r.capture(ctx, cmd, l.Limit)
	if o.Took >= r.Timeout {
		o.Advice = "If it needs longer, raise --timeout."
	}
	if err != nil || o.Failure != "" {
		return o, err
	}
	if l.IfNoReport != "" {
		if r.readReport(&o, l.IfNoReport); o.Failure != "" {
			return o, nil
		}
		if o.Report.Ranks == 1 {
			return o, errors.New("the program ran on one rank, which sends nothing; start it on two or more, as in: mpirun -n 4 skein run ./app")
		}
	}
	own := programOutput(output)
	if o.Answers, o.Failure = r.findAnswers(own); o.Failure == "" && r.Check != "" {
		err = r.check(ctx, own, &o)
	}
	return o, err
}

func (r *Runner) reset(ctx context.Context) error {
	if r.Before != "" {
		_, o, err := r.capture(ctx, exec.Command("sh", "-c", r.Before), r.Timeout)
		if err != nil {
			return err
		}
		if o.Failure != "" {
			return fmt.Errorf("--before %q: %s", r.Before, o.Explain())
		}
	}
	return os.RemoveAll(r.dir) // An earlier run's report must not pass for this one's.
}

// write writes a scratch file, and opens it. It recreates the folder if need
// be, since the user's commands may have removed it.
func (r *Runner) write(name string, data []byte) (*os.File, error) {
	if err := os.MkdirAll(r.dir, 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(r.dir, name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR|os.O_APPEND, 0)
}

func (r *Runner) command(l Launch) (*exec.Cmd, error) {
	file, err := r.write(settingsFile, []byte(l.Settings))
	if err != nil {
		return nil, err
	}
	defer file.Close()

	cmd := exec.Command(l.Command[0], l.Command[1:]...)
	cmd.Env = l.Env
	if info, err := r.Input.Stat(); err == nil && info.Mode().IsRegular() {
		cmd.Stdin = r.Input
		_, err = r.Input.Seek(r.inputStart, io.SeekStart)
		return cmd, err
	}
	return cmd, nil
}

// capture runs cmd, and returns the end of what it wrote to both streams. It
// uses a file, because a pipe would stay open for as long as any leftover child
// lives.
func (r *Runner) capture(ctx context.Context, cmd *exec.Cmd, limit time.Duration) (output []byte, o Outcome, err error) {
	file, err := r.write("output", nil)
	if err != nil {
		return nil, o, err
	}
	defer file.Close()
	cmd.Stdout, cmd.Stderr = file, file
	start := time.Now()
	if o.Failure, err = execute(ctx, cmd, limit); err != nil {
		return nil, o, err
	}
	o.Took = time.Since(start)
	info, err := file.Stat()
	if err != nil {
		return nil, o, err
	}
	output, err = io.ReadAll(io.NewSectionReader(file, max(info.Size()-maxOutput, 0), maxOutput))
	o.Ending = lastLines(output)
	return output, o, err
}

// readReport takes a bad report for the run's failure, since a rank may have died while writing it.
func (r *Runner) readReport(o *Outcome, ifNone string) {
	d, err := report.Read(r.ReportPath())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		o.Failure = "it left no report"
		o.Advice = "So it never loaded Skein, never reached MPI_Finalize, or sent the report elsewhere. Put \"skein run\", without --report, " +
			"between the launcher and the program. Ranks on other hosts must see " + filepath.Dir(r.dir) + ". " + ifNone
	case err != nil:
		o.Failure = Failure("its report cannot be read: " + strings.ReplaceAll(err.Error(), r.ReportPath(), "the file"))
	case d.Partial:
		o.Failure = "its report is partial, so the job ended before MPI_Finalize"
	default:
		o.Report = d
	}
}

func (r *Runner) findAnswers(output []byte) (answers []float64, _ Failure) {
	for _, a := range r.Answers {
		x, err := a.find(output)
		if err != nil {
			return nil, Failure(err.Error())
		}
		answers = append(answers, x)
	}
	return answers, ""
}

func (r *Runner) check(ctx context.Context, output []byte, o *Outcome) error {
	input, err := r.write("checked", output)
	if err != nil {
		return err
	}
	defer input.Close()
	cmd := exec.Command("sh", "-c", r.Check)
	cmd.Stdin = input
	_, checked, err := r.capture(ctx, cmd, r.Timeout)
	if checked.Failure != "" {
		o.Failure, o.Ending = "--check: "+checked.Failure, checked.Ending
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
