package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// mostFileBytes stops a data file that was named by mistake from being read whole.
const mostFileBytes = 4 << 20

// Read opens a report of this or any earlier release. Errors name the file.
func Read(path string) (*Document, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), mostFileBytes+1))
	if err != nil {
		return nil, err
	}
	d, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s is not a report that this Skein can read: %w", path, err)
	}
	return d, nil
}

func parse(data []byte) (*Document, error) {
	if len(data) > mostFileBytes {
		return nil, fmt.Errorf("it is longer than %s", FormatBytes(mostFileBytes))
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, errors.New("it is empty")
	}
	d := new(Document)
	err := json.Unmarshal(data, d)
	mistyped, isMistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case d.Version > version:
		return nil, fmt.Errorf("its format is version %d, and the latest known is %d", d.Version, version)
	case isMistyped:
		return nil, fmt.Errorf("%q is a JSON %s, which does not fit there", cmp.Or(mistyped.Field, "the whole"), mistyped.Value)
	case err != nil:
		return nil, fmt.Errorf("it is not JSON: %w", err)
	case d.Version < 1 || d.Ranks < 1 || d.Calls == nil:
		return nil, errors.New("it lacks a version, ranks or calls")
	case !d.Matrix.valid():
		return nil, errors.New("its matrix does not fit its hosts, or has a count that is negative or beyond any job")
	case !d.valid():
		return nil, errors.New("it has a count that is negative, or beyond any job")
	}
	d.All = d.all() // Earlier releases did not write it.
	return d, nil
}

func (d *Document) valid() bool {
	return d.Hosts >= 0 && d.Ranks <= math.MaxInt32 && isTime(d.Time.Run) && isTime(d.Time.InMPI) && isTime(math.Abs(d.Time.Saved)) &&
		d.Network.valid() && d.Sockets.valid() && d.HostPlans.valid() && d.Losses.valid() && d.Forecast.valid() &&
		d.Verdict.valid() && d.Profile.valid() && d.Memory.valid() &&
		!slices.ContainsFunc(d.Lengths, Bin.invalid) && !slices.ContainsFunc(d.Choices, Choice.invalid) && !slices.ContainsFunc(d.kinds(), kind.invalid)
}

// isCount leaves room to add up thousands of reports.
func isCount(n int64) bool { return 0 <= n && n < 1<<60 }

func areCounts(all ...int64) bool {
	return !slices.ContainsFunc(all, func(n int64) bool { return !isCount(n) })
}

func isTime(seconds float64) bool { return 0 <= seconds && seconds < 1<<60 }

func (n Network) valid() bool {
	return areCounts(n.PlainBytes, n.SentBytes, n.PlainMessages, n.SentMessages, n.FloatBytes)
}

func (a Amount) invalid() bool { return !isCount(a.Calls) || !isCount(a.Bytes) || a.Seconds < 0 }

func (r kind) invalid() bool {
	z := r.Compressed
	return r.Amount.invalid() || z.invalid() || !isCount(z.RawBytes) || !isCount(z.WireBytes) || !r.Network.valid() ||
		slices.ContainsFunc(slices.Collect(maps.Values(r.NotCompressed)), Amount.invalid)
}

// addsUpWith reports whether one verdict and one saving can be true of both runs. A partial report has the bytes of
// one rank alone, a run on one host has no link, and earlier releases recorded less.
func (d *Document) addsUpWith(e *Document) bool {
	return d.Program == e.Program && d.Partial == e.Partial && d.Settings["SKEIN_MODE"] == e.Settings["SKEIN_MODE"] &&
		min(d.Hosts, 2) == min(e.Hosts, 2) && (d.Verdict == nil) == (e.Verdict == nil)
}

// ByProgram adds up the like runs of each program, in order of name. A sum has the most ranks and hosts of any of its runs.
func ByProgram(reports []*Document) (sums []*Document) {
	for _, d := range reports {
		i := slices.IndexFunc(sums, d.addsUpWith)
		if i < 0 {
			first := *d
			first.Settings, first.runs, first.ranksInAllRuns = maps.Clone(d.Settings), 1, d.Ranks
			sums = append(sums, &first)
		} else {
			sums[i].add(d)
		}
	}
	slices.SortStableFunc(sums, func(a, b *Document) int { return cmp.Compare(a.Program, b.Program) })
	for _, s := range sums {
		s.Advice = s.advise()
	}
	return sums
}

func (d *Document) add(e *Document) {
	d.runs, d.ranksInAllRuns = d.runs+1, d.ranksInAllRuns+e.Ranks
	d.Verdict, d.Profile, d.Matrix, d.Lengths = d.Verdict.plus(e.Verdict), d.Profile.plus(e.Profile), d.Matrix.plus(e.Matrix), addBins(d.Lengths, e.Lengths)
	d.Choices = addChoices(d.Choices, e.Choices)
	d.Memory.add(e.Memory)
	d.Ranks, d.Hosts = max(d.Ranks, e.Ranks), max(d.Hosts, e.Hosts)
	maps.DeleteFunc(d.Settings, func(name, value string) bool { return e.Settings[name] != value })
	d.Network.add(e.Network)
	d.Sockets.add(e.Sockets)
	d.HostPlans.Add(e.HostPlans)
	d.Losses.Add(e.Losses, 1)
	d.Forecast = d.Forecast.plus(e.Forecast)
	d.Time = Time{d.Time.Run + e.Time.Run, d.Time.InMPI + e.Time.InMPI, d.Time.Saved + e.Time.Saved}
	d.Calls, d.OtherCalls = merge(d.Calls, e.Calls), merge(d.OtherCalls, e.OtherCalls)
	d.Total, d.PointToPoint = d.Total.plus(e.Total), d.PointToPoint.plus(e.PointToPoint)
	d.All = d.all()
}

type summable[T any] interface{ plus(T) T }

func merge[T summable[T]](a, b map[string]T) map[string]T {
	both := map[string]T{}
	maps.Copy(both, a)
	for key, value := range b {
		both[key] = both[key].plus(value)
	}
	return both
}

func sum(entries map[string]Entry) (total Entry) {
	for _, e := range entries {
		total = total.plus(e)
	}
	return total
}

// all is the calls of every kind.
func (d *Document) all() Entry { return d.Total.plus(d.PointToPoint).plus(sum(d.OtherCalls)) }

func (a Amount) plus(b Amount) Amount {
	return Amount{a.Calls + b.Calls, a.Bytes + b.Bytes, a.Seconds + b.Seconds}
}

func (e Entry) plus(f Entry) Entry {
	z, y := &e.Compressed, f.Compressed
	z.Amount, z.LargestBound = z.plus(y.Amount), max(z.LargestBound, y.LargestBound)
	z.RawBytes, z.WireBytes = z.RawBytes+y.RawBytes, z.WireBytes+y.WireBytes
	e.Amount, e.NotCompressed = e.Amount.plus(f.Amount), merge(e.NotCompressed, f.NotCompressed)
	e.Network.add(f.Network)
	return e
}
