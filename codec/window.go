package codec

import "github.com/skein-hpc/skein/internal/coding/series"

// A window is the latest pieces that a stream has kept, which is the same at both its ends.
type window struct {
	limit, used int
	pieces      []*piece // the oldest first
	kept        uint64   // the ID of the last
	latest      map[place]uint64
	idlePages   []*series.Page
}

// A place is where a piece lies in its array. The encoder predicts from pieces of the same place.
type place struct{ offset, count int }

type piece struct {
	series.Record
	place  place
	before uint64 // the ID of the previous piece of its place
}

// charge is what a piece of some bytes takes of the limit. It covers the piece's bookkeeping.
func charge(bytes int) int { return series.PagesFor(bytes)*series.PageBytes + 1<<10 }

// find gives nil for a piece that has left the window.
func (w *window) find(id uint64) *piece {
	if back := w.kept - id; back < uint64(len(w.pieces)) {
		return w.pieces[len(w.pieces)-1-int(back)]
	}
	return nil
}

// like appends the latest pieces of a place, until there are some number.
func (w *window) like(records []*series.Record, at place, most int) []*series.Record {
	for p := w.find(w.latest[at]); p != nil && len(records) < most; p = w.find(p.before) {
		records = append(records, &p.Record)
	}
	return records
}

// keep adds the coder's array, whose charge is within the limit, and drops the oldest to make room.
func (w *window) keep(c *series.Coder, at place) {
	var p *piece
	for w.used += charge(c.Bytes); w.used > w.limit; {
		p = w.drop()
	}
	if p == nil {
		p = new(piece)
	}
	if w.latest == nil {
		w.latest = map[place]uint64{}
	}
	pages := series.PagesFor(c.Bytes)
	if cap(p.Pages) != pages {
		p.Pages = make([]*series.Page, pages)
	}
	for i := range p.Pages {
		p.Pages[i] = w.takePage()
	}
	c.Keep(&p.Record)
	w.kept++
	p.ID, p.place, p.before = w.kept, at, w.latest[at]
	w.pieces, w.latest[at] = append(w.pieces, p), p.ID
}

func (w *window) drop() *piece {
	p := w.pieces[0]
	w.pieces[0], w.pieces = nil, w.pieces[1:]
	w.used, w.idlePages = w.used-charge(p.Bytes), append(w.idlePages, p.Pages...)
	if w.latest[p.place] == p.ID {
		delete(w.latest, p.place)
	}
	return p
}

func (w *window) takePage() *series.Page {
	last := len(w.idlePages) - 1
	if last < 0 {
		return new(series.Page)
	}
	page := w.idlePages[last]
	w.idlePages = w.idlePages[:last]
	return page
}
