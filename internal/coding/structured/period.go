package structured

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/skein-hpc/skein/internal/coding/segment/plane"
)

// fewestRecords is the least number of records in a piece that is coded as records.
const fewestRecords = 16

// findPeriods gives two distances at which bytes resemble each other. element is 1, 2, 4 or 8. record is up to
// longestRecord.
func findPeriods(src []byte) (element, record int) {
	const samples = 120
	longest := min(longestRecord, len(src)/fewestRecords)
	var lanes [longestRecord + 1]uint64
	for j := range samples {
		near := src[plane.Scatter(j, len(src)-longest-7):]
		w := load(near, 0)
		for lag := 1; lag <= longest; lag++ {
			lanes[lag] += likeness(w, load(near, lag))
		}
	}
	least := math.MaxInt
	for lag := 1; lag <= longest; lag++ {
		if least = min(least, sumLanes(lanes[lag])); sumLanes(lanes[lag]) > sumLanes(lanes[record]) {
			record = lag
		}
	}
	// Multiples of a period score as well as it does, except for chance.
	const chance = samples / 4
	rivals := func(lag, best, share int) bool {
		return sumLanes(lanes[lag]) >= sumLanes(lanes[best])-chance-(sumLanes(lanes[best])-least)/share
	}
	for lag := 1; lag < record; lag++ {
		if record%lag == 0 && rivals(lag, record, 32) {
			record = lag
		}
	}
	for element = 8; element > 1 && rivals(element/2, element, 4); {
		element /= 2
	}
	return element, max(record, 1)
}

// A profile has, for each place in a record, how alike that byte is in neighbouring records. It has room for a
// second copy of the record, and for writing whole words.
type profile [2*longestRecord + 8]uint8

// take samples the records of some length that start at the first byte of src, which holds at least fewestRecords/4.
func (p *profile) take(src []byte, length int) {
	const samples = 32
	var starts [samples]int
	for j := range starts {
		starts[j] = length * plane.Scatter(j, (len(src)-8)/length-1)
	}
	for place := 0; place < length; place += 8 {
		var sum uint64
		for _, start := range starts {
			sum += likeness(load(src, start+place), load(src, start+place+length))
		}
		binary.LittleEndian.PutUint64(p[place:], sum)
	}
	copy(p[length:], p[:length])
}

// align sets r.start to the place in src at which the profile of its records is most like r's.
func (r *record) align(src []byte) {
	var p profile
	p.take(src, r.length)
	least, usual := math.MaxInt, r.start
	for step := 0; step < r.length && least > 2*r.length; step++ {
		start, sum := (usual+step)%r.length, 0
		for place := 0; place < r.length && sum < least; place++ {
			sum += distance(int(p[start+place]), int(r.profile[place]))
		}
		if sum < least {
			r.start, least = start, sum
		}
	}
}

// divide finds where records of r.length start in src, and the widths of their fields. It takes the division under
// which a sample of fields differs least from those of the record before. No field is shorter than narrowest.
func (r *record) divide(src []byte, narrowest int) {
	var costs [longestRecord][len(fieldWidths)]int
	fieldCosts(costs[:r.length], src)
	least := math.MaxInt
	for start := range min(r.length, 8) {
		// totals[n] is the least cost of the n bytes from start on, and last[n] is the width of their last field.
		var totals, last [longestRecord + 1]int
		for n := 1; n <= r.length; n++ {
			totals[n] = math.MaxInt / 2
			for i, width := range fieldWidths {
				if narrowest <= width && width <= n && totals[n-width]+costs[(start+n-width)%r.length][i] < totals[n] {
					totals[n], last[n] = totals[n-width]+costs[(start+n-width)%r.length][i], width
				}
			}
		}
		if totals[r.length] >= least {
			continue
		}
		least, r.start, r.count = totals[r.length], start, 0
		for n := r.length; n > 0; n -= last[n] {
			r.count++
		}
		for n, i := r.length, r.count-1; n > 0; n, i = n-last[n], i-1 {
			r.fields[i] = field{width: uint8(last[n])}
		}
	}
	var p profile
	p.take(src, r.length)
	copy(r.profile[:], p[r.start:])
}

var fieldWidths = [...]int{8, 4, 2, 1}

// fieldCosts estimates the bits that a sample of fields would take, for each place in a record and each width.
func fieldCosts(costs [][len(fieldWidths)]int, src []byte) {
	// Every field costs overhead bits more than the length of its difference, which favours few and wide fields.
	const samples, overhead = 32, 3
	length := len(costs)
	for place := range costs {
		var asInteger, asFloat [len(fieldWidths)]int
		for j := range samples {
			at := place + length*plane.Scatter(j, (len(src)-8)/length-1)
			change := load(src, at+length) - load(src, at)
			for i, width := range fieldWidths {
				unused := uint(64-8*width) & 63
				asInteger[i] += signedLength(int64(change<<unused) >> unused)
				asFloat[i] += signedLength(int64(change<<unused<<1)>>unused>>1) + 1
			}
		}
		for i := range fieldWidths {
			costs[place][i] = min(asInteger[i], asFloat[i]) + samples*overhead
		}
	}
}

// signedLength is the bits that v takes in two's complement, or 0 for zero.
func signedLength(v int64) int { return bits.Len64(uint64(v<<1 ^ v>>63)) }
