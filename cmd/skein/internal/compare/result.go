package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/skein-hpc/skein/cmd/skein/internal/machine"
	"github.com/skein-hpc/skein/cmd/skein/internal/runner"
	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/report"
)

// version changes only if a key of the JSON is removed or changes its meaning.
const version = 1

// Result is a comparison, in the shape of its JSON. It lacks the parts that a comparison stopped too early for.
type Result struct {
	Version int                 `json:"version"`
	Command []string            `json:"command"`
	Verdict Verdict             `json:"verdict"`
	Speedup Speedup             `json:"speedup,omitzero"`
	Bytes   *Bytes              `json:"bytes,omitempty"`
	Answers []Answer            `json:"answers,omitempty"`
	Check   string              `json:"check,omitempty"`
	Stopped string              `json:"stopped,omitempty"` // the failure or interrupt that ended the runs
	Runs    []Run               `json:"runs"`
	Machine machine.Description `json:"machine"`
	Report  *report.Document    `json:"report,omitempty"` // of the counting run with Skein
}

// Bytes is what the two counting runs sent between hosts.
type Bytes struct {
	Plain    int64 `json:"plain"`
	Skein    int64 `json:"skein"`
	Measured bool  `json:"measured"` // at the sockets, and not estimated from the calls
}

func (s *series) result(o *runner.Options, stopped error) *Result {
	r := &Result{Version: version, Command: o.Command, Check: o.Check, Runs: s.runs, Machine: machine.Describe(), Report: s.reports[Skein]}
	if stopped != nil {
		r.Stopped = stopped.Error()
	}
	if len(s.ratios) > 0 {
		r.Speedup = estimate(s.ratios)
	}
	r.Verdict = r.Speedup.verdict()
	if plain := s.reports[Plain]; r.Report != nil {
		r.Bytes = &Bytes{plain.Network.SentBytes, r.Report.Network.SentBytes, plain.Sockets.Measured && r.Report.Sockets.Measured}
		for i, a := range o.Answers {
			r.Answers = append(r.Answers, judge(a, i, s.runs))
		}
	}
	return r
}

// AnswersDiffer reports whether Skein moved an answer further than its tolerance, while plain MPI's runs did not.
func (r *Result) AnswersDiffer() bool {
	return slices.ContainsFunc(r.Answers, func(a Answer) bool { return a.Agreement == Differs })
}

// Summary is the result for people. It is empty unless both sides have run.
func (r *Result) Summary() string {
	if r.Report == nil {
		return ""
	}
	var text strings.Builder
	line := func(topic, format string, args ...any) {
		fmt.Fprintf(&text, "%-10s%s\n", topic, fmt.Sprintf(format, args...))
	}
	if why, _, _ := strings.Cut(r.Stopped, "\n"); why != "" {
		fmt.Fprintf(&text, "The runs were cut short: %s.\nWhat follows is of the %d that ended well.\n", strings.TrimSuffix(why, "."), len(r.Runs))
	}
	if r.AnswersDiffer() {
		fmt.Fprintln(&text, "An answer with Skein differs from plain MPI's.")
	}
	fmt.Fprintf(&text, "%s\n\n", r.conclusion())
	line("job", "%s", r.job())
	if s := r.Speedup; s.Pairs > 0 {
		line("time", "%.2f s with plain MPI, %.2f s with Skein (medians)", r.seconds(Plain), r.seconds(Skein))
		line("speed-up", "%v", s)
	}
	if b := r.Bytes; r.Report.Hosts > 1 {
		how := "estimated from the calls"
		if b.Measured {
			how = "counted at the sockets"
		}
		line("bytes", "%s between hosts with plain MPI, %s with Skein (%s)", report.FormatBytes(b.Plain), report.FormatBytes(b.Skein), how)
	}
	for _, a := range r.Answers {
		line("answer", "'%s' is %v", a.Pattern, a)
	}
	switch {
	case r.Check != "":
		line("check", "passed in %d runs", len(r.Runs))
	case r.Answers == nil:
		line("answer", "not compared; name one with --answer or --check")
	}
	return text.String()
}

func (r *Result) conclusion() string {
	switch s := r.Speedup; {
	case r.Verdict == Faster:
		return fmt.Sprintf("With Skein the command is %.2f times as fast.", s.Median)
	case r.Verdict == Slower:
		return fmt.Sprintf("With Skein the command is slower: it takes %.2f times as long.", 1/s.Median)
	case !s.hasInterval():
		return fmt.Sprintf("These runs are too few to tell Skein from plain MPI. That takes at least %d.", countingRuns+2*leastPairs)
	case s.knownWellEnough():
		return "These runs cannot tell Skein from plain MPI. Any difference is small."
	}
	return "These runs cannot tell Skein from plain MPI. Their times vary, so a larger --max-runs or a quieter machine may."
}

func (r *Result) job() string {
	d := r.Report
	job := fmt.Sprintf("%s, %d ranks on %d hosts", d.Program, d.Ranks, d.Hosts)
	if d.Hosts <= 1 {
		job = fmt.Sprintf("%s, %d ranks on one host, which has no network for Skein to spare", d.Program, d.Ranks)
	}
	if mode := d.Settings[modeVar]; mode != config.Auto.String() {
		job += "; Skein's runs were in mode " + mode
	}
	return job
}

func (r *Result) seconds(side Side) float64 {
	var seconds []float64
	for _, run := range r.Runs {
		if run.Timed && run.Side == side {
			seconds = append(seconds, run.Seconds)
		}
	}
	return median(seconds)
}

func (s Speedup) String() string {
	switch {
	case s.Pairs == 1:
		return fmt.Sprintf("%.2f in one pair of runs, which may be chance", s.Median)
	case !s.hasInterval():
		return fmt.Sprintf("%.2f in %d pairs of runs, which may be chance", s.Median, s.Pairs)
	}
	return fmt.Sprintf("%.2f, and with %.0f%% confidence from %.3f to %.3f, in %d pairs of runs", s.Median, 100*s.Confidence, s.Low, s.High, s.Pairs)
}
