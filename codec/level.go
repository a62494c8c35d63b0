package codec

import (
	"fmt"
	"strings"
)

// Level trades the codec's speed against the size of its frames. It does not
// affect the values that come back.
type Level int

const (
	// Fast runs at gigabytes a second, for fast links.
	Fast Level = iota
	// Dense predicts harder and adds entropy coding, for slow links and files.
	Dense
)

// String is "fast" or "dense".
func (l Level) String() string {
	switch l {
	case Fast:
		return "fast"
	case Dense:
		return "dense"
	}
	return fmt.Sprintf("Level(%d)", int(l))
}

// MarshalText implements [encoding.TextMarshaler].
func (l Level) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler]. It reads "fast" or
// "dense" in either letter case.
func (l *Level) UnmarshalText(text []byte) error {
	for _, known := range []Level{Fast, Dense} {
		if strings.EqualFold(strings.TrimSpace(string(text)), known.String()) {
			*l = known
			return nil
		}
	}
	return fmt.Errorf("codec: level %q is neither fast nor dense", text)
}
