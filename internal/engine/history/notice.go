package history

import (
	"encoding/binary"
	"errors"
)

// A notice is twice an id, plus one for Done.
type notice uint64

func held(i id) notice { return notice(i << 1) }
func done(i id) notice { return notice(i<<1 | 1) }

// Notices stop waiting for a frame when there are so many, or they tie up this share of the pages.
const manyNotices, tiedShare = 48, 32

func (l *Ledger) tell(p *peer, n notice, pages int) {
	p.notices, p.tiedUp = append(p.notices, n), p.tiedUp+pages
	if len(p.notices) >= manyNotices || p.tiedUp > l.store.pages.most/tiedShare {
		l.hurry(p)
	} else if !p.waiting {
		p.waiting, l.waiting = true, append(l.waiting, p)
	}
}

func (l *Ledger) hurryAll() {
	for _, p := range l.waiting {
		p.waiting = false
		l.hurry(p)
	}
	l.waiting = l.waiting[:0]
}

func (l *Ledger) hurry(p *peer) {
	if !p.due && len(p.notices) > 0 {
		p.due, l.due = true, append(l.due, p)
	}
}

// appendNotices hands over the oldest, as far as they fit in some bytes.
func (p *peer) appendNotices(dst []byte, room int) []byte {
	end, taken := len(dst)+room-binary.MaxVarintLen64, 0
	for ; taken < len(p.notices) && len(dst) <= end; taken++ {
		dst = binary.AppendUvarint(dst, uint64(p.notices[taken]))
	}
	if p.notices = p.notices[:copy(p.notices, p.notices[taken:])]; len(p.notices) == 0 {
		p.tiedUp = 0
	}
	return dst
}

var errNotice = errors.New("a notice about history is damaged")

// hear takes a peer's notices. They may overtake one another, so some are about entries that are gone.
func (l *Ledger) hear(p *peer, notices []byte) error {
	for len(notices) > 0 {
		n, size := binary.Uvarint(notices)
		if size <= 0 {
			return errNotice
		}
		notices = notices[size:]
		i := id(n >> 1).heard()
		if e := l.store.named[name{p, i}]; e != nil {
			if l.confirm(e); notice(n).isDone() {
				e.heard = true
				l.retire(e)
			}
		}
	}
	return nil
}

func (n notice) isDone() bool { return n&1 != 0 }
