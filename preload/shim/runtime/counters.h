// Counting, for the report, the time in MPI and the calls that the core does not see. Nothing here
// uses floating point, whose flags and traps are the program's.
#pragma once

#include <time.h>

#include "shared.h"

// The bytes that one call hands to MPI, and the bytes and messages that it sends to other hosts.
struct load {
  int64_t bytes, crossing, messages;
  int in_floats; // A bound could apply to the call.
};

static inline void rt_counter_add(int64_t *sum, int64_t amount) {
  if (shared.threaded) __atomic_add_fetch(sum, amount, __ATOMIC_RELAXED);
  else *sum += amount;
}

INLINE void rt_tally_add_traffic(struct tally *tally, struct load load) {
  if (load.crossing | load.messages) rt_counter_add(&tally->crossing, load.crossing), rt_counter_add(&tally->messages, load.messages);
  if (load.in_floats) rt_counter_add(&tally->floats, load.crossing);
}

INLINE void rt_tally_add_call(struct tally *tally, struct load load) {
  __auto_type bin = &shared.lengths[load.bytes > 1 ? 64 - __builtin_clzll(load.bytes - 1) : 0];
  rt_counter_add(&tally->calls, 1), rt_counter_add(&bin->calls, 1);
  if (load.bytes > 0) rt_counter_add(&tally->bytes, load.bytes), rt_counter_add(&bin->bytes, load.bytes);
  rt_tally_add_traffic(tally, load);
}

// Whether the report counts a peer as being on another host.
static inline int rt_peer_crosses(const struct communicator *state, int peer) {
  return state->spans_hosts && state->remote && peer >= 0 && peer < state->size && state->remote[peer];
}

static inline struct load rt_load_of_message(const struct communicator *state, int peer, int64_t bytes) {
  return rt_peer_crosses(state, peer) ? (struct load){.bytes = bytes, .crossing = bytes, .messages = 1} : (struct load){.bytes = bytes};
}

// This rank's share of a collective for which the state has a crossing.
static inline struct load rt_load_of_share(const struct communicator *state, enum kind kind, int64_t bytes) {
  const struct crossing *c = &state->crossings[kind];
  if (bytes <= 0) return (struct load){0};
  return (struct load){.bytes = bytes, .crossing = ((__int128)bytes * c->per_byte + WHOLE / 2) / WHOLE, .messages = c->messages};
}

extern HIDDEN int (*rt_clock_gettime)(clockid_t, struct timespec *);

// The nanoseconds in MPI that this thread has counted so far.
extern HIDDEN _Thread_local int64_t rt_clock_counted;

// It comes before any call is counted.
void rt_counters_start(void);

static inline int64_t rt_clock_read(clockid_t clock) {
  struct timespec t;
  rt_clock_gettime(clock, &t);
  return t.tv_sec * 1000000000 + t.tv_nsec;
}

// The time that this thread has not counted. A call adds how far this advances while it runs, which
// leaves out what calls inside it have added. The fine clock would cost more than a small call. The
// coarse one ticks every few milliseconds, in a call as often as its length makes likely, so the sum comes right.
INLINE int64_t rt_clock_start(void) { return rt_clock_read(CLOCK_MONOTONIC_COARSE) - rt_clock_counted; }

// Returns the call's error.
INLINE int rt_clock_stop(int64_t start, int activity, int error) {
  const int64_t elapsed = rt_clock_start() - start;
  rt_counter_add(&shared.times[activity].calls, 1);
  if (elapsed) rt_clock_counted += elapsed, rt_counter_add(&shared.times[activity].nanoseconds, elapsed);
  return error;
}
