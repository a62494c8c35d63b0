package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/skein-hpc/skein/internal/config"
)

// kind is one kind of call, under its key in the JSON.
type kind struct {
	Entry
	key string
}

func (d *Document) kinds() (kinds []kind) {
	for _, key := range inOrder(d.Calls, config.NumCalls) {
		kinds = append(kinds, kind{d.Calls[key], key})
	}
	kinds = append(kinds, kind{d.PointToPoint, config.Send.String()})
	for _, key := range inOrder(d.OtherCalls, numBeyond) {
		kinds = append(kinds, kind{d.OtherCalls[key], key})
	}
	return kinds
}

// callName is what people read for a key of the JSON.
func callName(key string) string {
	names := map[string]string{config.Send.String(): "point-to-point", OneSided.String(): "one-sided", FileIO.String(): "MPI-IO"}
	return cmp.Or(names[key], printable(key))
}

// inOrder gives the keys in the order of the constants that they name, and then those of later releases.
func inOrder[V any, E interface {
	~uint8
	fmt.Stringer
}](m map[string]V, end E) []string {
	place := func(key string) (e E) {
		for e < end && e.String() != key {
			e++
		}
		return e
	}
	return slices.SortedFunc(maps.Keys(m), func(a, b string) int { return cmp.Or(cmp.Compare(place(a), place(b)), cmp.Compare(a, b)) })
}

// callSection says how much each kind of call handed to MPI, and the least of that which had to cross between hosts.
func (d *Document) callSection() Section {
	s := Section{Title: "Bytes by call", Head: []string{"call", "calls", "bytes", "between hosts", "in floats"}}
	if d.all().Network.PlainBytes == 0 {
		s.Head = s.Head[:3]
	} else if d.Profile.All.Calls == 0 { // Earlier releases did not count floats.
		s.Head = s.Head[:4]
	}
	for _, k := range d.kinds() {
		if n := k.Network; k.Calls > 0 {
			cells := []string{callName(k.key), whole(k.Calls), bytesOrDash(k.Bytes), bytesOrDash(n.PlainBytes), bytesOrDash(n.FloatBytes)}
			s.Rows = append(s.Rows, Row{Cells: cells[:len(s.Head)]})
		}
	}
	return s
}

// compressedSection lists the calls that were compressed above MPI, with the bytes of their messages.
func (d *Document) compressedSection() Section {
	s := Section{Title: "Compressed above MPI", Head: []string{"compressed", "calls", "before", "after", "ratio", "largest bound"}}
	for _, k := range d.kinds() {
		if z := k.Compressed; z.Calls > 0 {
			s.Rows = append(s.Rows, Row{Cells: []string{callName(k.key), whole(z.Calls), FormatBytes(z.RawBytes), FormatBytes(z.WireBytes), z.ratio(), z.bound()}})
		}
	}
	return s
}

// plainSection says why the other calls were not. That is plain enough in a mode which compresses nothing.
func (d *Document) plainSection() Section {
	s := Section{Title: "Not compressed above MPI", Head: []string{"call", "path", "calls", "bytes"}}
	if !d.compresses() {
		return s
	}
	for _, k := range d.kinds() {
		for _, why := range inOrder(k.NotCompressed, numReasons) {
			a, path := k.NotCompressed[why], "plain: "+printable(strings.ReplaceAll(why, "_", " "))
			s.Rows = append(s.Rows, Row{Cells: []string{callName(k.key), path, whole(a.Calls), FormatBytes(a.Bytes)}})
		}
	}
	return s
}

func (z CompressedAmount) ratio() string {
	if z.WireBytes == 0 {
		return "-"
	}
	return fmt.Sprintf("%.2f", float64(z.RawBytes)/float64(z.WireBytes))
}

func (z CompressedAmount) bound() string {
	if z.LargestBound == 0 {
		return "exact"
	}
	return fmt.Sprintf("%.3g", z.LargestBound)
}
