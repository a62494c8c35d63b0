package engine

import "github.com/skein-hpc/skein/internal/coding/segment"

// noteRounding hears of each precision to which a send's floats of some width have been rounded.
func (j *Job) noteRounding(int, segment.Precision) {}
