package codec

import (
	"github.com/skein-hpc/skein/internal/coding/series"
	"github.com/skein-hpc/skein/internal/memory"
)

// A window holds the latest pieces that a stream has kept. The encoder's and
// the decoder's are always the same.
type window struct {
	limit, used int
	pieces      []*piece // the oldest first
	kept        uint64   // the ID of the newest piece
	latest      map[place]uint64
	idlePages   memory.FreeList[series.Page]
}

// A place is where a piece lies in its array. The encoder predicts from pieces of the same place.
type place struct{ offset, count int }

type piece struct {
	series.Record
	place  place
	before uint64 // the ID of the previous piece of its place
}

// charge is how much of the window's limit a piece of the given length uses,
// its bookkeeping included.
func charge(bytes int) int { return series.PagesFor(bytes)*series.PageBytes + 1<<10 }

// find returns the piece with an ID, or nil if it has left the window.
func (w *window) find(id uint64) *piece {
	if back := w.kept - id; back < uint64(len(w.pieces)) {
		return w.pieces[len(w.pieces)-1-int(back)]
	}
	return nil
}

// like appends the kept pieces at a place, newest first, until records has
// most.
func (w *window) like(records []*series.Record, at place, most int) []*series.Record {
	for p := w.find(w.latest[at]); p != nil && len(records) < most; p = w.find(p.before) {
		records = append(records, &p.Record)
	}
	return records
}

// keep adds the coder's array to the window, and drops the oldest pieces to
// make room. The array's charge must be within the limit.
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
		p.Pages[i] = w.idlePages.TakeUnlocked(func() *series.Page { return new(series.Page) })
	}
	c.Keep(&p.Record)
	w.kept++
	p.ID, p.place, p.before = w.kept, at, w.latest[at]
	w.pieces, w.latest[at] = append(w.pieces, p), p.ID
}

func (w *window) drop() *piece {
	p := w.pieces[0]
	w.pieces[0], w.pieces = nil, w.pieces[1:]
	w.used -= charge(p.Bytes)
	for _, page := range p.Pages {
		w.idlePages.PutUnlocked(page)
	}
	if w.latest[p.place] == p.ID {
		delete(w.latest, p.place)
	}
	return p
}
