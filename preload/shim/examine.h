// Reading a collective's arguments, and finding what keeps it from being compressed.
#pragma once

#include "adacomp.h"
#include "datatypes.h"
#include "hook.h"
#include "pairs.h"

INLINE void describe_side(struct side *s, const struct side_at *at, const arguments a) {
  s->buffer = a[at->buffer], s->type = a[at->type] & shared.handle_mask, s->count = a[at->count];
  s->varying = at->counts != 0, s->counts = a[at->counts], s->offsets = a[at->offsets];
  s->types = a[at->types], s->rest = 0, s->derived = NULL;
}

INLINE int index_of(const struct hook *h) {
  if (h->kind >= KINDS) return h->kind == ALLTOALLW ? ALLTOALLW_CALL : NEIGHBOR_CALL;
  return h->form == BLOCKING ? h->kind : h->kind + KINDS;
}

// Fills in all that follows from the arguments alone. Field by field, since clearing the whole
// would take as long as all the rest.
INLINE void describe(struct call *call, const struct hook *h, const arguments a) {
  call->kind = h->kind, call->form = h->form, call->wide = h->wide;
  call->index = index_of(h);
  describe_side(&call->send, &h->send, a);
  describe_side(&call->recv, &h->recv, a);
  call->op = a[h->op] & shared.handle_mask, call->comm = a[h->comm] & shared.handle_mask;
  call->root = a[h->root], call->request = a[h->request];
  call->adacomp = adacomp_covers(h, call->send.type);
  call->bytes = 0, call->state = NULL;
  if (h->form == PERSISTENT) call->persistent = 0;
  call->split = call->large_pairs = 0, call->inner = (struct inner){0};
}

INLINE int64_t one(struct side *s) { return bytes_of(s->count, s->type, &s->derived); }

// The length of a side that has a part for each rank.
INLINE int64_t all(const struct call *call, struct side *s) {
  const int ranks = call->state->size;
  int64_t sum = 0;
  if (!s->varying) return __builtin_mul_overflow(s->count, ranks, &sum) ? -1 : bytes_of(sum, s->type, &s->derived);
  if (!s->counts) return -1;
  for (int i = 0; i < ranks; i++) {
    const int64_t count = count_at(s->counts, call->wide, i);
    if (count < 0 || __builtin_add_overflow(sum, count, &sum)) return -1;
  }
  return bytes_of(sum, s->type, &s->derived);
}

// Of a Gather or a Scatter: own is the side that every rank has, and parts is the root's.
INLINE int64_t rooted(struct call *call, struct side *own, struct side *parts) {
  if (call->root != call->state->rank) return one(own);
  return larger(own->buffer == shared.in_place ? 0 : one(own), parts->varying ? all(call, parts) : one(parts));
}

// It reads only the arguments that are significant on this rank.
INLINE int64_t size_of(struct call *call, enum kind kind) {
  struct side *send = &call->send, *recv = &call->recv;
  const int in_place = send->buffer == shared.in_place;
  switch (kind) {
  case REDUCE_SCATTER: return all(call, recv);
  case ALLGATHER: case ALLGATHERV: return larger(in_place ? 0 : one(send), all(call, recv));
  case ALLTOALL: case ALLTOALLV: return larger(in_place ? 0 : all(call, send), all(call, recv));
  case GATHER: case GATHERV: return rooted(call, send, recv);
  case SCATTER: case SCATTERV: return rooted(call, recv, send);
  default: return kind < KINDS ? one(recv) : size_of_pairs(call);
  }
}

// Where we do not know the ranks, one rank's part will do. A negative root belongs to an
// intercommunicator, where the arguments need not be valid.
INLINE int64_t size_of_part(struct call *call) {
  const int gathers = call->kind == GATHER && call->send.buffer != shared.in_place;
  if (call->root == shared.proc_null || (call->root < 0 && call->kind >= GATHER) || sized_by_pair(call->kind)) return 0;
  if (call->kind == SCATTER && call->recv.buffer == shared.in_place) return one(&call->send);
  return one(gathers ? &call->send : &call->recv);
}

// Such a call goes to the core, which gives it back. No other rank need agree.
INLINE int is_observed(const struct call *call) {
  return shared.observing && call->state->spans_hosts && call->bytes >= shared.min_bytes;
}

// Sets the size of a call that has its state, and gives the first reason that applies, leases aside.
// With valid arguments all ranks get the same, except that of a call sized by pair.
INLINE enum reason examine_alone(struct call *call, enum kind kind) {
  struct communicator *state = call->state;
  if (state->obstacle != NO_REASON) return call->bytes = size_of_part(call), state->obstacle;
  if (call->root < 0 || call->root >= state->size || (call->form != BLOCKING && !call->request)) return OTHER;
  if ((call->bytes = size_of(call, kind)) < 0) return OTHER;
  if (kind <= REDUCE_SCATTER) {
    if (call->op != shared.sum) return OPERATOR;
    if (!type_slot(&shared, call->recv.type)->summable) return TYPE;
  }
  if (call->adacomp) return adacomp_obstacle(call);
  if (shared.off) return is_observed(call) ? NO_REASON : OFF;
  if (sized_by_pair(kind)) return examine_pairs(call);
  if (call->bytes < shared.min_bytes) return TOO_SMALL;
  if (state->one_host) return ONE_HOST;
  if (left_to_mpi(call) != NO_REASON) return left_to_mpi(call);
  if (call->bytes < shared.threshold[call->index]) return DID_NOT_PAY;
  return call->form == NON_BLOCKING && !state->agreed ? OTHER : NO_REASON;
}

// The same, but it may use up one call of a lease.
INLINE enum reason examine(struct call *call, enum kind kind) {
  const enum reason why = examine_alone(call, kind);
  if (why != NO_REASON || call->adacomp || sized_by_pair(kind)) return why;
  struct lease *lease = lease_for(call);
  if (!lease->calls) return NO_REASON;
  lease->calls--;
  return lease->why;
}
