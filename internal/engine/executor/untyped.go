package executor

import (
	"github.com/skein-hpc/skein/internal/coding/segment"
	"github.com/skein-hpc/skein/internal/coding/series"
	"github.com/skein-hpc/skein/internal/coding/structured"
)

// untypedCoder codes, exactly, values that are not known to be floats. It is a [series.Alone], so that history uses
// it for a piece that it cannot predict.
type untypedCoder struct {
	structured.Coder
	hints structured.Hints
}

func (u *untypedCoder) Append(dst, src []byte, _ int, _ segment.Precision) ([]byte, segment.Rounding) {
	return u.Coder.Append(dst, src, u.hints), segment.Rounding{}
}

func (u *untypedCoder) Read(dst, body []byte, _ segment.Layout) error { return u.Coder.Read(dst, body) }

// coderOf gives the coder of a frame's values, apart from any prediction by history.
func (w *workspace) coderOf(f frame) series.Alone {
	if f.untyped {
		return &w.untyped
	}
	return &w.untyped.Floats
}
