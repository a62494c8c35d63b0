package main

import "strings"

const uncounted = "!shared.counting"

// countedHooks are those of the calls that only the report needs to see.
func countedHooks() (hooks []hook) {
	counted := func(name, parameters, kind, form string) hook {
		return hook{
			name: name, parameters: parameters, quick: quickFor(form, uncounted), slow: "hook_collective_count", activity: "IN_" + kind,
			fields: []string{".counted = " + kind, ".form = " + form},
		}
	}
	for _, name := range []string{"Scan", "Exscan"} {
		const operands = "send recv count type op comm"
		hooks = append(hooks, bothWidths(
			counted("MPI_"+name, operands, "SCAN", "BLOCKING"),
			counted("MPI_I"+strings.ToLower(name), operands+" request", "SCAN", "NON_BLOCKING"),
			counted("MPI_"+name+"_init", operands+" info request", "SCAN", "PERSISTENT"),
		)...)
		hooks = append(hooks, counted("MPIX_"+name+"_init", operands+" info request", "SCAN", "PERSISTENT"))
	}
	hooks = append(hooks,
		hook{
			name: "MPI_Barrier", parameters: "comm", quick: uncounted + " && (hook_is_ignored(BARRIER_CALL) || hook_comm_passes(comm))",
			slow: "hook_barrier", activity: "IN_BARRIER", fields: []string{".counted = BARRIER", ".form = BLOCKING"},
		},
		counted("MPI_Ibarrier", "comm request", "BARRIER", "NON_BLOCKING"),
		counted("MPI_Barrier_init", "comm info request", "BARRIER", "PERSISTENT"),
		counted("MPIX_Barrier_init", "comm info request", "BARRIER", "PERSISTENT"),
	)
	return append(hooks, windowHooks()...)
}

func windowHooks() (hooks []hook) {
	const oneSided = "IN_ONE_SIDED"
	access := func(name, parameters string, fields ...string) hook {
		return hook{name: "MPI_" + name, parameters: parameters, quick: uncounted, slow: "hook_window_access", activity: oneSided, fields: append(fields, ".counted = ONE_SIDED")}
	}
	const out, in, target = "send send_count send_type ", "recv recv_count recv_type ", "dest place target_count target_type "
	for _, c := range [][2]string{
		{"Put", out + target + "window"},
		{"Get", in + target + "window"},
		{"Accumulate", out + target + "op window"},
		{"Get_accumulate", out + in + target + "op window"},
	} {
		hooks = append(hooks, bothWidths(access(c[0], c[1]), access("R"+strings.ToLower(c[0]), c[1]+" request"))...)
	}
	hooks = append(hooks,
		access("Fetch_and_op", "send recv type dest place op window", ".elements = 2"),
		access("Compare_and_swap", "send compared recv type dest place window", ".elements = 3"),
	)
	makes := func(name, parameters string) hook {
		return hook{name: "MPI_Win_" + name, parameters: parameters, quick: uncounted, slow: "hook_window_make", activity: oneSided}
	}
	hooks = append(hooks, makes("create_dynamic", "info comm made"))
	hooks = append(hooks, bothWidths(
		makes("create", "base extent unit info comm made"),
		makes("allocate", "extent unit info comm base made"),
		makes("allocate_shared", "extent unit info comm base made"),
	)...)
	// These move no bytes of their own, and are where a one-sided program waits.
	for _, c := range [][2]string{
		{"fence", "access window"},
		{"lock", "key dest access window"},
		{"lock_all", "access window"},
		{"unlock", "dest window"},
		{"unlock_all", "window"},
		{"flush", "dest window"},
		{"flush_all", "window"},
		{"flush_local", "dest window"},
		{"flush_local_all", "window"},
		{"start", "group access window"},
		{"complete", "window"},
		{"wait", "window"},
		{"free", "freed"},
	} {
		hooks = append(hooks, clockedOnly("Win_"+c[0], c[1], oneSided))
	}
	return hooks
}

// fileHooks are those of MPI-IO. They have no _c forms, which go to MPI uncounted.
func fileHooks() (hooks []hook) {
	const activity = "IN_FILE_IO"
	access := func(name, parameters string) {
		hooks = append(hooks, hook{name: "MPI_File_" + name, parameters: parameters, quick: uncounted, slow: "hook_file_access", activity: activity})
	}
	for _, verb := range []string{"read", "write"} {
		for _, c := range [][2]string{{"", ""}, {"_at", "place "}} {
			name, operands := verb+c[0], "file "+c[1]+"buffer count type"
			access(name, operands+" status")
			access(name+"_all", operands+" status")
			access("i"+name, operands+" request")
			access("i"+name+"_all", operands+" request")
			access(name+"_all_begin", operands)
			hooks = append(hooks, clockedOnly("File_"+name+"_all_end", "file buffer status", activity))
		}
		const operands = "file buffer count type"
		access(verb+"_shared", operands+" status")
		access("i"+verb+"_shared", operands+" request")
		access(verb+"_ordered", operands+" status")
		access(verb+"_ordered_begin", operands)
		hooks = append(hooks, clockedOnly("File_"+verb+"_ordered_end", "file buffer status", activity))
	}
	for _, c := range [][2]string{
		{"open", "comm path access info file"},
		{"close", "file"},
		{"sync", "file"},
		{"set_size", "file extent"},
		{"preallocate", "file extent"},
		{"set_view", "file place element_type file_type representation info"},
	} {
		hooks = append(hooks, clockedOnly("File_"+c[0], c[1], activity))
	}
	return hooks
}
