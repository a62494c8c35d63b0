package series

import (
	"encoding/binary"
	"math"

	"github.com/skein-hpc/skein/internal/coding/kernel"
	"github.com/skein-hpc/skein/internal/coding/segment/wire"
	"github.com/skein-hpc/skein/internal/memory"
)

// The search for runs compares keys, which are the top 32 bits of values. It needs no knowledge of the records that
// the values may form.

const (
	// A window of values is looked for at reach places on either side of where it is expected.
	window, reach = 9, 64
	// A record is judged by probes windows. A window is found if its best place beats the next by leastContrast bits
	// a value, and a record is alike if foundProbes are.
	probes, foundProbes, leastContrast = 7, 3, 2
	// A run ends once its values have lost runLoss bits since its best end. No value counts for more than mostGain.
	runLoss, mostGain = 12, 6
	// leastAligned is the fewest values that are worth aligning.
	leastAligned = 48
)

// An aligner compares the array with one earlier record.
type aligner struct {
	keys, earlier []uint32
	bytes         []uint64
	ceiling       uint32 // keys that differ by this much stand for values that differ by a factor of two
	threshold     int    // the bits of a difference below which keys are likely to be steps of one value
}

// MayAlign reports whether an array's shape is close enough to the coder's for [Coder.Align].
func (c *Coder) MayAlign(s Shape) bool {
	return s.Width == c.Width && min(s.count(), c.count()) >= leastAligned && max(s.count(), c.count()) <= mostAligned &&
		max(s.Bytes-c.Bytes, c.Bytes-s.Bytes) <= c.Bytes/8+leastAligned*c.Width/2
}

// Align looks among some records for an earlier step of the array, in which values were at other places. It returns
// the record for [Coder.Continue] to continue from, or nil. The records are ones that the coder [Coder.MayAlign].
func (c *Coder) Align(records []*Record) (best *Record) {
	a, most := &c.aligner, 0
	if a.ceiling = 1 << 23; c.Width == 8 {
		a.ceiling = 1 << 20
	}
	for _, r := range records {
		if contrast, threshold := c.probe(r); contrast > most {
			best, most, a.threshold = r, contrast, threshold
		}
	}
	if best == nil {
		return nil
	}
	a.takeKeys(&a.earlier, best, 0, best.count())
	keysOf(wire.Resize(&a.keys, c.count()), c.values, c.Width)
	c.ownRuns = a.findRuns(c.ownRuns[:0])
	covered := 0
	for _, k := range c.ownRuns {
		covered += k.count
	}
	if 2*covered < c.count() {
		return nil
	}
	c.lineage = lineage{runs: len(c.ownRuns)}
	return best
}

func keysOf(keys []uint32, values []byte, width int) {
	if width == 4 {
		copy(memory.Bytes(keys), values)
		return
	}
	for i := range keys {
		keys[i] = binary.LittleEndian.Uint32(values[8*i+4:])
	}
}

// takeKeys sets a buffer to the keys of some values of a record.
func (a *aligner) takeKeys(buffer *[]uint32, r *Record, from, to int) {
	values := memory.Bytes(wire.Resize(&a.bytes, to-from))[:(to-from)*r.Width]
	r.copyTo(values, from*r.Width)
	keysOf(wire.Resize(buffer, to-from), values, r.Width)
}

// probe gives how clearly a few windows of the array stand out in r, which is zero if they do not, and a threshold.
func (c *Coder) probe(r *Record) (contrast, threshold int) {
	a := &c.aligner
	var keys [window]uint32
	var found, sum int
	for j := 0; j < probes && found+probes-j >= foundProbes; j++ {
		at := (c.count() - window) * (2*j + 1) / (2 * probes)
		keysOf(keys[:], c.values[at*c.Width:], c.Width)
		from, to := around(at*r.count()/c.count(), r.count())
		a.takeKeys(&a.earlier, r, from, to)
		best, second := a.search(&keys, a.earlier)
		near, nearCount := differences(keys[:], a.earlier[best:])
		far, farCount := differences(keys[:], a.earlier[second:])
		if far-near >= leastContrast*window {
			found, contrast = found+1, contrast+min(far-near, mostGain*window)
			sum += near/max(nearCount, 1) + far/farCount
		}
	}
	if found < foundProbes {
		return 0, 0
	}
	return contrast, (sum + found) / (2 * found)
}

// around gives the values among count in which a window is looked for, if it is expected at some index.
func around(at, count int) (from, to int) {
	to = min(max(at+reach, 2*reach)+window-1, count)
	return max(to-2*reach-window+1, 0), to
}

// differences sums the bits by which keys differ from earlier ones, and counts those that differ.
func differences(keys, earlier []uint32) (bits, count int) {
	for i, key := range keys {
		if key != earlier[i] {
			bits, count = bits+kernel.Length(int32(key-earlier[i])), count+1
		}
	}
	return bits, count
}

// search gives the two places in earlier at which a window's keys differ least.
func (a *aligner) search(keys *[window]uint32, earlier []uint32) (best, second int) {
	var sums [2*reach + window]int32 // The kernel takes differences of neighbours.
	var wanted [window]kernel.Probe
	var room [2 * reach]uint32
	for i, key := range earlier {
		sums[i+1] = sums[i] + int32(key)
	}
	for i, key := range keys {
		wanted[i] = kernel.Probe{Start: int32(i + 1), Want: int32(key)}
	}
	kernel.LagCosts(room[:], sums[:], 1, wanted[:], a.ceiling)
	least, next := uint32(math.MaxUint32), uint32(math.MaxUint32)
	for at, cost := range room[:len(earlier)-window+1] {
		if cost < least {
			best, least, second, next = at, cost, best, least
		} else if cost < next {
			second, next = at, cost
		}
	}
	return best, second
}

// gain is the evidence that the value at one index is the step after the earlier one at another. Equal keys, such as
// zeros and constant fields, are found at wrong places too.
func (a *aligner) gain(at, from int) int {
	difference := int32(a.keys[at] - a.earlier[from])
	if difference == 0 {
		return 1
	}
	return min(max(a.threshold-kernel.Length(difference), -mostGain), mostGain)
}

// findRuns appends the array's runs. After each, it expects the next values to have moved as far. If they are not
// found, it also looks where the array's last value would be, and skips further each time.
func (a *aligner) findRuns(runs []run) []run {
	count, moved, end, misses := len(a.keys), 0, 0, 0
	for at := 0; at+window <= count && len(runs) < count/valuesPerRun; {
		expected := at + moved
		if misses%4 == 3 {
			expected = at + len(a.earlier) - count
		}
		from, to := around(expected, len(a.earlier))
		best, _ := a.search((*[window]uint32)(a.keys[at:]), a.earlier[from:to])
		k, gain := a.extend(at, from+best, end)
		if gain < runLoss {
			misses++
			at += min(misses, reach) * window / 3
			continue
		}
		if last := len(runs) - 1; last >= 0 && k.from-k.at == moved && k.at-end <= window {
			runs[last].count = k.at + k.count - runs[last].at
		} else {
			runs = append(runs, k)
		}
		moved, end, misses = k.from-k.at, k.at+k.count, 0
		at = end
	}
	return runs
}

// extend gives the run that gains most around a pair of indices, and its gain. The run starts at least at least.
func (a *aligner) extend(at, from, least int) (k run, total int) {
	furthest := func(first, step, most int) (count int) {
		best := 0
		for i, sum := 0, 0; i < most && sum > best-runLoss; i++ {
			if sum += a.gain(at+first+i*step, from+first+i*step); sum > best {
				best, count = sum, i+1
			}
		}
		total += best
		return count
	}
	after := furthest(0, 1, min(len(a.keys)-at, len(a.earlier)-from))
	if after == 0 {
		return run{}, 0
	}
	before := furthest(-1, -1, min(at-least, from))
	return run{at - before, from - before, before + after}, total
}
