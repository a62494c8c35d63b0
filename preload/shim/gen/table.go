package main

import (
	"fmt"
	"strings"
)

// hook is one function of MPI that the shim defines.
type hook struct {
	name       string // with its prefix, but without the P
	parameters string // their names, which give their types and roles
	quick      string // a C condition under which MPI gets the call at once, or empty
	counted    string // another, which is tried first for a report, and counts the call if it holds
	slow       string // a function of slow.h
	wide       bool
	unclocked  bool     // its time is not the program's time in MPI
	fields     []string // more of its struct hook
}

// ints are the parameters that are C ints. counts are too, except in a _c form. All others are words.
var (
	ints = strings.Fields(`root dest source tag send_tag recv_tag required color key split_type dimensions reorder
		nodes in_degree out_degree high length access number code`)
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
	"dest": {"send.peer"}, "send_tag": {"send.tag"}, "source": {"recv.peer"}, "recv_tag": {"recv.tag"}, "message": {"message"},
	"status": {"status"}, "statuses": {"status"}, "requests": {"request"}, "length": {"many"},
	"done": {"done"}, "which": {"index"}, "completed": {"completed"}, "indices": {"indices"},
	"window": {"window"}, "target_count": {"target_count"}, "long_count": {"send.count"}, "unit": {"send.count"},
}

// collectives has, in small, a test of quick.h, where CALL, FORM and WIDE depend on the form.
var collectives = []struct{ name, kind, parameters, small string }{
	{"Allreduce", "ALLREDUCE", "send recv count type op comm", "is_small(CALL, count, type)"},
	{"Reduce", "REDUCE", "send recv count type op root comm", "is_small(CALL, count, type)"},
	{"Reduce_scatter_block", "REDUCE_SCATTER", "send recv count type op comm", "is_small_for_all(CALL, count, type, comm)"},
	{"Reduce_scatter", "REDUCE_SCATTER", "send recv recv_counts type op comm", "is_small_in_all(CALL, recv_counts, WIDE, type, comm)"},
	{"Bcast", "BCAST", "buffer count type root comm", "is_small(CALL, count, type)"},
	{
		"Allgather", "ALLGATHER", "send send_count send_type recv recv_count recv_type comm",
		"is_small_for_all(CALL, recv_count, recv_type, comm)",
	},
	{
		"Allgatherv", "ALLGATHERV", "send send_count send_type recv recv_counts recv_offsets recv_type comm",
		"is_small_in_all(CALL, recv_counts, WIDE, recv_type, comm)",
	},
	{
		"Alltoall", "ALLTOALL", "send send_count send_type recv recv_count recv_type comm",
		"is_small_for_all(CALL, recv_count, recv_type, comm)",
	},
	{"Alltoallv", "ALLTOALLV", "send send_counts send_offsets send_type recv recv_counts recv_offsets recv_type comm", ""},
	{
		"Gather", "GATHER", "send send_count send_type recv recv_count recv_type root comm",
		"is_small_part(CALL, send, send_count, send_type, recv_count, recv_type)",
	},
	{"Gatherv", "GATHERV", "send send_count send_type recv recv_counts recv_offsets recv_type root comm", ""},
	{
		"Scatter", "SCATTER", "send send_count send_type recv recv_count recv_type root comm",
		"is_small_part(CALL, recv, recv_count, recv_type, send_count, send_type)",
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
	typedParts = "send send_counts send_offsets send_types recv recv_counts recv_offsets recv_types comm"
	smallEdges = "are_small_edges(FORM, send_count, send_type, recv_count, recv_type)"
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

func collectiveHooks() (hooks []hook) {
	for _, c := range collectives {
		quick := "is_ignored(CALL) || passes(comm)"
		if c.small != "" {
			quick = "is_ignored(CALL) || " + c.small + " || passes(comm)"
		}
		form := func(name, form, call, more string) hook {
			return hook{
				name: name, parameters: c.parameters + more, quick: strings.NewReplacer("CALL", call, "FORM", form).Replace(quick), slow: "collective",
				counted: "counts_collective(HOOK, ARGUMENTS)",
				fields:  []string{".kind = " + c.kind, ".form = " + form},
			}
		}
		blocking, later := callsOf(c.kind)
		hooks = append(hooks, bothWidths(
			form("MPI_"+c.name, "BLOCKING", blocking, ""),
			form("MPI_I"+strings.ToLower(c.name), "NON_BLOCKING", later, " request"),
			form("MPI_"+c.name+"_init", "PERSISTENT", later, " info request"),
		)...)
		hooks = append(hooks, withWidth(form("MPIX_"+c.name+"_init", "PERSISTENT", later, " info request"), false))
	}
	return hooks
}

func constructorHooks() (hooks []hook) {
	add := func(name, parameters string, fields ...string) {
		hooks = append(hooks, hook{name: "MPI_" + name, parameters: parameters, quick: "!shared.may_pay", slow: "construct", fields: fields})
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
		hook{name: "MPI_Comm_free", parameters: "freed", quick: "!shared.engaged", slow: "destruct"},
		hook{name: "MPI_Comm_disconnect", parameters: "freed", quick: "!shared.engaged", slow: "disconnect"},
		hook{name: "MPI_File_open", parameters: "comm path access info file", quick: "!shared.may_pay", slow: "open_file"},
		hook{name: "MPI_Comm_create_from_group", parameters: "group label info handler made", slow: "construct_unseen", fields: []string{".from_group = 1"}},
		hook{name: "MPIX_Stream_comm_create", parameters: "comm stream made", slow: "construct_unseen"},
		hook{name: "MPIX_Stream_comm_create_multiplex", parameters: "comm number streams made", slow: "construct_unseen"},
		hook{name: "MPIX_Threadcomm_init", parameters: "comm number made", slow: "construct_unseen"},
	)
}

func lifecycleHooks() []hook {
	return []hook{
		{name: "MPI_Init", parameters: "argc argv", slow: "initialize", unclocked: true},
		{name: "MPI_Init_thread", parameters: "argc argv required provided", slow: "initialize", unclocked: true},
		{name: "MPI_Finalize", slow: "finalize", unclocked: true},
		{name: "MPI_Session_finalize", parameters: "session", slow: "end_session", unclocked: true},
		{name: "MPI_Abort", parameters: "comm code", slow: "abort_job", unclocked: true},
	}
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
