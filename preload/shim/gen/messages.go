package main

import "strings"

func messageHooks() (hooks []hook) {
	add := func(name, form, parameters, quick, slow string, fields ...string) {
		hooks = append(hooks, bothWidths(hook{
			name: "MPI_" + name, parameters: parameters, quick: quick, counted: countedSend(form, quick), slow: slow, fields: append(fields, ".form = "+form),
		})...)
	}
	const (
		out, in       = "send send_count send_type dest send_tag ", "recv recv_count recv_type source recv_tag "
		sent, arrived = "send_passes(send_count, send_type)", "receive_passes(recv_count, recv_type)"
		replaced      = "buffer count type dest send_tag source recv_tag "
		bothPass      = "receive_passes(count, type) && send_passes(count, type)"
	)
	for _, s := range [][2]string{{"Send", "STANDARD"}, {"Ssend", "SYNCHRONOUS"}, {"Bsend", "BUFFERED"}, {"Rsend", "READY"}} {
		name, mode := s[0], ".mode = "+s[1]
		add(name, "BLOCKING", out+"comm", sent, "send_message", mode)
		add("I"+strings.ToLower(name), "NON_BLOCKING", out+"comm request", sent, "send_message", mode)
		add(name+"_init", "PERSISTENT", out+"comm request", sent, "send_message", mode)
	}
	add("Recv", "BLOCKING", in+"comm status", arrived, "receive_message")
	add("Irecv", "NON_BLOCKING", in+"comm request", arrived, "receive_message")
	add("Recv_init", "PERSISTENT", in+"comm request", "!shared.parcels", "receive_message")
	add("Sendrecv", "BLOCKING", out+in+"comm status", arrived+" && "+sent, "exchange_messages")
	add("Isendrecv", "NON_BLOCKING", out+in+"comm request", arrived+" && "+sent, "exchange_messages")
	add("Sendrecv_replace", "BLOCKING", replaced+"comm status", bothPass, "exchange_messages")
	add("Isendrecv_replace", "NON_BLOCKING", replaced+"comm request", bothPass, "exchange_messages")
	add("Mrecv", "BLOCKING", "recv recv_count recv_type message status", unlisted, "receive_matched")
	add("Imrecv", "NON_BLOCKING", "recv recv_count recv_type message request", unlisted, "receive_matched")
	for _, p := range [][2]string{{"Probe", "status"}, {"Iprobe", "done status"}, {"Mprobe", "message status"}, {"Improbe", "done message status"}} {
		hooks = append(hooks, hook{name: "MPI_" + p[0], parameters: "source recv_tag comm " + p[1], quick: "!shared.parcels", slow: "probe"})
	}
	return hooks
}

// countedSend turns a quick test that ends with a send's into one that counts the send.
func countedSend(form, quick string) string {
	before, send, sends := strings.Cut(quick, "send_passes(")
	if !sends || form == "PERSISTENT" {
		return ""
	}
	return before + "counts_send(" + strings.TrimSuffix(send, ")") + ", dest, comm)"
}

const unlisted = "nothing_is_listed()"

func requestHooks() []hook {
	hooks := []hook{
		{name: "MPI_Start", parameters: "request", quick: unlisted, slow: "start_requests"},
		{name: "MPI_Startall", parameters: "length requests", quick: unlisted, slow: "start_requests"},
		{name: "MPI_Cancel", parameters: "request", quick: unlisted, slow: "cancel_request"},
		{name: "MPI_Request_free", parameters: "request", quick: unlisted, slow: "free_request"},
		{name: "MPIX_Request_is_complete", parameters: "request", quick: "nothing_is_pending()", slow: "peek_at_request"},
		{name: "MPI_Barrier", parameters: "comm", quick: uncounted + " && !count_of(&orphaned_receives)", slow: "barrier", fields: []string{".beyond = BARRIER"}},
	}
	for _, c := range []struct{ suffix, reach, waited, tested string }{
		{"", "ONE", "request status", "request done status"},
		{"any", "ANY", "length requests which status", "length requests which done status"},
		{"some", "SOME", "length requests completed indices statuses", "length requests completed indices statuses"},
		{"all", "ALL", "length requests statuses", "length requests done statuses"},
	} {
		add := func(name, parameters string, fields ...string) {
			hooks = append(hooks, hook{
				name: name, parameters: parameters, quick: "nothing_is_pending()", slow: "complete_requests",
				fields: append(fields, ".reach = "+c.reach),
			})
		}
		add("MPI_Wait"+c.suffix, c.waited, ".form = BLOCKING")
		add("MPI_Test"+c.suffix, c.tested, ".form = NON_BLOCKING")
		add(strings.TrimSuffix("MPI_Request_get_status_"+c.suffix, "_"), c.tested, ".form = NON_BLOCKING", ".keeps = 1")
	}
	return hooks
}
