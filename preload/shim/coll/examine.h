// Reading a collective's arguments, and finding what keeps it from being compressed.
#pragma once

#include "../runtime/datatypes.h"
#include "../runtime/pmpi.h"
#include "adacomp.h"
#include "pairs.h"

INLINE void coll_side_describe(struct side *s, const struct side_at *at, const arguments a) {
  s->buffer = a[at->buffer], s->type = a[at->type] & shared.handle_mask, s->count = a[at->count];
  s->varying = at->counts != 0, s->counts = a[at->counts], s->offsets = a[at->offsets];
  s->types = a[at->types], s->rest = 0, s->derived = NULL;
}

// The hook's config.Call.
INLINE int coll_call_index(const struct hook *h) {
  if (h->kind >= KINDS) return h->kind == ALLTOALLW ? ALLTOALLW_CALL : NEIGHBOR_CALL;
  return h->form == BLOCKING ? h->kind : h->kind + KINDS;
}

// Fills in all that follows from the arguments alone. It goes field by field, since clearing the whole
// struct would take as long as all the rest.
INLINE void coll_call_describe(struct call *call, const struct hook *h, const arguments a) {
  call->kind = h->kind, call->form = h->form, call->wide = h->wide;
  call->index = coll_call_index(h);
  coll_side_describe(&call->send, &h->send, a);
  coll_side_describe(&call->recv, &h->recv, a);
  call->op = a[h->op] & shared.handle_mask, call->comm = a[h->comm] & shared.handle_mask;
  call->root = a[h->root], call->request = a[h->request];
  call->adacomp = coll_adacomp_covers(h, call->send.type);
  call->bytes = 0, call->state = NULL;
  if (h->form == PERSISTENT) call->persistent = 0;
  call->split = call->large_pairs = 0, call->small_pairs_request = 0;
}

INLINE int64_t coll_side_bytes(struct side *s) { return rt_type_bytes(s->count, s->type, &s->derived); }

// The length of a side that has a part for each rank.
INLINE int64_t coll_side_total_bytes(const struct call *call, struct side *s) {
  const int ranks = call->state->size;
  int64_t sum = 0;
  if (!s->varying) return __builtin_mul_overflow(s->count, ranks, &sum) ? -1 : rt_type_bytes(sum, s->type, &s->derived);
  if (!s->counts) return -1;
  for (int i = 0; i < ranks; i++) {
    const int64_t count = rt_counts_load(s->counts, call->wide, i);
    if (count < 0 || __builtin_add_overflow(sum, count, &sum)) return -1;
  }
  return rt_type_bytes(sum, s->type, &s->derived);
}

// The size of a Gather or a Scatter: own is the side that every rank has, and parts is the root's.
INLINE int64_t coll_call_rooted_size(struct call *call, struct side *own, struct side *parts) {
  if (call->root != call->state->rank) return coll_side_bytes(own);
  return rt_bytes_max(own->buffer == shared.in_place ? 0 : coll_side_bytes(own), parts->varying ? coll_side_total_bytes(call, parts) : coll_side_bytes(parts));
}

// The size of a call, as engine.Request defines it. It reads only the arguments that are significant on this rank.
INLINE int64_t coll_call_size(struct call *call, enum kind kind) {
  struct side *send = &call->send, *recv = &call->recv;
  const int in_place = send->buffer == shared.in_place;
  switch (kind) {
  case REDUCE_SCATTER: return coll_side_total_bytes(call, recv);
  case ALLGATHER: case ALLGATHERV: return rt_bytes_max(in_place ? 0 : coll_side_bytes(send), coll_side_total_bytes(call, recv));
  case ALLTOALL: case ALLTOALLV: return rt_bytes_max(in_place ? 0 : coll_side_total_bytes(call, send), coll_side_total_bytes(call, recv));
  case GATHER: case GATHERV: return coll_call_rooted_size(call, send, recv);
  case SCATTER: case SCATTERV: return coll_call_rooted_size(call, recv, send);
  default: return kind < KINDS ? coll_side_bytes(recv) : coll_pairs_size(call);
  }
}

// The report's size for a call whose ranks are unknown is one rank's part. A negative root belongs to
// an intercommunicator, where the arguments need not be valid.
INLINE int64_t coll_call_part_size(struct call *call) {
  const int gathers = call->kind == GATHER && call->send.buffer != shared.in_place;
  if (call->root == rt_abi.proc_null || (call->root < 0 && call->kind >= GATHER) || coll_is_sized_by_pair(call->kind)) return 0;
  if (call->kind == SCATTER && call->recv.buffer == shared.in_place) return coll_side_bytes(&call->send);
  return coll_side_bytes(gathers ? &call->send : &call->recv);
}

// An observed call goes to the core, which reads it and gives it back. No other rank need agree.
INLINE int coll_call_is_observed(const struct call *call) {
  return shared.observing && call->state->spans_hosts && call->bytes >= shared.min_message_bytes;
}

// Sets the size of a call that has its state, and returns the first reason to leave it to MPI, or NO_REASON.
// With valid arguments all ranks get the same reason, unless the call is sized by pair.
INLINE enum reason coll_call_examine(struct call *call, enum kind kind) {
  struct communicator *state = call->state;
  if (state->obstacle != NO_REASON) return call->bytes = coll_call_part_size(call), state->obstacle;
  if (call->root < 0 || call->root >= state->size || (call->form != BLOCKING && !call->request)) return OTHER;
  if ((call->bytes = coll_call_size(call, kind)) < 0) return OTHER;
  if (kind <= REDUCE_SCATTER) {
    if (call->op != rt_abi.sum) return OPERATOR;
    if (!type_slot(&shared, call->recv.type)->summable) return TYPE;
  }
  if (call->adacomp) return coll_adacomp_obstacle(call);
  if (shared.off) return coll_call_is_observed(call) ? NO_REASON : OFF;
  if (coll_is_sized_by_pair(kind)) return coll_pairs_examine(call);
  if (call->bytes < shared.min_bytes) return TOO_SMALL;
  if (state->one_host) return ONE_HOST;
  if (coll_call_left_to_mpi(call) != NO_REASON) return coll_call_left_to_mpi(call);
  if (call->bytes < shared.threshold[call->index]) return DID_NOT_PAY;
  return call->form == NON_BLOCKING && !state->agreed ? OTHER : NO_REASON;
}

// The same, but it also leaves the call to MPI while its class has a skip count, which it counts down.
INLINE enum reason coll_call_examine_or_skip(struct call *call, enum kind kind) {
  const enum reason why = coll_call_examine(call, kind);
  if (why != NO_REASON || call->adacomp || coll_is_sized_by_pair(kind)) return why;
  struct skip_count *skip = skip_count_of(call);
  if (!skip->calls) return NO_REASON;
  skip->calls--;
  return skip->why;
}
