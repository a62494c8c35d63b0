package compare

import (
	"fmt"
	"math"

	"github.com/skein-hpc/skein/cmd/skein/internal/runner"
)

// Agreement says how an answer under Skein compares with plain MPI's.
type Agreement string

// The agreements.
const (
	Same     Agreement = "same"             // in every run of both sides
	Within   Agreement = "within_tolerance" // in every run of both sides
	Unsteady Agreement = "unsteady"         // plain MPI's own runs differ by more than the tolerance
	Differs  Agreement = "differs"
)

// Answer is what became of one answer. The changes are the largest from Value, in the tolerance's unit.
type Answer struct {
	Pattern     string    `json:"pattern"`
	Value       float64   `json:"value"` // in plain MPI's first run
	Tolerance   float64   `json:"tolerance"`
	Percent     bool      `json:"percent"`
	PlainChange float64   `json:"plain_change"`
	SkeinChange float64   `json:"skein_change"`
	Agreement   Agreement `json:"agreement"`
}

// judge compares the i-th answer of all runs with that of the first, which is plain.
func judge(a runner.Answer, i int, runs []Run) Answer {
	value, change := runs[0].Answers[i], map[Side]float64{}
	for _, r := range runs {
		// JSON has no infinity, which a percentage of zero is.
		change[r.Side] = min(max(change[r.Side], a.Change(r.Answers[i], value)), math.MaxFloat64)
	}
	agreement := Differs
	switch largest := max(change[Plain], change[Skein]); {
	case largest == 0:
		agreement = Same
	case largest <= a.Tolerance:
		agreement = Within
	case change[Plain] > a.Tolerance:
		agreement = Unsteady
	}
	return Answer{a.Text, value, a.Tolerance, a.Percent, change[Plain], change[Skein], agreement}
}

func (a Answer) String() string {
	format := runner.Answer{Percent: a.Percent}.Format
	switch a.Agreement {
	case Same:
		return fmt.Sprintf("%v in every run", a.Value)
	case Within:
		return fmt.Sprintf("%v, and with Skein up to %s from that, of the %s allowed", a.Value, format(a.SkeinChange), format(a.Tolerance))
	case Unsteady:
		return fmt.Sprintf("%v, but plain MPI's own runs are up to %s from that, and Skein's up to %s; judging them needs a larger --tolerance",
			a.Value, format(a.PlainChange), format(a.SkeinChange))
	}
	return fmt.Sprintf("%v, and with Skein it DIFFERS by up to %s, where --tolerance allows %s", a.Value, format(a.SkeinChange), format(a.Tolerance))
}
