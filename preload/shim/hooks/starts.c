// Starting, cancelling and freeing requests.
#include "../runtime/core.h"
#include "slow.h"

// Where the core runs the collective, what MPI starts is its proxy request. An observed one is read before MPI has it.
static int start_collective(const struct request *r, word request) {
  const word operation = rt_core_is_running() ? r->operation : 0;
  if (operation && shared.observing) rt_core_restart(operation);
  const int error = rt_pmpi()->Start(request);
  if (!error && r->tally) rt_tally_add_call(r->tally, r->load);
  if (!error && operation && !shared.observing) rt_core_restart(operation);
  return error;
}

static int start(word request) {
  struct request *r = rt_request_find_persistent(rt_handle_load(request, 0));
  if (!r) return rt_pmpi()->Start(request);
  if (r->kind == PERSISTENT_COLLECTIVE) return start_collective(r, request);
  if (r->send.mode != BUFFERED) return p2p_send_start(r, request);
  // Open MPI gives a buffered send a new handle if its last message is still on its way, and the old one to any thread.
  rt_request_unlist(r->handle);
  const int error = p2p_send_start(r, request);
  rt_request_list(r, rt_handle_load(request, 0));
  return error;
}

int hook_requests_start(const struct hook *h, arguments a) {
  const int count = h->many ? (int)a[h->many] : 1;
  if (!a[h->request] || count < 0 || !rt_count_read(&rt_requests_persistent)) return rt_call_mpi(h, a);
  int error = 0;
  for (int i = 0; i < count && !error; i++) error = start(rt_handle_address(a[h->request], i));
  return error;
}

int hook_request_cancel(const struct hook *h, arguments a) {
  const struct request *r = a[h->request] && rt_count_read(&rt_requests_persistent) ? rt_request_find_persistent(rt_handle_load(a[h->request], 0)) : NULL;
  word sending = r ? __atomic_load_n(&r->copy_request, __ATOMIC_RELAXED) : 0;
  if (sending) a[h->request] = (word)&sending;
  return rt_call_mpi(h, a);
}

// The shim keeps the request of a rounded send, to learn when its copy can be reused.
int hook_request_free(const struct hook *h, arguments a) {
  struct request *r = !rt_requests_are_none() && a[h->request] ? rt_request_unlist(rt_handle_load(a[h->request], 0)) : NULL;
  int error = 0;
  if (r && r->kind == TRANSIENT && r->copy) {
    rt_copy_detach(r->copy, r->handle), r->copy = NULL;
    rt_handle_store(a[h->request], 0, rt_abi.request_null);
  } else {
    error = rt_call_mpi(h, a);
  }
  rt_request_free(r);
  return error;
}
