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

// Counts a send and returns true, if the slow path would do no more than that before MPI gets it.
INLINE int p2p_send_count_quickly(uint64_t count, word type, int peer, word comm) {
  const struct communicator *state = rt_comm_cached(comm);
  int64_t bytes;
  if (!state || peer < 0 || peer >= state->size || shared.observing) return 0;
  if (__builtin_mul_overflow(count, (uint64_t)rt_type_cached_size(type), &bytes)) return 0;
  const enum reason why = p2p_send_obstacle(state, peer, bytes);
  if (why != NO_REASON) rt_tally_add_call(&shared.passed[SEND_CALL][why], rt_load_of_message(state, peer, bytes));
  return why != NO_REASON;
}

// The slow path of the sends in every mode and form, and of MPI_Sendrecv and MPI_Sendrecv_replace.
int p2p_send_make(const struct hook *h, arguments a);

// MPI_Start of a persistent send that is listed. request is the address of its handle.
int p2p_send_start(struct request *r, word request);
