package main

import "strings"

const sent, received = "send send_count send_type dest send_tag ", "recv recv_count recv_type source recv_tag "

func sendHooks() (hooks []hook) {
	add := func(name, form, parameters, countAndType string, fields ...string) {
		h := hook{
			name: "MPI_" + name, parameters: parameters, slow: "p2p_send_make", activity: "SEND_CALL", fields: append(fields, ".form = "+form),
			quick:   quickFor(form, "hook_is_ignored(SEND_CALL) || hook_is_small(SEND_CALL, "+countAndType+")"),
			fromMPI: "rt_caller_is_libmpi", slowFromMPI: "rt_call_mpi", // Open MPI's Sendrecv_replace calls PMPI_Sendrecv.
		}
		if form != "PERSISTENT" {
			h.counted = "p2p_send_count_quickly(" + countAndType + ", dest, comm)"
		}
		hooks = append(hooks, bothWidths(h)...)
	}
	const own = "send_count, send_type"
	for _, s := range [][2]string{{"Send", "STANDARD"}, {"Ssend", "SYNCHRONOUS"}, {"Bsend", "BUFFERED"}, {"Rsend", "READY"}} {
		name, mode := s[0], ".mode = "+s[1]
		add(name, "BLOCKING", sent+"comm", own, mode)
		add("I"+strings.ToLower(name), "NON_BLOCKING", sent+"comm request", own, mode)
		add(name+"_init", "PERSISTENT", sent+"comm request", own, mode)
	}
	add("Sendrecv", "BLOCKING", sent+received+"comm status", own)
	add("Sendrecv_replace", "BLOCKING", "buffer count type dest send_tag source recv_tag comm status", "count, type")
	return hooks
}

func receiveHooks() []hook {
	persistent := hook{
		name: "MPI_Recv_init", parameters: received + "comm request", quick: "rt_requests_are_none()", slow: "rt_call_mpi", activity: "IN_RECEIVE",
		fields: []string{".form = PERSISTENT"},
	}
	return append(bothWidths(
		persistent,
		clockedOnly("Recv", received+"comm status", "IN_RECEIVE"),
		clockedOnly("Irecv", received+"comm request", "IN_RECEIVE"),
		clockedOnly("Mrecv", "recv recv_count recv_type message status", "IN_RECEIVE"),
	),
		clockedOnly("Probe", "source recv_tag comm status", "IN_PROBE"),
		clockedOnly("Iprobe", "source recv_tag comm done status", "IN_PROBE"),
		clockedOnly("Mprobe", "source recv_tag comm message status", "IN_PROBE"),
		clockedOnly("Improbe", "source recv_tag comm done message status", "IN_PROBE"),
	)
}

func requestHooks() []hook {
	const nonePersistent, noneActive = "hook_none_is_persistent()", "hook_none_is_active()"
	hooks := []hook{
		{name: "MPI_Start", parameters: "request", quick: nonePersistent, slow: "hook_requests_start", activity: "IN_START"},
		{name: "MPI_Startall", parameters: "length requests", quick: nonePersistent, slow: "hook_requests_start", activity: "IN_START"},
		{name: "MPI_Cancel", parameters: "request", quick: nonePersistent, slow: "hook_request_cancel", activity: "IN_WAIT"},
		{name: "MPI_Request_free", parameters: "request", quick: "rt_requests_are_none()", slow: "hook_request_free", activity: "IN_WAIT"},
		{
			name: "MPIX_Request_is_complete", parameters: "request", quick: noneActive, slow: "hook_request_is_complete", activity: "IN_TEST",
			fields: []string{".fallback = hook_fallback_is_complete"},
		},
	}
	for _, c := range []struct{ suffix, reach, waited, tested string }{
		{"", "ONE", "request status", "request done status"},
		{"any", "ANY", "length requests which status", "length requests which done status"},
		{"some", "SOME", "length requests completed indices statuses", "length requests completed indices statuses"},
		{"all", "ALL", "length requests statuses", "length requests done statuses"},
	} {
		add := func(name, parameters string, fields ...string) {
			activity := "IN_TEST"
			if strings.HasPrefix(name, "MPI_Wait") {
				activity = "IN_WAIT"
			}
			hooks = append(hooks, hook{
				activity: activity, name: name, parameters: parameters, quick: noneActive, slow: "hook_requests_complete", fields: append(fields, ".reach = "+c.reach),
			})
		}
		add("MPI_Wait"+c.suffix, c.waited, ".form = BLOCKING")
		add("MPI_Test"+c.suffix, c.tested, ".form = NON_BLOCKING")
		if c.suffix == "" {
			add("MPI_Request_get_status", c.tested, ".form = NON_BLOCKING", ".keeps = 1")
		} else {
			add("MPI_Request_get_status_"+c.suffix, c.tested, ".form = NON_BLOCKING", ".keeps = 1", ".fallback = hook_fallback_get_status_"+c.suffix)
		}
	}
	return hooks
}
