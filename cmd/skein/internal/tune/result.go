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
}

// Summary is a table of every run, the choice, and its limits.
func (r *Result) Summary() string {
	var text strings.Builder
	s, table := r.search, tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "run\tsettings\tanswer's change\tcalls\tbytes saved\tverdict")
	for _, run := range s.runs {
		figures := "-\t-\t-"
		if run.Failure == "" {
			figures = fmt.Sprintf("%s\t%d\t%s", s.changes(run), run.traffic.calls, s.saved(run))
		}
		fmt.Fprintf(table, "%d\t%v\t%s\t%s\n", run.number, run.trial, figures, run.verdict)
	}
	table.Flush()

	fmt.Fprintf(&text, "\n%s\n", r.conclusion())
	if s.capped {
		fmt.Fprintln(&text, "The search ran out of runs, so a larger --max-runs may give another result.")
	}
	if !r.chosen().isReference() {
		fmt.Fprintln(&text, "This holds for inputs like this one, and proves nothing of others. A program can fail under one bound and pass under a")
		fmt.Fprintln(&text, "looser one, and a longer run or another number of ranks rounds other values. Keep checking your answers.")
	}
	return text.String()
}

// chosen is the chosen run's settings, without the bounds that met no float in it, and so were not put to the test.
func (r *Result) chosen() trial {
	t := r.choice.trial
	t.bounds = t.bounds.only(r.search.reachable(t.bounds.lossy()))
	return t
}

func (r *Result) conclusion() string {
	s, c := r.search, r.choice
	text := fmt.Sprintf("Chose %v, which saves %s of the bytes", r.chosen(), s.saved(c.run))
	if c.run != s.exact {
		text += ", where exact saves " + s.saved(s.exact)
	}
	text += ".\n" + c.why
	if s.orderRun != nil && !c.anyOrder {
		text += fmt.Sprintf("\nSums keep MPI's order, since run %d did not pass with another.", s.orderRun.number)
	}
	return text
}

// File is a settings file for production. It leaves the mode to the job.
func (r *Result) File() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s, for inputs like that of %q.\n", config.TunedHeading, strings.Join(r.command, " "))
	for i, a := range r.search.answers {
		fmt.Fprintf(&text, "# The answer %#q was %v, and moved by %s of the %s allowed.\n", a.Text, r.search.reference.answers[i],
			a.Format(a.Change(r.choice.Answers[i], r.search.reference.answers[i])), a.Format(a.Tolerance))
	}
	if t := r.chosen(); !t.anyOrder && slices.ContainsFunc(t.bounds.lossy(), config.Call.IsSum) {
		fmt.Fprintln(&text, "# A sum that has a bound is also added in Skein's order, and not in MPI's.")
	}
	return text.String() + r.search.given.with(r.chosen()).file()
}

func (s *search) changes(r *run) string {
	var changes []string
	for i, a := range s.answers {
		changes = append(changes, a.Format(a.Change(r.Answers[i], s.reference.answers[i])))
	}
	return cmp.Or(strings.Join(changes, " "), "-")
}

func (s *search) saved(r *run) string {
	return strconv.FormatFloat(100*(1-s.reference.sent(r)), 'f', 1, 64) + "%"
}
