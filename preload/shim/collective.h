// The slow path of the collectives, in all three forms.
#pragma once

#include "communicators.h"
#include "counters.h"
#include "examine.h"

// Makes MPI's own call. tally is where it counts, or null.
int pass(const struct hook *h, arguments a, struct call *call, struct tally *tally);

// Gives a call that has been examined to MPI, to the core, or part of it to each.
int route(enum reason why, const struct hook *h, arguments a, struct call *call);

// Of a call that has been examined, and that MPI makes whole.
INLINE struct load load_of(struct call *call, enum kind kind) {
  const struct communicator *state = call->state;
  if (call->bytes <= 0 || !state->spans_hosts || state->obstacle != NO_REASON) return (struct load){.bytes = call->bytes};
  if (sized_by_pair(kind)) return load_of_pairs(call, 0);
  return kind == GATHER || kind == SCATTER ? message_load(state, call->root, call->bytes) : shared_load(state, kind, call->bytes);
}

// Reading the fine clock costs more than a small call, so only those that might have paid are timed.
static inline int might_have_paid(enum reason why) { return why == DID_NOT_PAY || why == BEING_TIMED; }

// Counts a call and reports true, if the slow path would do no more than that before MPI gets it.
// Nothing here lets call out of the registers.
INLINE int counts_collective(const struct hook *h, const arguments a) {
  struct call call;
  describe(&call, h, a);
  if (h->form == PERSISTENT || sized_by_pair(h->kind) || shared.adacomp || !(call.state = remembered(call.comm))) return 0;
  const enum reason why = examine_alone(&call, h->kind);
  if (why == NO_REASON || might_have_paid(why)) return 0;
  count_call(&shared.passed[index_of(h)][why], load_of(&call, h->kind));
  return 1;
}

INLINE int collective(const struct hook *h, arguments a) {
  struct call call;
  struct communicator *state = remembered(a[h->comm]);
  const word comm = a[h->comm] & shared.handle_mask;
  if (!(shared.engaged & 1u << index_of(h)) || nested || !comm || comm == shared.comm_null) {
    describe(&call, h, a);
    return pass(h, a, &call, NULL);
  }
  const int error = state ? 0 : look_up(comm, &state);
  if (error) return error;
  describe(&call, h, a);
  call.state = state;
  const enum reason why = examine(&call, h->kind);
  void *real = real_of(h);
  if (why == NO_REASON || might_have_paid(why) || h->form == PERSISTENT || call.adacomp || !real) return route(why, h, a, &call);
  if (shared.counting) count_call(&shared.passed[index_of(h)][why], load_of(&call, h->kind));
  return call_with(real, h, a);
}
