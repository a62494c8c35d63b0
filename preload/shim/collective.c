#include "collective.h"

#include <stdlib.h>
#include <string.h>

#include "core.h"
#include "requests.h"

int pass(const struct hook *h, arguments a, struct call *call, struct tally *tally) {
  void *narrowed = NULL;
  const struct load load = tally ? load_of(call, call->kind) : (struct load){0};
  const int error = call_mpi(h, a, &narrowed);
  if (call->form != PERSISTENT && tally) count_call(tally, load);
  if (error || (!narrowed && call->form != PERSISTENT) || !core_is_running()) return error;
  const word request = handle_at(call->request);
  if (call->form == NON_BLOCKING) {
    call->inner = (struct inner){.request = request, .narrowed = narrowed};
    core_watch(call);
  } else if (tally || narrowed) {
    list_request((struct request){.handle = request, .persistent = 1, .collective = {call->persistent, tally, load, narrowed}});
  }
  return 0;
}

static int pass_for(enum reason why, const struct hook *h, arguments a, struct call *call) {
  struct tally *tally = shared.counting ? &shared.passed[call->index][why] : NULL;
  const int printed = adacomp_prints(call);
  if (!printed && !(tally && might_have_paid(why) && call->form == BLOCKING)) return pass(h, a, call, tally);
  const int64_t start = nanoseconds_on(CLOCK_MONOTONIC);
  const int error = pass(h, a, call, tally);
  const int64_t elapsed = nanoseconds_on(CLOCK_MONOTONIC) - start;
  if (tally) add(&tally->nanoseconds, elapsed);
  if (printed) core_print_raw(call, elapsed);
  return error;
}

static int offer(const struct hook *h, arguments a, struct call *call) {
  const enum next next = core_begin(call);
  if (next == RETURN) {
    if (call->form == PERSISTENT)
      list_request((struct request){.handle = handle_at(call->request), .persistent = 1, .collective.operation = call->persistent});
    return 0;
  }
  const int error = pass_for(call->why, h, a, call);
  if (error && call->form == PERSISTENT && call->persistent) core_release(call->persistent);
  if (next == CALL_MPI_THEN_END) core_end(call);
  return error;
}

// Every rank makes MPI's call first. The core declines the rest only for invalid arguments,
// which MPI then refuses.
static int offer_large_pairs(const struct hook *h, arguments a, struct call *call) {
  word rest[1 + MAX_ARGUMENTS];
  memcpy(rest, a, (1 + h->length) * sizeof *a);
  if (shared.counting) count_traffic(&shared.passed[call->index][TOO_SMALL], load_of_pairs(call, 1));
  split(call, h, rest);
  int error = call_mpi(h, rest, &call->inner.narrowed);
  if (!error && call->form == NON_BLOCKING) call->inner.request = handle_at(call->request);
  if (!error) error = offer(h, a, call);
  if (!call->inner.request) free(call->inner.counts); // Otherwise they are the core's.
  return error;
}

int route(enum reason why, const struct hook *h, arguments a, struct call *call) {
  if (why != NO_REASON) return pass_for(why, h, a, call);
  return is_split(call) && !shared.observing ? offer_large_pairs(h, a, call) : offer(h, a, call);
}
