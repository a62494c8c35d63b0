// The slow path of the collectives, in all three forms.
#pragma once

#include "../runtime/call.h"
#include "../runtime/communicators.h"
#include "../runtime/process.h"
#include "examine.h"
#include "hosts.h"

// Gives a call that has been examined to MPI, to the core, or part of it to each.
int coll_call_route(enum reason why, const struct hook *h, arguments a, struct call *call);

// Makes a call that has been described, by a plan that knows the hosts or else by its usual route.
int coll_call_try_by_host(const struct hook *h, arguments a, struct call *call);

// Whether a bound could apply to a call that has been examined. The types of a w call are taken to hold floats.
INLINE int coll_call_is_in_floats(const struct call *call, enum kind kind) {
  if (call->bytes < shared.min_bytes) return 0;
  if (kind <= REDUCE_SCATTER) return call->op == rt_abi.sum && type_slot(&shared, call->recv.type)->summable;
  if (kind == ALLTOALLW || kind == NEIGHBOR_ALLTOALLW) return 1;
  const int scatters = kind == SCATTER || kind == SCATTERV;
  const int by_recv = scatters ? call->root != call->state->rank : kind == BCAST || call->send.buffer == shared.in_place;
  return by_recv ? rt_side_may_hold_floats(&call->recv) : rt_side_may_hold_floats(&call->send);
}

// The load of a call that has been examined, and that MPI makes whole.
INLINE struct load coll_call_load(struct call *call, enum kind kind) {
  const struct communicator *state = call->state;
  if (call->bytes <= 0 || !state->spans_hosts || state->obstacle != NO_REASON) return (struct load){.bytes = call->bytes};
  struct load load = coll_is_sized_by_pair(kind)         ? coll_pairs_load(call, 0)
                     : kind == GATHER || kind == SCATTER ? rt_load_of_message(state, call->root, call->bytes)
                                                         : rt_load_of_share(state, kind, call->bytes);
  load.in_floats = load.crossing && coll_call_is_in_floats(call, kind);
  return load;
}

// Reading the fine clock costs more than a small call, so only the calls that might have paid are timed.
static inline int coll_reason_is_timed(enum reason why) { return why == DID_NOT_PAY || why == BEING_TIMED; }

// Counts a call and returns true, if the slow path would do no more than that before MPI gets it.
// Nothing here takes the address of call out of line, so it stays in registers.
INLINE int coll_call_count_quickly(const struct hook *h, const arguments a) {
  struct call call;
  coll_call_describe(&call, h, a);
  if (h->form == PERSISTENT || coll_is_sized_by_pair(h->kind) || shared.adacomp || !(call.state = rt_comm_cached(call.comm))) return 0;
  if (coll_hosts_may_take(h, call.state)) return 0;
  const enum reason why = coll_call_examine(&call, h->kind);
  if (why == NO_REASON || coll_reason_is_timed(why)) return 0;
  rt_tally_add_call(&shared.passed[coll_call_index(h)][why], coll_call_load(&call, h->kind));
  return 1;
}

// A call from a callback of the program's takes the same route as any other, since the other ranks may be in none.
INLINE int coll_call_make(const struct hook *h, arguments a) {
  struct communicator *state = rt_comm_cached(a[h->comm]);
  if (!(shared.engaged & 1u << coll_call_index(h)) || rt_go_is_entered()) return rt_call_mpi(h, a);
  const int error = state ? 0 : rt_comm_look_up(a[h->comm], &state);
  if (error || !state) return error ? error : rt_call_mpi(h, a);
  struct call call;
  coll_call_describe(&call, h, a);
  call.state = state;
  if (coll_hosts_may_take(h, state)) return coll_call_try_by_host(h, a, &call);
  const enum reason why = coll_call_examine_or_skip(&call, h->kind);
  void *real = rt_hook_real(h);
  if (why == NO_REASON || coll_reason_is_timed(why) || h->form == PERSISTENT || call.adacomp || !real) return coll_call_route(why, h, a, &call);
  if (shared.counting) rt_tally_add_call(&shared.passed[coll_call_index(h)][why], coll_call_load(&call, h->kind));
  return h->invoke(real, a);
}
