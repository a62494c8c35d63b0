package config

import (
	"fmt"
	"strings"
	"unicode"
)

// Call is a kind of collective that can be compressed.
type Call uint8

// The calls. ReduceScatter includes MPI's block form.
const (
	Allreduce Call = iota
	Reduce
	ReduceScatter
	Bcast
	Allgather
	Allgatherv
	Alltoall
	Alltoallv
	Gather
	Gatherv
	Scatter
	Scatterv

	// NumCalls is the number of calls above.
	NumCalls Call = iota
)

var callNames = [NumCalls]string{
	"allreduce", "reduce", "reduce_scatter", "bcast", "allgather", "allgatherv",
	"alltoall", "alltoallv", "gather", "gatherv", "scatter", "scatterv",
}

// String is MPI's name for the call, in lower case and without the prefix.
func (c Call) String() string { return callNames[c] }

// IsSum reports whether the call reduces, which is compressed only for a sum.
func (c Call) IsSum() bool { return c == Allreduce || c == Reduce || c == ReduceScatter }

// CallSet is a set of calls.
type CallSet uint16

// AllCalls holds every call.
const AllCalls CallSet = 1<<NumCalls - 1

// Has reports whether c is in the set.
func (s CallSet) Has(c Call) bool { return s&(1<<c) != 0 }

// String is the set as SKEIN_LOSSY_CALLS takes it.
func (s CallSet) String() string {
	switch s {
	case 0:
		return "none"
	case AllCalls:
		return "all"
	}
	var names []string
	var covered CallSet
	for c := range NumCalls {
		if s.Has(c) && !covered.Has(c) {
			names = append(names, c.String())
			covered |= callsNamed(c.String())
		}
	}
	return strings.Join(names, ",")
}

// callsNamed is the call with this name and its v form, if there are any.
func callsNamed(name string) CallSet {
	var set CallSet
	for c := range NumCalls {
		if c.String() == name || c.String() == name+"v" {
			set |= 1 << c
		}
	}
	return set
}

func parseCalls(list string) (CallSet, error) {
	names := strings.FieldsFunc(strings.ToLower(list), func(r rune) bool {
		return r == ',' || r == ';' || unicode.IsSpace(r)
	})
	if len(names) == 0 {
		return 0, fmt.Errorf("%q names no call", list)
	}
	var set CallSet
	for _, name := range names {
		switch name = strings.ReplaceAll(strings.TrimPrefix(name, "mpi_"), "-", "_"); name {
		case "none":
		case "all":
			set = AllCalls
		case "reduce_scatter_block":
			set |= 1 << ReduceScatter
		default:
			named := callsNamed(name)
			if named == 0 {
				return 0, fmt.Errorf("%q is not one of all, none, %s", name, strings.Join(callNames[:], ", "))
			}
			set |= named
		}
	}
	return set, nil
}
