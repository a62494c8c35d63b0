// The hooks' quick tests. Each holds only if the slow path would give the call to MPI uncounted. It may
// fail for want of something that the slow path will then cache. They call nothing, so that a hook
// passes a call on with a jump.
#pragma once

#include "../runtime/communicators.h"
#include "../runtime/core.h"
#include "../runtime/datatypes.h"
#include "../runtime/pmpi.h"
#include "../runtime/requests.h"

// In these, call is a config.Call.

static inline int hook_is_ignored(int call) { return !(shared.engaged & 1u << call); }

static inline int hook_comm_passes(word comm) { return rt_comm_cached(comm) && rt_comm_cache.state->passes; }

// A negative count, and the size of a type that is not cached, are large here.
static inline int hook_is_small(int call, uint64_t count, word type) {
  uint64_t bytes;
  return !__builtin_mul_overflow(count, (uint64_t)rt_type_cached_size(type), &bytes) && bytes < (uint64_t)shared.quick_below[call];
}

// The call has count_each elements for each rank. The world's size serves for a communicator that is
// not cached, since a larger one is never compressed.
static inline int hook_is_small_for_all(int call, uint64_t count_each, word type, word comm) {
  return hook_is_small(call, count_each * (rt_comm_cached(comm) ? rt_comm_cache.state->size : shared.world_size), type);
}

// The call has an array with a count for each rank.
static inline int hook_is_small_in_all(int call, word counts, int wide, word type, word comm) {
  if (!rt_comm_cached(comm) || !counts) return 0;
  uint64_t sum = 0;
  for (int i = 0; i < rt_comm_cache.state->size; i++) sum += rt_counts_load(counts, wide, i);
  return hook_is_small(call, sum, type);
}

// A rooted call's size is on the side that every rank has, unless the root works in place.
static inline int hook_is_small_part(int call, word own, int64_t count, word type, int64_t root_count, word root_type) {
  return own == shared.in_place ? hook_is_small(call, root_count, root_type) : hook_is_small(call, count, type);
}

// The ranks of a persistent call that is sized by pair agree on its route, so none may pass it alone.
static inline int hook_are_small_edges(enum form form, int64_t sent, word sent_type, int64_t received, word received_type) {
  return form != PERSISTENT && hook_is_small(NEIGHBOR_CALL, sent, sent_type) && hook_is_small(NEIGHBOR_CALL, received, received_type);
}

static inline int hook_none_is_persistent(void) { return !rt_count_read(&rt_requests_persistent); }

static inline int hook_none_is_active(void) { return !rt_count_read(&rt_requests_active) && !rt_core_has_pending(); }
