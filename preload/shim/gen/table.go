package main

import (
	"fmt"
	"strings"
)

// hook is one function of MPI that the shim defines. A program may test whether a name is defined, so the shim
// defines only those that work on every MPI: the functions of MPI 3.1 and their _c forms, the persistent
// collectives, and those for which it has a fallback.
type hook struct {
	name       string   // with its prefix, but without the P
	parameters string   // their names, which give their types and roles
	quick      string   // a C condition under which MPI gets the call at once, or empty
	counted    string   // a C condition that is tried first when there is a report, and counts the call if it holds
	slow       string   // the function that makes the call otherwise
	wide       bool     // it is a _c form
	activity   string   // the report.Activity, in C, under which the report counts its time; empty if it does not
	fields     []string // more of its struct hook

	// Where MPI itself calls the PMPI_ name, the function fromMPI tells so by the return address,
	// and slowFromMPI makes the call.
	fromMPI, slowFromMPI string
}

// ints are the parameters that are C ints. counts are too, except in a _c form. All others are words.
var (
	ints = strings.Fields(`root dest source tag send_tag recv_tag required color key split_type dimensions reorder
		nodes in_degree out_degree high length access code`)
	counts = strings.Fields("count send_count recv_count target_count unit")
)

// roles gives the fields of struct hook that hold a parameter's position.
var roles = map[string][]string{
	"buffer": {"send.buffer", "recv.buffer"}, "count": {"send.count", "recv.count"}, "type": {"send.type", "recv.type"},
	"send": {"send.buffer"}, "send_count": {"send.count"}, "send_type": {"send.type"},
	"recv": {"recv.buffer"}, "recv_count": {"recv.count"}, "recv_type": {"recv.type"},
	"send_counts": {"send.counts"}, "send_offsets": {"send.offsets"}, "send_types": {"send.types"},
	"recv_counts": {"recv.counts"}, "recv_offsets": {"recv.offsets"}, "recv_types": {"recv.types"},
	"op": {"op"}, "root": {"root"}, "comm": {"comm"}, "request": {"request"}, "made": {"made"},
	"dest": {"send.peer"}, "send_tag": {"send.tag"}, "source": {"recv.peer"}, "recv_tag": {"recv.tag"},
	"status": {"status"}, "statuses": {"status"}, "requests": {"request"}, "length": {"many"},
	"done": {"done"}, "which": {"index"}, "completed": {"completed"}, "indices": {"indices"},
	"window": {"window"}, "target_count": {"target_count"}, "unit": {"send.count"},
}

// collectives lists the calls that the engine may take. small is a test of quick.h, in which CALL, FORM and WIDE
// stand for values that depend on the form.
var collectives = []struct{ name, kind, parameters, small string }{
	{"Allreduce", "ALLREDUCE", "send recv count type op comm", "hook_is_small(CALL, count, type)"},
	{"Reduce", "REDUCE", "send recv count type op root comm", "hook_is_small(CALL, count, type)"},
	{"Reduce_scatter_block", "REDUCE_SCATTER", "send recv count type op comm", "hook_is_small_for_all(CALL, count, type, comm)"},
	{"Reduce_scatter", "REDUCE_SCATTER", "send recv recv_counts type op comm", "hook_is_small_in_all(CALL, recv_counts, WIDE, type, comm)"},
	{"Bcast", "BCAST", "buffer count type root comm", "hook_is_small(CALL, count, type)"},
	{
		"Allgather", "ALLGATHER", "send send_count send_type recv recv_count recv_type comm",
		"hook_is_small_for_all(CALL, recv_count, recv_type, comm)",
	},
	{
		"Allgatherv", "ALLGATHERV", "send send_count send_type recv recv_counts recv_offsets recv_type comm",
		"hook_is_small_in_all(CALL, recv_counts, WIDE, recv_type, comm)",
	},
	{
		"Alltoall", "ALLTOALL", "send send_count send_type recv recv_count recv_type comm",
		"hook_is_small_for_all(CALL, recv_count, recv_type, comm)",
	},
	{"Alltoallv", "ALLTOALLV", "send send_counts send_offsets send_type recv recv_counts recv_offsets recv_type comm", ""},
	{
		"Gather", "GATHER", "send send_count send_type recv recv_count recv_type root comm",
		"hook_is_small_part(CALL, send, send_count, send_type, recv_count, recv_type)",
	},
	{"Gatherv", "GATHERV", "send send_count send_type recv recv_counts recv_offsets recv_type root comm", ""},
	{
		"Scatter", "SCATTER", "send send_count send_type recv recv_count recv_type root comm",
		"hook_is_small_part(CALL, recv, recv_count, recv_type, send_count, send_type)",
	},
	{"Scatterv", "SCATTERV", "send send_counts send_offsets send_type recv recv_count recv_type root comm", ""},
	{"Alltoallw", "ALLTOALLW", typedParts, ""},
	{"Neighbor_allgather", "NEIGHBOR_ALLGATHER", "send send_count send_type recv recv_count recv_type comm", smallEdges},
	{"Neighbor_allgatherv", "NEIGHBOR_ALLGATHERV", "send send_count send_type recv recv_counts recv_offsets recv_type comm", ""},
	{"Neighbor_alltoall", "NEIGHBOR_ALLTOALL", "send send_count send_type recv recv_count recv_type comm", smallEdges},
	{"Neighbor_alltoallv", "NEIGHBOR_ALLTOALLV", "send send_counts send_offsets send_type recv recv_counts recv_offsets recv_type comm", ""},
	{"Neighbor_alltoallw", "NEIGHBOR_ALLTOALLW", typedParts, ""},
}

const (
	typedParts   = "send send_counts send_offsets send_types recv recv_counts recv_offsets recv_types comm"
	countQuickly = "coll_call_count_quickly($HOOK, $ARRAY)"
	smallEdges   = "hook_are_small_edges(FORM, send_count, send_type, recv_count, recv_type)"
)

// callsOf gives the config.Call of a kind's blocking form, and that of its others, in C.
func callsOf(kind string) (blocking, later string) {
	switch {
	case kind == "ALLTOALLW":
		return "ALLTOALLW_CALL", "ALLTOALLW_CALL"
	case strings.HasPrefix(kind, "NEIGHBOR"):
		return "NEIGHBOR_CALL", "NEIGHBOR_CALL"
	}
	return kind, kind + " + KINDS"
}

func collectiveHooks(form string) (hooks []hook) {
	for _, c := range collectives {
		quick := "hook_is_ignored(CALL) || hook_comm_passes(comm)"
		if c.small != "" {
			quick = "hook_is_ignored(CALL) || " + c.small + " || hook_comm_passes(comm)"
		}
		h := hook{name: "MPI_" + c.name, parameters: c.parameters, slow: "coll_call_make", fields: []string{".kind = " + c.kind, ".form = " + form}}
		call, later := callsOf(c.kind)
		switch form {
		case "BLOCKING":
			h.counted = countQuickly
		case "NON_BLOCKING":
			call, h.name, h.parameters, h.counted = later, "MPI_I"+strings.ToLower(c.name), c.parameters+" request", countQuickly
		default:
			call, h.name, h.parameters = later, h.name+"_init", c.parameters+" info request"
		}
		h.activity = call
		h.quick = quickFor(form, strings.NewReplacer("CALL", call, "FORM", form).Replace(quick))
		hooks = append(hooks, bothWidths(h)...)
		if form == "PERSISTENT" { // Open MPI 4 has these only as an extension.
			h.name = "MPIX_" + c.name + "_init"
			hooks = append(hooks, withWidth(h, false))
		}
	}
	return hooks
}

func constructorHooks() (hooks []hook) {
	const communicators = "IN_COMMUNICATORS"
	add := func(name, parameters string, fields ...string) {
		hooks = append(hooks, hook{
			name: "MPI_" + name, parameters: parameters, quick: "!shared.agrees_early", slow: "hook_comm_construct", fields: fields, activity: communicators,
			fromMPI: "rt_caller_is_mpi", slowFromMPI: "hook_comm_construct_for_mpi",
		})
	}
	add("Comm_dup", "comm made", ".same_group = 1")
	add("Comm_dup_with_info", "comm info made", ".same_group = 1")
	add("Comm_split", "comm color key made")
	add("Comm_split_type", "comm split_type key info made")
	add("Comm_create", "comm group made")
	add("Comm_create_group", "comm group tag made")
	add("Cart_create", "comm dimensions extents periods reorder made")
	add("Cart_sub", "comm kept made")
	add("Graph_create", "comm nodes index edges reorder made")
	add("Dist_graph_create", "comm nodes sources degrees destinations weights info reorder made")
	add("Dist_graph_create_adjacent", "comm in_degree sources in_weights out_degree destinations out_weights info reorder made")
	add("Intercomm_merge", "comm high made")
	return append(hooks,
		hook{name: "MPI_Comm_free", parameters: "freed", quick: "!shared.engaged", slow: "hook_comm_free", activity: communicators},
		hook{name: "MPI_Comm_disconnect", parameters: "freed", quick: "!shared.engaged", slow: "hook_comm_disconnect", activity: communicators},
	)
}

func lifecycleHooks() []hook {
	return []hook{
		{name: "MPI_Init", parameters: "argc argv", slow: "hook_init"},
		{name: "MPI_Init_thread", parameters: "argc argv required provided", slow: "hook_init"},
		{name: "MPI_Finalize", slow: "hook_finalize"},
		{name: "MPI_Abort", parameters: "comm code", slow: "hook_abort"},
		// It is variadic, and profilers take further arguments, which travel in the next registers.
		{name: "MPI_Pcontrol", parameters: "code second third fourth fifth sixth", slow: "hook_pcontrol"},
	}
}

// clockedOnly is a hook that only counts the time in MPI.
func clockedOnly(name, parameters, activity string) hook {
	return hook{name: "MPI_" + name, parameters: parameters, quick: "1", slow: "rt_call_mpi", activity: activity}
}

// quickFor keeps a call that makes a persistent request off the quick path while any request is listed,
// so that a stale entry under the new handle is dropped.
func quickFor(form, quick string) string {
	if form == "PERSISTENT" {
		return "rt_requests_are_none() && (" + quick + ")"
	}
	return quick
}

// bothWidths follows each hook with its _c form.
func bothWidths(hooks ...hook) (both []hook) {
	for _, h := range hooks {
		both = append(both, withWidth(h, false), withWidth(h, true))
	}
	return both
}

func withWidth(h hook, wide bool) hook {
	flag := 0
	if wide {
		h.name, h.wide, flag = h.name+"_c", true, 1
	}
	h.quick = strings.ReplaceAll(h.quick, "WIDE", fmt.Sprint(flag))
	return h
}
