package structured

import (
	"math"
	"math/bits"

	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/coding/segment/plane"
)

const (
	// Pieces shorter than shortestSearched are coded as words, since no other layout would repay its description.
	shortestSearched = 256

	// Searching is paid for with credit, which is counted in bytes. A search costs the length of its piece and
	// searchOverhead, and a piece earns 1/searchShare of its length. A search takes about ten times as long as coding,
	// so in the long run searches add at most a tenth to the time. A coder starts with mostCredit.
	searchOverhead, searchShare, mostCredit = 8 << 10, 96, 2 << 20

	// A layout that still pays is checked by a new search after firstRecheck pieces, and then at intervals that grow
	// eightfold up to lastRecheck. A piece that is unlike the earlier ones makes the interval doubtfulHaste times shorter.
	firstRecheck, lastRecheck, doubtfulHaste = 32, 8192, 32

	// A remembered layout applies to a piece whose signature is at most nearSignature from its own. One that was found
	// for another peer or size class counts as otherConnection further away.
	nearSignature, otherConnection = 56, 16
)

// A signature is counts of kinds of bytes in a sample of a piece. It tells different data apart, however the piece is
// aligned, in far less time than a search.
type signature struct {
	zero, high, exponent, repeated int // each of 256 bytes
	decimals                       bool
}

func signatureOf(p *piece) signature {
	var zero, high, exponent, repeated uint64
	samples := 0
	for j := range min(max(len(p.bytes)/256, 32), 192) {
		at := plane.Scatter(j, len(p.bytes)-15)
		before, w := load(p.bytes, at), load(p.bytes, at+8)
		if w == 0 { // Runs of zeros come and go in one kind of data, and every form codes them well.
			continue
		}
		samples++
		zero, high, repeated = zero+zeroLanes(w), high+w>>7&everyLane, repeated+zeroLanes(w^before)
		exponent += similarLanes(w, 0x40*everyLane)
	}
	scaled := func(lanes uint64) int { return sumLanes(lanes) * 32 / max(samples, 1) }
	_, words, _ := cut(p.bytes, p.words.Start, p.words.Width)
	return signature{scaled(zero), scaled(high), scaled(exponent), scaled(repeated), mayBeDecimals(words, p.words.Width)}
}

func (s *signature) distance(t *signature) int {
	d := distance(s.zero, t.zero) + distance(s.high, t.high) + distance(s.exponent, t.exponent) + distance(s.repeated, t.repeated)
	if s.decimals != t.decimals {
		d += nearSignature
	}
	return d
}

// A key is the circumstances in which a layout was found.
type key struct {
	peer, sizeClass int
	level           segment.Level
	nested          bool
}

type cacheEntry struct {
	key
	signature
	layout
	share            float64 // the length of a recent body, as a share of its piece's
	used             int     // the cache's clock at the last use
	pieces, interval int     // the pieces since the last search, and between searches
}

// layoutCache holds the layouts that were used last, and the credit for searches.
type layoutCache struct {
	entries []cacheEntry
	clock   int
	spent   int // how far the credit is below mostCredit
}

const cacheEntries = 32

func (c *layoutCache) earn(bytes int) { c.spent = max(c.spent-bytes/searchShare, 0) }

// spend reports whether there is credit for a search of a piece, and takes it.
func (c *layoutCache) spend(bytes int) bool {
	if c.spent >= mostCredit {
		return false
	}
	c.spent += bytes + searchOverhead
	return true
}

// find returns the entry that suits a piece best, or nil if none is near enough.
func (c *layoutCache) find(k key, s *signature) (best *cacheEntry) {
	least := nearSignature
	for i := range c.entries {
		e := &c.entries[i]
		if e.level != k.level || e.nested != k.nested || distance(e.sizeClass, k.sizeClass) > 1 {
			continue
		}
		d := s.distance(&e.signature)
		if e.key != k {
			d += otherConnection
		}
		if d < least {
			best, least = e, d
		}
	}
	if c.clock++; best != nil {
		best.used = c.clock
	}
	return best
}

// vacancy returns a new entry, or else the one that has gone unused for longest.
func (c *layoutCache) vacancy() *cacheEntry {
	if c.entries == nil {
		c.entries = make([]cacheEntry, 0, cacheEntries) // Entries never move, since callers hold pointers to them.
	}
	if n := len(c.entries); n < cacheEntries {
		c.entries = c.entries[:n+1]
		return &c.entries[n]
	}
	oldest := &c.entries[0]
	for i := range c.entries {
		if c.entries[i].used < oldest.used {
			oldest = &c.entries[i]
		}
	}
	return oldest
}

// judge takes the share of a piece that the entry's layout has left, and how far the piece's signature is from the
// entry's. It says whether the layout still pays, and whether it is time to look for a better one even so.
func (e *cacheEntry) judge(share float64, signatureDistance int) (pays, doubtful bool) {
	e.pieces++
	changed := math.Abs(share-e.share) > e.share/16 || signatureDistance > nearSignature*2/3
	if pays = e.form == formWords || share <= e.share+e.share/8; pays {
		e.share = (e.share + share) / 2
	}
	return pays, e.pieces >= e.interval || changed && e.pieces >= e.interval/doubtfulHaste
}

// appendPiece appends a body in a remembered layout. It searches if there is none, if that has stopped paying, or if
// a check is due.
func (c *Coder) appendPiece(dst []byte, p *piece) []byte {
	length, start := len(p.bytes), len(dst)
	if length < shortestSearched {
		return c.appendAs(dst, p, &plainWords)
	}
	k, s := key{c.hints.Peer, bits.Len(uint(length)), c.hints.Level, p.nested}, signatureOf(p)
	e, pays := c.layouts.find(k, &s), false
	if e != nil {
		var doubtful bool
		dst = c.appendAs(dst, p, &e.layout)
		pays, doubtful = e.judge(float64(len(dst)-start)/float64(length), s.distance(&e.signature))
		if pays && (!doubtful || c.layouts.spent > mostCredit/2) { // Checks leave half of the credit for new data.
			return dst
		}
	}
	t := trial{Coder: c, piece: *p, out: dst, start: start}
	if !c.layouts.spend(length) {
		t.try(&plainWords, 0)
		return t.out
	}
	t.out = dst[:start]
	t.search()
	interval := firstRecheck
	if pays && t.size() > (len(dst)-start)*31/32 { // The check has found nothing better.
		interval = min(8*e.interval, lastRecheck)
	} else if e == nil || e.key != k {
		e = c.layouts.vacancy()
	}
	*e = cacheEntry{k, s, t.best, float64(t.size()) / float64(length), c.layouts.clock, 0, interval}
	return t.out
}
