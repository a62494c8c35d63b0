package main

import (
	"fmt"
	"strings"

	"github.com/skein-hpc/skein/internal/config"
	"github.com/skein-hpc/skein/internal/engine/byhost"
	"github.com/skein-hpc/skein/internal/engine/plan"
	"github.com/skein-hpc/skein/internal/report"
	"github.com/skein-hpc/skein/internal/transport/mpi/abi"
)

type enumeration interface {
	~uint8
	fmt.Stringer
}

// namesBelow gives the names of a Go enumeration's first values, as C has them.
func namesBelow[E enumeration](count int) string { return namesBetween(0, E(count)) }

func namesBetween[E enumeration](first, end E) string {
	var names []string
	for value := first; value < end; value++ {
		names = append(names, strings.ToUpper(value.String()))
	}
	return strings.Join(names, ", ")
}

func sharedConstants() string {
	return notice + fmt.Sprintf(`#pragma once

// The kinds of collective. Those below KINDS are also the config.Call of their blocking form, and
// adding KINDS gives that of their other forms.
enum kind {
  %s, KINDS,
  ALLTOALLW = KINDS, NEIGHBOR_ALLGATHER, NEIGHBOR_ALLGATHERV, NEIGHBOR_ALLTOALL, NEIGHBOR_ALLTOALLV, NEIGHBOR_ALLTOALLW
};

// The values of config.Call that cover all forms of a call, and the number of all values.
enum { ALLTOALLW_CALL = %d, NEIGHBOR_CALL = %d, SEND_CALL = %d, CALLS = %d };

// Why a call is not compressed: report.Reason.
enum reason { %s, REASONS, NO_REASON = REASONS };

// The kinds of call that the report only counts.
enum counted_only { %s, COUNTED_ONLY_KINDS };

// report.Activity. Those below CALLS are the values of config.Call.
enum { BEFORE_ACTIVITIES = CALLS - 1, %s, ACTIVITIES };

// plan.Matching.
enum matching { IN_ORDER = %d, OPPOSITE = %d, REVERSED = %d, MATCHINGS };

// byhost.Pattern and byhost.Action.
enum pattern { %s };
enum action { %s };

// The limits of package byhost.
enum { LEAST_UNIT = %d, LONGEST_PART = %d, LONGEST_BLOCK = %d };

// report.SegmentBytes.
enum { SEGMENT_BYTES = %d };
`,
		namesBelow[config.Call](int(config.Iallreduce)), config.Alltoallw, config.Neighbor, config.Send, config.NumCalls,
		namesBelow[report.Reason](len(report.CallTotals{}.Passed)), namesBelow[report.Beyond](len(report.Totals{}.Beyond)),
		prefixed("IN_", namesBetween(report.Barrier.Activity(), report.NumActivities)),
		plan.InOrder, plan.Opposite, plan.Reversed,
		prefixed("PATTERN_", namesBelow[byhost.Pattern](int(byhost.Patterns))), prefixed("STEP_", namesBelow[byhost.Action](int(byhost.Actions))),
		byhost.LeastUnit, byhost.LongestPart, byhost.LongestBlock, report.SegmentBytes)
}

func prefixed(prefix, names string) string {
	return prefix + strings.ReplaceAll(names, " ", " "+prefix)
}

// The handles and constants that the shim needs, and the names of their fields in C.
var (
	abiHandles = []struct {
		field  string
		handle abi.Handle
	}{
		{"comm_null", abi.CommNull}, {"comm_world", abi.CommWorld}, {"comm_self", abi.CommSelf}, {"info_null", abi.InfoNull},
		{"request_null", abi.RequestNull}, {"sum", abi.Sum}, {"band", abi.BitAnd}, {"bor", abi.BitOr}, {"no_op", abi.NoOp},
		{"byte", abi.Byte}, {"float_", abi.Float},
	}
	abiConstants = []struct {
		field    string
		constant abi.Constant
	}{
		{"proc_null", abi.ProcNull}, {"undefined", abi.Undefined}, {"in_place", abi.InPlace}, {"thread_multiple", abi.ThreadMultiple},
		{"err_pending", abi.ErrPending}, {"err_truncate", abi.ErrTruncate}, {"cart", abi.Cart}, {"graph", abi.Graph}, {"dist_graph", abi.DistGraph},
		{"status_source", abi.StatusSource}, {"status_error", abi.StatusError}, {"status_ints", abi.StatusInts}, {"status_ignore", abi.StatusIgnore},
	}
)

func abiTable() string {
	var c strings.Builder
	c.WriteString(notice + "#pragma once\n\n#include \"shared.h\"\n\n// What mpi.h would give, from package abi.\nstruct abi {\n  word handle_mask;\n")
	for _, h := range abiHandles {
		fmt.Fprintf(&c, "  word %s; // %v\n", h.field, h.handle)
	}
	for _, k := range abiConstants {
		fmt.Fprintf(&c, "  int %s; // %v\n", k.field, k.constant)
	}
	c.WriteString("};\n\n// Open MPI's handles are addresses, which find gives for a symbol.\n")
	for a, macro := range []string{abi.OpenMPI: "OPEN_MPI_ABI(find)", abi.MPICH: "MPICH_ABI", abi.Standard: "STANDARD_ABI"} {
		fmt.Fprintf(&c, "#define %s (struct abi){ \\\n  %s}\n\n", macro, strings.Join(abiValues(abi.ABI(a)), ", \\\n  "))
	}
	fmt.Fprintf(&c, "#define MPICH_VENDORS \"%s\"\n", strings.Join(abi.MPICHVendors, `", "`))
	return c.String()
}

func abiValues(a abi.ABI) []string {
	values := []string{fmt.Sprintf(".handle_mask = %#x", a.HandleMask())}
	for _, h := range abiHandles {
		var symbol string
		value := fmt.Sprintf("%#x", h.handle.Value(a, func(name string) uintptr { symbol = name; return 0 }))
		if symbol != "" {
			value = fmt.Sprintf("find(%q)", symbol)
		}
		values = append(values, "."+h.field+" = "+value)
	}
	for _, k := range abiConstants {
		values = append(values, fmt.Sprintf(".%s = %d", k.field, k.constant.Value(a)))
	}
	return values
}
