package report

import "fmt"

// Memory is what Skein took, in bytes, summed over the ranks.
type Memory struct {
	History int64 `json:"history_bytes"`
	Sockets int64 `json:"socket_bytes"` // the connections' buffers, of which only the pages in use take real memory
	Other   int64 `json:"other_bytes"`  // in the drop-in: Go's runtime and heap, and the scratch memory of plans by host
	// Greatest is the most that one rank took.
	Greatest int64 `json:"greatest_rank_bytes"`
	// HistorySaved is about how many fewer bytes the ranks sent than they would have without history.
	HistorySaved int64 `json:"history_saved_bytes"`
}

func (m *Memory) total() int64 { return m.History + m.Sockets + m.Other }

func (m *Memory) add(n Memory) {
	m.History, m.Sockets, m.Other = m.History+n.History, m.Sockets+n.Sockets, m.Other+n.Other
	m.Greatest, m.HistorySaved = max(m.Greatest, n.Greatest), m.HistorySaved+n.HistorySaved
}

func (m *Memory) valid() bool {
	return areCounts(m.History, m.Sockets, m.Other, m.Greatest, m.HistorySaved)
}

func (d *Document) memorySection() Section {
	m, ranks := d.Memory, int64(d.counted())
	if m.total() == 0 {
		return Section{}
	}
	s := Section{Title: "Memory", Lines: []string{fmt.Sprintf("Skein took %s of memory a rank, and at most %s", FormatBytes(m.total()/ranks), FormatBytes(m.Greatest))}}
	if m.History > 0 {
		s.Lines = append(s.Lines, fmt.Sprintf("history took %s of that, and saved about %s a rank", FormatBytes(m.History/ranks), FormatBytes(m.HistorySaved/ranks)))
	}
	return s
}
