#include "collective.h"

#include <string.h>

#include "../runtime/core.h"
#include "../runtime/memory.h"
#include "../runtime/requests.h"

// Returns the entry of the persistent request that a call has made, and lists one if it has none.
static struct request *persistent_entry(const struct call *call) {
  const word handle = rt_handle_load(call->request, 0);
  struct request *r = rt_request_find_persistent(handle);
  if (r) return r;
  r = rt_memory_require(sizeof *r);
  r->kind = PERSISTENT_COLLECTIVE;
  rt_request_list(r, handle);
  return r;
}

// Makes MPI's own call. tally is where it counts, or null.
static int pass(const struct hook *h, arguments a, struct call *call, struct tally *tally) {
  const struct load load = tally ? coll_call_load(call, call->kind) : (struct load){0};
  const int error = rt_call_mpi(h, a);
  if (tally && call->form != PERSISTENT) rt_tally_add_call(tally, load);
  else if (tally && !error) {
    struct request *r = persistent_entry(call);
    r->operation = call->persistent, r->tally = tally, r->load = load;
  }
  return error;
}

static int pass_for(enum reason why, const struct hook *h, arguments a, struct call *call) {
  struct tally *tally = shared.counting ? &shared.passed[call->index][why] : NULL;
  const int printed = coll_adacomp_prints(call);
  if (!printed && !(tally && coll_reason_is_timed(why) && call->form == BLOCKING)) return pass(h, a, call, tally);
  const int64_t start = rt_clock_read(CLOCK_MONOTONIC);
  const int error = pass(h, a, call, tally);
  const int64_t elapsed = rt_clock_read(CLOCK_MONOTONIC) - start;
  if (tally) rt_counter_add(&tally->nanoseconds, elapsed);
  if (printed) rt_core_print_raw(call, elapsed);
  return error;
}

// Lets the core make the call, or say that MPI should. *taken is set in the first case.
static int offer(const struct hook *h, arguments a, struct call *call, int *taken) {
  const enum next next = rt_core_begin(call);
  if ((*taken = next == RETURN)) {
    if (call->form != PERSISTENT) return 0;
    rt_request_free(rt_request_unlist(rt_handle_load(call->request, 0)));
    persistent_entry(call)->operation = call->persistent;
    return 0;
  }
  const int error = pass_for(call->why, h, a, call);
  if (error && call->form == PERSISTENT && call->persistent) rt_core_release(call->persistent);
  if (next == CALL_MPI_THEN_END) rt_core_end(call);
  return error;
}

// Every rank makes MPI's call of the small pairs first. The core declines the large ones only for
// invalid arguments, which MPI then refuses.
static int offer_large_pairs(const struct hook *h, arguments a, struct call *call) {
  word small[1 + MAX_ARGUMENTS];
  memcpy(small, a, (1 + h->length) * sizeof *a);
  if (shared.counting) rt_tally_add_traffic(&shared.passed[call->index][TOO_SMALL], coll_pairs_load(call, 1));
  void *counts = coll_pairs_split(call, h, small), *narrowed;
  int taken = 0, error = rt_call_mpi_unlisted(h, small, &narrowed);
  if (!error && call->form == NON_BLOCKING) call->small_pairs_request = rt_handle_load(call->request, 0);
  if (!error) error = offer(h, a, call, &taken);
  if (!call->small_pairs_request) rt_memory_free(counts);
  else if (taken) { // MPI reads the arrays until its own request ends, which the proxy request outlasts.
    struct request *r = rt_memory_require(sizeof *r);
    r->arrays[0] = counts, r->arrays[1] = narrowed;
    rt_request_list(r, rt_handle_load(call->request, 0));
  }
  return error;
}

int coll_call_route(enum reason why, const struct hook *h, arguments a, struct call *call) {
  if (why != NO_REASON) return pass_for(why, h, a, call);
  return coll_pairs_are_split(call) && !shared.observing ? offer_large_pairs(h, a, call) : offer(h, a, call, &(int){0});
}

static int route_as_usual(const struct hook *h, arguments a, struct call *call) {
  return coll_call_route(coll_call_examine_or_skip(call, call->kind), h, a, call);
}

static void count_by_host(struct call *call) { rt_tally_add_call(&shared.passed[call->index][BY_HOST], coll_call_load(call, call->kind)); }

int coll_call_try_by_host(const struct hook *h, arguments a, struct call *call) {
  if (call->root < 0 || call->root >= call->state->size || (call->bytes = coll_call_size(call, call->kind)) < 0) return route_as_usual(h, a, call);
  return coll_hosts_route(h, a, call, route_as_usual, count_by_host);
}
