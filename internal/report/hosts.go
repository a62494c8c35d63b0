package report

import "fmt"

// HostPlans counts the collectives in which a host's ranks met first, and what decided that. Every rank counts.
type HostPlans struct {
	Calls  int64 `json:"calls"`        // that a plan made, Barriers included
	Vetoed int64 `json:"vetoed_calls"` // that began by a plan, and that some rank sent back to the usual route
	Won    int64 `json:"trials_won"`
	Lost   int64 `json:"trials_lost"`
	// These count the classes of calls that never got a trial.
	OtherOrder int64 `json:"sums_in_another_order"`
	NoMemory   int64 `json:"classes_without_memory"`
	// These are what the plans kept off the links, by the trials' measure of both routes. They may be negative.
	SparedBytes    int64 `json:"spared_bytes"`
	SparedMessages int64 `json:"spared_messages"`
}

// Add adds q to p.
func (p *HostPlans) Add(q HostPlans) {
	p.Calls, p.Vetoed, p.Won, p.Lost = p.Calls+q.Calls, p.Vetoed+q.Vetoed, p.Won+q.Won, p.Lost+q.Lost
	p.OtherOrder, p.NoMemory = p.OtherOrder+q.OtherOrder, p.NoMemory+q.NoMemory
	p.SparedBytes, p.SparedMessages = p.SparedBytes+q.SparedBytes, p.SparedMessages+q.SparedMessages
}

// AddHostPlans counts calls that were made by host, or trials of that.
func (c *Counters) AddHostPlans(p HostPlans) { c.update(func(t *Totals) { t.HostPlans.Add(p) }) }

func (p *HostPlans) valid() bool {
	return areCounts(p.Calls, p.Vetoed, p.Won, p.Lost, p.OtherOrder, p.NoMemory, max(p.SparedBytes, -p.SparedBytes), max(p.SparedMessages, -p.SparedMessages))
}

func (p *HostPlans) lines() []string {
	if *p == (HostPlans{}) {
		return nil
	}
	line := "by host: " + count(int(p.Calls), "call")
	if trials := p.Won + p.Lost; trials > 0 {
		line += fmt.Sprintf(", which was quicker in %d of %s", p.Won, count(int(trials), "trial"))
	}
	if p.SparedMessages > 0 {
		line += fmt.Sprintf(" and spared %s", count(int(p.SparedMessages), "message"))
	}
	if p.Vetoed > 0 {
		line += fmt.Sprintf("; %s began so and went to MPI, for a long part or a special value", count(int(p.Vetoed), "call"))
	}
	if p.OtherOrder > 0 {
		line += fmt.Sprintf("; MPI adds %s in an order that no plan has", count(int(p.OtherOrder), "kind")+" of sum")
	}
	if p.NoMemory > 0 {
		line += fmt.Sprintf("; %s lacked memory", count(int(p.NoMemory), "kind")+" of call")
	}
	return []string{line}
}
