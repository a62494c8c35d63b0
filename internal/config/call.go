package config

import (
	"fmt"
	"strings"
	"unicode"
)

// Call is a kind of call that has a bound of its own.
type Call uint8

// The calls. ReduceScatter and IreduceScatter include MPI's block forms, and the
// non-blocking calls include their persistent forms.
//
// The order matters. The non-blocking calls repeat the blocking ones in the same order, and Send is last. A new
// blocking call goes after Scatterv, or it would join "all" and the default lossy calls. The shim tests ranges of
// these values, in coll/examine.h and coll/pairs.h. A [CallSet] and the shim's field engaged have room for 32.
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

	Iallreduce
	Ireduce
	IreduceScatter
	Ibcast
	Iallgather
	Iallgatherv
	Ialltoall
	Ialltoallv
	Igather
	Igatherv
	Iscatter
	Iscatterv

	Alltoallw
	Neighbor // the neighbourhood collectives
	Send     // point-to-point, in every form

	// NumCalls is the number of calls above.
	NumCalls Call = iota
)

var callNames = [NumCalls]string{
	"allreduce", "reduce", "reduce_scatter", "bcast", "allgather", "allgatherv",
	"alltoall", "alltoallv", "gather", "gatherv", "scatter", "scatterv",
	"iallreduce", "ireduce", "ireduce_scatter", "ibcast", "iallgather", "iallgatherv",
	"ialltoall", "ialltoallv", "igather", "igatherv", "iscatter", "iscatterv",
	"alltoallw", "neighbor", "send",
}

// String is MPI's name for the call, in lower case and without the prefix.
func (c Call) String() string { return callNames[c] }

// NonBlocking reports whether the call is one of Iallreduce to Iscatterv.
func (c Call) NonBlocking() bool { return Iallreduce <= c && c <= Iscatterv }

// HasForm reports whether the call covers a blocking collective, or else a non-blocking and persistent
// one. Alltoallw and Neighbor cover both. Send is no collective, and counts as blocking.
func (c Call) HasForm(blocking bool) bool {
	return c == Alltoallw || c == Neighbor || c.NonBlocking() != blocking
}

// Blocking is the blocking form of a non-blocking call, and any other call itself.
func (c Call) Blocking() Call {
	if c.NonBlocking() {
		return c - Iallreduce + Allreduce
	}
	return c
}

// IsSum reports whether the call reduces, which is compressed only for a sum.
func (c Call) IsSum() bool {
	c = c.Blocking()
	return c == Allreduce || c == Reduce || c == ReduceScatter
}

// SizedByPair reports whether only the two ends of each of the call's messages
// know its length, so that the ranks have no size in common to decide by.
func (c Call) SizedByPair() bool {
	c = c.Blocking()
	return c == Alltoallv || c == Gatherv || c == Scatterv || c == Alltoallw || c == Neighbor || c == Send
}

// CallSet is a set of calls.
type CallSet uint32

const (
	// allCalls is what "all" names. It never grows, so that a job that says "all"
	// does not become lossy in more calls with a new release.
	allCalls  CallSet = 1<<(Scatterv+1) - 1
	everyCall CallSet = 1<<NumCalls - 1
)

// Has reports whether c is in the set.
func (s CallSet) Has(c Call) bool { return s&(1<<c) != 0 }

// String is the set as SKEIN_LOSSY_CALLS takes it.
func (s CallSet) String() string {
	switch s {
	case 0:
		return "none"
	case everyCall:
		return "everything"
	}
	var names []string
	if s&allCalls == allCalls {
		names, s = append(names, "all"), s&^allCalls
	}
	for c := range NumCalls {
		if s.Has(c) {
			names, s = append(names, c.String()), s&^callsNamed(c.String())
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
			set |= allCalls
		case "everything":
			set |= everyCall
		case "reduce_scatter_block":
			set |= 1 << ReduceScatter
		case "ireduce_scatter_block":
			set |= 1 << IreduceScatter
		default:
			named := callsNamed(name)
			if named == 0 {
				return 0, fmt.Errorf("%q is not one of all, everything, none, %s", name, strings.Join(callNames[:], ", "))
			}
			set |= named
		}
	}
	return set, nil
}
