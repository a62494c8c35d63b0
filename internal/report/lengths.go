package report

import (
	"math/bits"
	"slices"
)

// Lengths is a histogram of calls by the bytes that they hand to MPI. Bin i holds lengths up to 4 to the power of i.
type Lengths [31]struct{ Calls, Bytes int64 }

func binOf(length int64) int {
	const first = 2 // Nothing is gained by telling shorter lengths apart.
	return min(max((bits.Len64(uint64(max(length, 1)-1))+1)/2, first), len(Lengths{})-1)
}

func binLimit(bin int) int64 { return 1 << (2 * bin) }

// Add counts calls that all fall in the bin of one length, and that have some bytes together.
func (l *Lengths) Add(length, calls, bytes int64) {
	bin := &l[binOf(length)]
	bin.Calls, bin.Bytes = bin.Calls+calls, bin.Bytes+bytes
}

func (l *Lengths) addTally(t Tally) {
	if t.Calls > 0 {
		l.Add(t.Bytes/t.Calls, t.Calls, t.Bytes)
	}
}

func (l *Lengths) add(m *Lengths) {
	for i, bin := range m {
		l[i].Calls, l[i].Bytes = l[i].Calls+bin.Calls, l[i].Bytes+bin.Bytes
	}
}

// Bin is the calls that are longer than those of the bin before it.
type Bin struct {
	UpTo  int64 `json:"up_to_bytes"`
	Calls int64 `json:"calls"`
	Bytes int64 `json:"bytes"`
}

func (b Bin) invalid() bool { return b.UpTo < 0 || !isCount(b.Calls) || !isCount(b.Bytes) }

// bins goes from the first bin that has calls to the last.
func (l *Lengths) bins() (bins []Bin) {
	for i, bin := range l {
		if bin.Calls > 0 || len(bins) > 0 {
			bins = append(bins, Bin{binLimit(i), bin.Calls, bin.Bytes})
		}
	}
	for len(bins) > 0 && bins[len(bins)-1].Calls == 0 {
		bins = bins[:len(bins)-1]
	}
	return bins
}

func addBins(a, b []Bin) []Bin {
	var sum Lengths
	for _, bin := range slices.Concat(a, b) {
		sum.Add(bin.UpTo, bin.Calls, bin.Bytes)
	}
	return sum.bins()
}

func (d *Document) lengthSection() Section {
	if len(d.Lengths) == 0 {
		return Section{}
	}
	var calls, bytes float64
	for _, b := range d.Lengths {
		calls, bytes = calls+float64(b.Calls), bytes+float64(b.Bytes)
	}
	s := Section{Title: "Message lengths", Head: []string{"length up to", "bytes", "of all bytes", "calls", "of all calls"}}
	for _, b := range d.Lengths {
		share := fraction(float64(b.Calls), calls)
		cells := []string{FormatBytes(b.UpTo), FormatBytes(b.Bytes), percent(fraction(float64(b.Bytes), bytes)), whole(b.Calls), percent(share)}
		s.Rows = append(s.Rows, Row{cells, share})
	}
	return s
}
