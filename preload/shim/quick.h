// The hooks' quick tests. Each holds only if the slow path would give the call to MPI
// uncounted, and may fail for want of something that the slow path will then remember.
// They call nothing, so that a hook passes a call on with a jump.
#pragma once

#include "claims.h"
#include "communicators.h"
#include "core.h"
#include "datatypes.h"
#include "hook.h"
#include "parcel.h"
#include "requests.h"
#include "synchronous.h"

// In these, call is a config.Call.

static inline int is_ignored(int call) { return !(shared.engaged & 1u << call) || nested; }

static inline int passes(word comm) { return remembered(comm) && last_communicator.state->passes; }

// A negative count, and the size of a type that is not at hand, are large here.
static inline int is_small(int call, uint64_t count, word type) {
  uint64_t bytes;
  return !__builtin_mul_overflow(count, (uint64_t)size_at_hand(type), &bytes) && bytes < (uint64_t)shared.quick_below[call];
}

// A communicator with more ranks than the world is never compressed.
static inline int is_small_for_all(int call, uint64_t count_each, word type, word comm) {
  return is_small(call, count_each * (remembered(comm) ? last_communicator.state->size : shared.world_size), type);
}

static inline int is_small_in_all(int call, word counts, int wide, word type, word comm) {
  if (!remembered(comm) || !counts) return 0;
  uint64_t sum = 0;
  for (int i = 0; i < last_communicator.state->size; i++) sum += count_at(counts, wide, i);
  return is_small(call, sum, type);
}

// A rooted call's size is on the side that every rank has, unless the root works in place.
static inline int is_small_part(int call, word own, int64_t count, word type, int64_t root_count, word root_type) {
  return own == shared.in_place ? is_small(call, root_count, root_type) : is_small(call, count, type);
}

// The ranks of a persistent call that is sized by pair agree on its route, so none may pass alone.
static inline int are_small_edges(enum form form, int64_t sent, word sent_type, int64_t received, word received_type) {
  return form != PERSISTENT && is_small(NEIGHBOR_CALL, sent, sent_type) && is_small(NEIGHBOR_CALL, received, received_type);
}

static inline int send_passes(uint64_t count, word type) {
  uint64_t bytes;
  if (is_ignored(SEND_CALL)) return 1;
  return !__builtin_mul_overflow(count, (uint64_t)size_at_hand(type), &bytes) && bytes < (uint64_t)shared.quick_below[SEND_CALL] &&
         !may_be_synchronous_parcel(bytes);
}

// Counts a send and reports true, if the slow path would do no more than that before MPI gets it.
INLINE int counts_send(uint64_t count, word type, int peer, word comm) {
  const struct communicator *state = remembered(comm);
  uint64_t bytes;
  if (!state || !state->remote || shared.off || shared.adacomp || __builtin_mul_overflow(count, (uint64_t)size_at_hand(type), &bytes) ||
      bytes >= (uint64_t)shared.min_message_bytes || may_be_synchronous_parcel(bytes))
    return 0;
  if (peer != shared.proc_null) count_call(&shared.passed[SEND_CALL][TOO_SMALL], message_load(state, peer, bytes));
  return 1;
}

static inline int receive_passes(uint64_t count, word type) {
  uint64_t bytes;
  if (!shared.parcels) return 1;
  return !count_of(&receives_watched) && !__builtin_mul_overflow(count, (uint64_t)size_at_hand(type), &bytes) && bytes < SHORTEST_PARCEL;
}

static inline int nothing_is_listed(void) { return !count_of(&requests_listed); }

static inline int nothing_is_pending(void) { return nothing_is_listed() && !requests_are_pending() && !count_of(&synchronous_sends); }
