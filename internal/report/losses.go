package report

import "fmt"

// Losses is what a bound did to the values that were encoded under it, estimated from a sample.
// All the counts are of values that were not zero.
type Losses struct {
	NonZero      int64 `json:"non_zero"`
	BecameZero   int64 `json:"became_zero"`
	Small        int64 `json:"small"` // under rel: below both 1% of the range and 100 times the error allowed
	WholeChanged int64 `json:"whole_changed"`
}

// Add adds a multiple of other counts.
func (l *Losses) Add(m Losses, times int64) {
	l.NonZero += times * m.NonZero
	l.BecameZero += times * m.BecameZero
	l.Small += times * m.Small
	l.WholeChanged += times * m.WholeChanged
}

func (l Losses) valid() bool {
	return isCount(l.NonZero) && isCount(l.BecameZero) && isCount(l.Small) && isCount(l.WholeChanged)
}

func (l Losses) lines() []string {
	if l.NonZero == 0 {
		return nil
	}
	return []string{fmt.Sprintf("under a bound: about %d non-zero values, of which %d became zero, %d were small beside the bound, and %d were whole and changed",
		l.NonZero, l.BecameZero, l.Small, l.WholeChanged)}
}
