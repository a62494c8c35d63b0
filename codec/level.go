package codec

import (
	"fmt"
	"strings"

	"github.com/skein-hpc/skein/internal/coding/segment"
)

// Level trades the codec's speed against the size of its frames. It does not
// affect the values that come back.
type Level int

const (
	// Fast runs at gigabytes a second, for links of a few Gbit/s.
	Fast Level = iota
	// Dense predicts harder and adds entropy coding, for slow links and files.
	Dense
	// Fastest makes one pass at nearly the speed of memory, for links of 10 Gbit/s and more.
	Fastest
)

var levelNames = [...]string{segment.Fast: "fast", segment.Dense: "dense", segment.Fastest: "fastest"}

func (l Level) known() bool { return l >= 0 && int(l) < len(levelNames) }

// String is "fastest", "fast" or "dense".
func (l Level) String() string {
	if l.known() {
		return levelNames[l]
	}
	return fmt.Sprintf("Level(%d)", int(l))
}

// MarshalText implements [encoding.TextMarshaler].
func (l Level) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler]. It reads "fastest", "fast"
// or "dense" in either letter case.
func (l *Level) UnmarshalText(text []byte) error {
	for known, name := range levelNames {
		if strings.EqualFold(strings.TrimSpace(string(text)), name) {
			*l = Level(known)
			return nil
		}
	}
	return fmt.Errorf("codec: level %q is not fastest, fast or dense", text)
}
