// The slow paths of the hooks. Each makes the whole call, and returns MPI's error code.
#pragma once

#include "../coll/collective.h"
#include "../p2p/sends.h"
#include "../runtime/call.h"

// lifecycle.c
int hook_init(const struct hook *h, arguments a);
int hook_finalize(const struct hook *h, arguments a);
int hook_pcontrol(const struct hook *h, arguments a);
int hook_abort(const struct hook *h, arguments a);

// constructors.c
int hook_comm_construct(const struct hook *h, arguments a);
int hook_comm_construct_for_mpi(const struct hook *h, arguments a);
int hook_comm_free(const struct hook *h, arguments a);
int hook_comm_disconnect(const struct hook *h, arguments a);

// Gives MPI_COMM_WORLD what a constructor gives a new communicator. It is collective.
void hook_comms_start(void);

// counted.c
int hook_collective_count(const struct hook *h, arguments a);
int hook_barrier(const struct hook *h, arguments a);
int hook_window_make(const struct hook *h, arguments a);
int hook_window_access(const struct hook *h, arguments a);
int hook_file_access(const struct hook *h, arguments a);

// It comes before the program makes a window.
void hook_windows_start(void);

// starts.c
int hook_requests_start(const struct hook *h, arguments a);
int hook_request_cancel(const struct hook *h, arguments a);
int hook_request_free(const struct hook *h, arguments a);

// completion.c
int hook_requests_complete(const struct hook *h, arguments a);
int hook_request_is_complete(const struct hook *h, arguments a);

// fallbacks.c: functions that some MPIs lack, with the parameters that they have in MPI.
int hook_fallback_get_status_all(int count, word requests, word done, word statuses);
int hook_fallback_get_status_any(int count, word requests, word index, word done, word status);
int hook_fallback_get_status_some(int count, word requests, word completed, word indices, word statuses);
int hook_fallback_is_complete(word request);
