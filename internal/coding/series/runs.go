package series

import (
	"math"
	"sort"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/plane"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/memory"
)

// When values enter or leave an array, the others move. Runs say where they were in the step before. Both ends keep
// them with the array, and so can lay out each record of a line as the newest array is laid out.

// A run is count values from the index at on, which an earlier array had from the index from on. An array's runs
// are in the order of at, and do not overlap there.
type run struct{ at, from, count int }

const (
	// A record keeps a run in one word, with runBits bits for each number.
	runBits     = 21
	mostAligned = 1<<runBits - 1
	// An array has at most one run for each valuesPerRun of its values.
	valuesPerRun = 8
)

func (s Shape) wordCount() int { return (s.Bytes + 7) / 8 }

func (r *Record) storeRuns(runs []run) {
	for i, k := range runs {
		*r.word(r.wordCount() + i) = uint64(k.at) | uint64(k.from)<<runBits | uint64(k.count)<<(2*runBits)
	}
}

func (r *Record) run(i int) run {
	w := *r.word(r.wordCount() + i)
	return run{int(w & mostAligned), int(w >> runBits & mostAligned), int(w >> (2 * runBits))}
}

// appendRuns writes the number of runs. For each it writes the values since the run before, the change in how far
// values have moved, and its count.
func appendRuns(dst []byte, runs []run) []byte {
	dst = wire.AppendVarint(dst, len(runs))
	end, moved := 0, 0
	for _, k := range runs {
		dst = wire.AppendVarint(wire.AppendVarint(dst, k.at-end), int(kernel.Zigzag(uint64(k.from-k.at-moved))))
		dst, end, moved = wire.AppendVarint(dst, k.count), k.at+k.count, k.from-k.at
	}
	return dst
}

// readLine reads the array's runs, and gives its parents as they are once aligned.
func (c *Coder) readLine(r *wire.Reader, line []*Record) []*Record {
	runs, count := c.ownRuns[:0], min(c.count(), mostAligned)
	for left, end, moved := r.Varint(0, count/valuesPerRun), 0, 0; left > 0 && !r.Failed(); left-- {
		at := end + r.Varint(0, count-end)
		moved += int(int32(kernel.Unzigzag(uint32(r.Varint(0, math.MaxInt32)))))
		k := run{at, at + moved, r.Varint(1, count-at)}
		if runs, end = append(runs, k), at+k.count; k.from < 0 || k.from > mostAligned {
			r.Fail("a run starts outside the earlier array")
		}
	}
	if c.ownRuns, c.runs = runs, len(runs); r.Failed() {
		return nil
	}
	views, sound := c.views.align(&c.Summary, runs, line, false)
	if !sound {
		r.Fail("a run lies outside the earlier array")
	}
	return views
}

// views holds copies of a line's records, which are laid out as a later array is.
type views struct {
	line       [MaxParents]*Record
	records    [MaxParents]Record
	pages      [MaxParents][]Page
	runs, next []run
	lacking    uint64 // has a bit for each sample of a sketch that the oldest record lacks
}

// align lays out a line like an array that has some runs, or none. It copies only the records that need that. It
// reports false if the runs do not fit the records.
func (v *views) align(array *Summary, runs []run, line []*Record, sketched bool) (_ []*Record, sound bool) {
	aligned := append(v.line[:0], line...)
	for j, r := range line {
		if len(runs) > 0 {
			if !v.copy(j, array.Shape, runs, r) {
				return nil, false
			}
			if aligned[j] = &v.records[j]; sketched {
				aligned[j].sketch.take(memory.Bytes(v.pages[j])[:array.Bytes], array.Width, 0)
			}
		} else if r.Shape != array.Shape {
			return nil, false
		}
		if r.runs > 0 && j+1 < len(line) {
			if len(runs) == 0 {
				v.runs = append(v.runs[:0], run{0, 0, r.count()})
				runs = v.runs
			}
			v.next = r.trace(v.next[:0], runs)
			v.runs, v.next, runs = v.next, v.runs, v.next
		}
	}
	for j := 0; j < samples && sketched && len(runs) > 0; j++ {
		at := plane.Scatter(j, array.count())
		if i := sort.Search(len(runs), func(i int) bool { return runs[i].at+runs[i].count > at }); i == len(runs) || runs[i].at > at {
			v.lacking |= 1 << j
		}
	}
	return aligned, true
}

// copy makes the j-th view, and reports whether the runs fit r.
func (v *views) copy(j int, shape Shape, runs []run, r *Record) bool {
	if r.Width != shape.Width {
		return false
	}
	view, pages := &v.records[j], wire.Resize(&v.pages[j], PagesFor(shape.Bytes))
	view.ID, view.Pages, view.Shape, view.weights = r.ID, view.Pages[:0], shape, r.weights
	for i := range pages {
		view.Pages = append(view.Pages, &pages[i])
	}
	values, end := memory.Bytes(pages)[:shape.Bytes], 0
	for _, k := range runs {
		if k.from+k.count > r.count() {
			return false
		}
		v.fill(j, values[:k.at*shape.Width], end, r)
		end = (k.at + k.count) * shape.Width
		r.copyTo(values[k.at*shape.Width:end], k.from*shape.Width)
	}
	v.fill(j, values, end, r)
	return true
}

// fill makes up the values from the byte at on, which r lacks, for the j-th view.
func (v *views) fill(j int, values []byte, at int, r *Record) {
	switch {
	case at == len(values):
	case j == 0: // Any values of r are likely to have the right magnitude.
		for ; at < len(values); at += r.Bytes {
			n := min(len(values)-at, r.Bytes)
			r.copyTo(values[at:at+n], min(at, r.Bytes-n))
		}
	case r.Width == 4:
		extendBack(memory.View[float32](values), at/4, v.line[:j])
	default:
		extendBack(memory.View[float64](values), at/8, v.line[:j])
	}
}

// extendBack continues the parabola through the three next newer steps backwards in time, for the values from at on.
// A polynomial through all the steps is then the one through the few that a new value really has.
func extendBack[T kernel.Float](values []T, at int, newer []*Record) {
	perPage, last := PageBytes/memory.SizeOf[T](), len(newer)-1
	for at < len(values) {
		page, place := at/perPage, at%perPage
		gap := values[at:min(len(values), at-place+perPage)]
		step := func(back int) []T { return kernel.As[T](newer[max(last-back, 0)].Pages[page][:])[place:][:len(gap)] }
		a, b, c := step(0), step(1), step(2)
		for i := range gap {
			slope := a[i] - b[i]
			if last > 1 {
				slope += slope - (b[i] - c[i])
			}
			if gap[i] = a[i] + slope; math.IsNaN(float64(gap[i])) { // Processors disagree on the bits of a NaN.
				gap[i] = 0
			}
		}
		at += len(gap)
	}
}

// trace takes runs that come from r, and appends those that come from the record before r. It appends at least one,
// which may be empty.
func (r *Record) trace(dst, runs []run) []run {
	i := 0
	for _, k := range runs {
		for i > 0 && r.run(i).at > k.from {
			i--
		}
		for ; ; i++ {
			step := r.run(i)
			if from, to := max(k.from, step.at), min(k.from+k.count, step.at+step.count); from < to {
				dst = append(dst, run{k.at + from - k.from, step.from + from - step.at, to - from})
			}
			if i+1 == r.runs || step.at+step.count >= k.from+k.count {
				break
			}
		}
	}
	if len(dst) == 0 {
		return append(dst, run{})
	}
	return dst
}
