// Point-to-point sends. MPI sends every one of them, on the program's own communicator and tag and with
// its own length, so a receiver needs to know nothing. The shim counts them for the report, and under
// a bound gives MPI a rounded copy in place of the program's buffer.
#pragma once

#include "../runtime/abi.h"
#include "../runtime/communicators.h"
#include "../runtime/datatypes.h"
#include "../runtime/requests.h"

// Returns why the core need not see a send to a peer that is not MPI_PROC_NULL, or NO_REASON if it may.
static inline enum reason p2p_send_obstacle(const struct communicator *state, int peer, int64_t bytes) {
  if (!state->remote) return state->obstacle;
  if (shared.off || shared.adacomp) return OFF;
  if (bytes < shared.min_message_bytes) return TOO_SMALL;
  if (state->one_host || !state->remote[peer]) return ONE_HOST;
  if (shared.always) return NO_REASON;
  if (!shared.rounds_sends || !shared.sockets_compress) return SOCKETS;
  return bytes < shared.threshold[SEND_CALL] ? SOCKETS : NO_REASON;
}

// Whether the report is to say if a bound could apply to a send.
static inline int p2p_send_is_long_and_crosses(const struct communicator *state, int peer, int64_t bytes) {
  return bytes >= shared.min_message_bytes && rt_peer_crosses(state, peer);
}

// The core reads such a message to estimate, for the report, what compressing it saves.
static inline int p2p_send_is_sampled(const struct communicator *state, int peer, int64_t bytes) {
  if (shared.observing) return p2p_send_is_long_and_crosses(state, peer, bytes);
  return shared.counting && shared.always && p2p_send_obstacle(state, peer, bytes) == NO_REASON;
}

// Only the core can tell whether a derived type holds floats.
static inline int p2p_send_needs_description(const struct communicator *state, int peer, int64_t bytes, const struct side *side) {
  return side->derived && !__atomic_load_n(&side->derived->core, __ATOMIC_RELAXED) && p2p_send_is_long_and_crosses(state, peer, bytes);
}

INLINE struct load p2p_send_load(const struct communicator *state, int peer, int64_t bytes, const struct side *side) {
  struct load load = rt_load_of_message(state, peer, bytes);
  load.in_floats = p2p_send_is_long_and_crosses(state, peer, bytes) && rt_side_may_hold_floats(side);
  return load;
}

// Counts a send and returns true, if the slow path would do no more than that before MPI gets it.
INLINE int p2p_send_count_quickly(uint64_t count, word type, int peer, word comm) {
  const struct communicator *state = rt_comm_cached(comm);
  int64_t bytes;
  if (!state || peer < 0 || peer >= state->size) return 0;
  if (__builtin_mul_overflow(count, (uint64_t)rt_type_cached_size(type), &bytes)) return 0;
  if (p2p_send_is_sampled(state, peer, bytes)) return 0;
  const enum reason why = p2p_send_obstacle(state, peer, bytes);
  struct side side = {.type = type & shared.handle_mask};
  if (bytes && !type_slot(&shared, side.type)->size) side.derived = rt_type_cache_slot(side.type)->derived;
  if (why == NO_REASON || p2p_send_needs_description(state, peer, bytes, &side)) return 0;
  rt_tally_add_call(&shared.passed[SEND_CALL][why], p2p_send_load(state, peer, bytes, &side));
  return 1;
}

// The slow path of the sends in every mode and form, and of MPI_Sendrecv and MPI_Sendrecv_replace.
int p2p_send_make(const struct hook *h, arguments a);

// MPI_Start of a persistent send that is listed. request is the address of its handle.
int p2p_send_start(struct request *r, word request);
