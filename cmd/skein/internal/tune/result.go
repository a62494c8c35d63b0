package tune

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/skein-hpc/skein/internal/config"
)

// A Result is the runs of a search, and what it chose.
type Result struct {
	search  *search
	choice  choice
	command []string
	given   settings
}

// Summary is a table of every run, the choice, and its limits.
func (r *Result) Summary() string {
	var text strings.Builder
	s, table := r.search, tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "run\tbound\tanswer's change\tcalls\tbytes saved\tverdict")
	for i, run := range s.runs {
		figures := "-\t-\t-"
		if run.failure == "" {
			figures = fmt.Sprintf("%s\t%d\t%s", s.changes(run), run.traffic.calls, s.saved(run))
		}
		fmt.Fprintf(table, "%d\t%v\t%s\t%s\n", i+1, run.trial, figures, run.verdict)
	}
	table.Flush()

	fmt.Fprintf(&text, "\n%s\n", r.conclusion())
	if s.capped {
		fmt.Fprintln(&text, "The search ran out of runs, and a larger --max-runs may save more.")
	}
	if r.choice.whyExact == "" {
		fmt.Fprintln(&text, "This holds for inputs like this one, and proves nothing of others. A program can fail under one bound and pass under a")
		fmt.Fprintln(&text, "looser one, and a longer run or another number of ranks rounds other values. Keep checking your answers.")
	}
	return text.String()
}

func (r *Result) conclusion() string {
	s, c := r.search, r.choice
	if c.whyExact != "" {
		return fmt.Sprintf("Chose exact, which saves %s of the bytes: %s.", s.saved(c.run), c.whyExact)
	}
	return fmt.Sprintf("Chose %v, which saves %s of the bytes, where exact saves %s.", c.bounds, s.saved(c.run), s.saved(s.reference.exact))
}

// File is a settings file for production. It leaves the mode to the job.
func (r *Result) File() string {
	var text strings.Builder
	fmt.Fprintf(&text, "# By skein tune, for inputs like that of %q.\n", strings.Join(r.command, " "))
	for i, a := range r.search.answers {
		fmt.Fprintf(&text, "# The answer %#q was %v, and moved by %s of the %s allowed.\n", a.text, r.search.reference.answers[i],
			a.format(a.change(r.choice.answers[i], r.search.reference.answers[i])), a.format(a.tolerance))
	}
	if slices.ContainsFunc(r.choice.bounds.lossy(), config.Call.IsSum) {
		fmt.Fprintln(&text, "# A sum that has a bound is also added in Skein's order, and not in MPI's.")
	}
	return text.String() + r.given.with(r.choice.bounds).file()
}

func (t trial) String() string {
	if t.mode == config.Off {
		return "plain MPI"
	}
	return t.bounds.String()
}

func (s *search) changes(r *run) string {
	var changes []string
	for i, a := range s.answers {
		changes = append(changes, a.format(a.change(r.answers[i], s.reference.answers[i])))
	}
	return cmp.Or(strings.Join(changes, " "), "-")
}

func (s *search) saved(r *run) string {
	return strconv.FormatFloat(100*(1-s.reference.sent(r)), 'f', 1, 64) + "%"
}
