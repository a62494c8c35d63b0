package report

import (
	"fmt"
	"slices"
)

// Choice is how the selector has sent one kind of traffic, and what it has measured of it. All its figures are sums,
// so those of several ranks add up.
type Choice struct {
	Collective bool  `json:"collective"` // the engine's collectives, and not messages or writes to sockets
	UpTo       int64 `json:"up_to_bytes"`
	// These divide the traffic's bytes.
	Raw         int64 `json:"raw_bytes"`
	Encoded     int64 `json:"encoded_bytes"` // without history
	WithHistory int64 `json:"history_bytes"`
	// Priced is the bytes for which the link's cost was measured, and LinkSeconds is what they would cost raw.
	Priced      int64   `json:"priced_bytes"`
	LinkSeconds float64 `json:"link_seconds"`
	// Tried is the bytes on whose kind the codec was measured. At the best choice they would take it CodecSeconds, at
	// both ends together, and leave Wire bytes.
	Tried        int64   `json:"tried_bytes"`
	CodecSeconds float64 `json:"codec_seconds"`
	Wire         int64   `json:"wire_bytes"`
}

func (c *Choice) bytes() int64 { return c.Raw + c.Encoded + c.WithHistory }

func (c Choice) invalid() bool {
	return c.UpTo < 0 || !areCounts(c.Raw, c.Encoded, c.WithHistory, c.Priced, c.Tried, c.Wire) || !isTime(c.LinkSeconds) || !isTime(c.CodecSeconds)
}

// Choices holds a [Choice] for each bin of [Lengths], first for messages and then for collectives.
type Choices [2][len(Lengths{})]Choice

// Add adds c to the bin of its UpTo.
func (all *Choices) Add(c Choice) {
	family, bin := 0, binOf(c.UpTo)
	if c.Collective {
		family = 1
	}
	s := &all[family][bin]
	*s = Choice{
		c.Collective, binLimit(bin), s.Raw + c.Raw, s.Encoded + c.Encoded, s.WithHistory + c.WithHistory,
		s.Priced + c.Priced, s.LinkSeconds + c.LinkSeconds, s.Tried + c.Tried, s.CodecSeconds + c.CodecSeconds, s.Wire + c.Wire,
	}
}

func (all *Choices) addAll(list []Choice) {
	for _, c := range list {
		all.Add(c)
	}
}

// list leaves out the bins that have no bytes.
func (all *Choices) list() []Choice {
	return slices.DeleteFunc(slices.Concat(all[0][:], all[1][:]), func(c Choice) bool { return c.bytes() == 0 })
}

func addChoices(a, b []Choice) []Choice {
	var sum Choices
	sum.addAll(slices.Concat(a, b))
	return sum.list()
}

func (d *Document) choiceSection() Section {
	if len(d.Choices) == 0 {
		return Section{}
	}
	s := Section{
		Title: "What Skein chose",
		Lines: []string{"bytes are encoded where the link's time that this saves is more than the codec's time, as measured in this job"},
		Head:  []string{"traffic", "length up to", "bytes", "link, ns a byte", "codec, ns a byte", "ratio", "with history", "encoded"},
	}
	quotient := func(a float64, b int64) string {
		if b == 0 {
			return "-"
		}
		return fmt.Sprintf("%.2f", a/float64(b))
	}
	for _, c := range d.Choices {
		traffic, all := "messages", float64(c.bytes())
		if c.Collective {
			traffic = "collectives"
		}
		encoded := fraction(float64(c.Encoded+c.WithHistory), all)
		s.Rows = append(s.Rows, Row{[]string{
			traffic, FormatBytes(c.UpTo), FormatBytes(c.bytes()), quotient(1e9*c.LinkSeconds, c.Priced), quotient(1e9*c.CodecSeconds, c.Tried),
			quotient(float64(c.Tried), c.Wire), percent(fraction(float64(c.WithHistory), all)), percent(encoded),
		}, encoded})
	}
	return s
}
