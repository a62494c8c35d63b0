//go:build zstd

package main

import (
	"slices"

	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/coding/series"
	"github.com/skein-hpc/skein/internal/memory"
)

// leastSaving is the fraction of an array's bytes that a prediction must save.
const leastSaving = 0.02

// remembering keeps the latest arrays, as a rank does for a peer.
type remembering struct {
	series.Coder
	alone   segment.Coder
	records []*series.Record // the latest first
	idle    memory.FreeList[series.Record]
	count   uint64

	parents []*series.Record  // the parents of the latest array
	sent    *[]*series.Record // the writer's parents; in a real message the header would name them
	alike   []*series.Record
}

func (m *remembering) forget() {
	for _, r := range m.records {
		m.idle.Put(r)
	}
	m.records, m.count = m.records[:0], 0
}

func (m *remembering) encode(dst []byte, a array) []byte {
	m.Begin(a.values, a.width, segment.Precision{})
	m.alone.Begin(len(a.values)/a.width, segment.Fast)
	m.alike = m.alike[:0]
	for _, r := range m.records {
		if r.Shape == m.Shape {
			m.alike = append(m.alike, r)
		}
	}
	parents, _ := m.Choose(m.alike, nil, leastSaving)
	m.parents = append(m.parents[:0], parents...)
	dst = m.Append(dst, &m.alone)
	m.keep()
	return dst
}

func (m *remembering) decode(a array, body []byte) error {
	m.parents = m.parents[:0]
	for _, r := range *m.sent {
		m.parents = append(m.parents, m.records[m.count-r.ID])
	}
	defer m.keep()
	return m.Read(a.values, body, m.parents, &m.alone, segment.LayoutOf(a.width, segment.Fast))
}

// keep records the array. A record that it drops is not reused until the reader
// has seen its ID.
func (m *remembering) keep() {
	r := m.idle.Take(func() *series.Record { return new(series.Record) })
	pages := series.PagesFor(m.Bytes)
	for r.Pages = r.Pages[:cap(r.Pages)]; len(r.Pages) < pages; {
		r.Pages = slices.Clip(append(r.Pages, new(series.Page)))
	}
	m.count++
	r.ID, r.Pages = m.count, r.Pages[:pages]
	m.Keep(r)
	if m.records = slices.Insert(m.records, 0, r); len(m.records) > series.Candidates {
		m.idle.Put(m.records[series.Candidates])
		m.records = m.records[:series.Candidates]
	}
}
