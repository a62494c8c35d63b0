package history

import "github.com/skein-hpc/skein/internal/coding/series"

const (
	// firstPages is the most pages that history takes before it has shown a gain.
	firstPages = 6 << 20 / series.PageBytes
	// History may take its whole limit once it saves, or with more memory would save, one byte in gainShare.
	gainShare = 50
	// ghostCount is the number of ghosts, which together stand for as many pages as the limit allows.
	ghostCount = 64
)

// growth decides when history may take more than firstPages.
type growth struct {
	limit        int  // in pages
	gains        bool // this rank's own frames have shown a gain, so its peers should keep more too
	bytes, saved int  // of recent frames that this rank wrote

	ghosts    []ghost
	unsampled int // pages written since the latest ghost was made
}

// A ghost is the summary of a sampled entry, which outlives the entry's pages. A ghost that would have predicted a
// piece shows what more memory would gain.
type ghost struct {
	series.Record
	bucket bucket
}

func (g *growth) pagesPerGhost() int { return g.limit/ghostCount + 1 }

// grow lets the store take its whole limit.
func (s *store) grow() { s.pages.most = s.growth.limit }

// noteWritten takes a piece that this rank has tried to write, and the bytes that history saved or would have saved.
func (s *store) noteWritten(bytes, saved int) {
	g := &s.growth
	if g.bytes, g.saved = g.bytes+bytes, g.saved+saved; g.bytes > g.limit*series.PageBytes {
		g.bytes, g.saved = g.bytes/2, g.saved/2
	}
	// A gain on the first few pieces says little.
	if !g.gains && g.saved*gainShare >= max(g.bytes, firstPages*series.PageBytes) {
		g.gains, g.ghosts = true, nil
		s.grow()
	}
}

// sample makes ghosts of some of the entries that this rank writes.
func (g *growth) sample(e *entry) {
	if g.unsampled += len(e.Pages); g.gains || g.limit <= firstPages || g.unsampled < g.pagesPerGhost() {
		return
	}
	if g.unsampled = 0; len(g.ghosts) == ghostCount {
		g.ghosts = g.ghosts[:copy(g.ghosts, g.ghosts[1:])]
	}
	g.ghosts = append(g.ghosts, ghost{series.Record{ID: e.ID, Summary: e.Summary}, e.bucket()})
}

// missed estimates the bytes that were lost by retiring the entries that one ghost stands for. It judges by the
// piece that coder has begun, and leaves the coder's choice of parents as it is.
func (s *store) missed(b bucket, coder *series.Coder) int {
	for i := range s.growth.ghosts {
		g := &s.growth.ghosts[i]
		if g.bucket != b {
			continue
		}
		if e := s.entry(b.peer, id(g.ID)); e != nil && !e.retired {
			continue
		}
		if share := coder.WouldSave(&g.Record); share > 0 {
			g.bucket = bucket{} // A ghost counts once.
			return int(share * float64(s.growth.pagesPerGhost()*series.PageBytes))
		}
	}
	return 0
}

// noteRefused takes a piece that found no room. late says that an entry without an ack would have predicted it,
// which is taken to save half.
func (s *shared) noteRefused(b bucket, coder *series.Coder, late bool) {
	saved := s.store.missed(b, coder)
	if late {
		saved += coder.Bytes / 2
	}
	s.store.noteWritten(coder.Bytes, saved)
}
