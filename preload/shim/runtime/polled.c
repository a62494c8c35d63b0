#include "polled.h"

#include "abi.h"
#include "core.h"
#include "pmpi.h"

typedef int status_fn(void *state, struct status *status);
typedef int free_fn(void *state);
typedef int cancel_fn(void *state, int complete);
typedef int wait_fn(int count, void **states, double timeout, struct status *status);

static int (*grequest_start)(status_fn *query, free_fn *on_free, cancel_fn *on_cancel, status_fn *poll, wait_fn *wait, void *state, word request_at);

// A collective's status says nothing, and a collective cannot be cancelled.
static int query(void *state, struct status *status) { return (void)state, (void)status, 0; }
static int on_free(void *state) { return (void)state, 0; }
static int on_cancel(void *state, int complete) { return (void)state, (void)complete, 0; }

static int poll(void *state, struct status *status) { return (void)state, (void)status, rt_core_progress(), 0; }

// MPICH calls this again until the request has completed.
static int wait(int count, void **states, double timeout, struct status *status) { return (void)count, (void)timeout, poll(states, status); }

static word start(word request_at) { return grequest_start(query, on_free, on_cancel, poll, wait, NULL, request_at) ? 0 : rt_handle_load(request_at, 0); }

// The standard ABI has no such function, so one that is found there belongs to another library.
void rt_polled_start(void) {
  if (rt_abi.comm_world != MPICH_ABI.comm_world || !(grequest_start = rt_symbol_find("PMPIX_Grequest_start"))) return;
  shared.start_polled = start, shared.complete_polled = rt_pmpi()->Grequest_complete;
}
