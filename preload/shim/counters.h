// Counting, for the report, the time in MPI and the calls that are not compressed. Nothing here
// uses floating point, whose flags and traps are the program's.
#pragma once

#include <time.h>

#include "hook.h"

// What one call hands to MPI, and what it sends to other hosts.
struct load {
  int64_t bytes, crossing, messages;
};

static inline void add(int64_t *sum, int64_t amount) {
  if (shared.threaded) __atomic_add_fetch(sum, amount, __ATOMIC_RELAXED);
  else *sum += amount;
}

INLINE void count_traffic(struct tally *tally, struct load load) {
  if (load.crossing | load.messages) add(&tally->crossing, load.crossing), add(&tally->messages, load.messages);
}

INLINE void count_call(struct tally *tally, struct load load) {
  add(&tally->calls, 1);
  if (load.bytes > 0) add(&tally->bytes, load.bytes);
  count_traffic(tally, load);
}

// Whether a peer is known to be on another host.
static inline int crosses(const struct communicator *state, int peer) {
  return state->spans_hosts && state->remote && peer >= 0 && peer < state->size && state->remote[peer];
}

static inline struct load message_load(const struct communicator *state, int peer, int64_t bytes) {
  return crosses(state, peer) ? (struct load){bytes, bytes, 1} : (struct load){bytes, 0, 0};
}

// Of a collective that has a crossing.
static inline struct load shared_load(const struct communicator *state, enum kind kind, int64_t bytes) {
  const struct crossing *c = &state->crossings[kind];
  if (bytes <= 0) return (struct load){0};
  return (struct load){bytes, ((__int128)bytes * c->per_byte + WHOLE / 2) / WHOLE, c->messages};
}

#pragma GCC visibility push(hidden)
// This thread is in a call whose time is being counted.
extern _Thread_local int on_the_clock;
extern int (*read_clock)(clockid_t, struct timespec *);
#pragma GCC visibility pop

// It comes before any call is counted.
void start_counters(void);

static inline int64_t nanoseconds_on(clockid_t clock) {
  struct timespec t;
  read_clock(clock, &t);
  return t.tv_sec * 1000000000 + t.tv_nsec;
}

static inline int must_clock(void) { return __builtin_expect(shared.counting, 0) && !on_the_clock && !nested; }

// The fine clock would cost more than a small call. The coarse one ticks every few milliseconds,
// and in a call as often as its length makes likely, so the sum comes right.
INLINE int64_t clock_in(void) {
  on_the_clock = 1;
  return nanoseconds_on(CLOCK_MONOTONIC_COARSE);
}

INLINE int clock_out(int64_t start, int error) {
  const int64_t elapsed = nanoseconds_on(CLOCK_MONOTONIC_COARSE) - start;
  if (elapsed) add(&shared.nanoseconds_in_mpi, elapsed);
  on_the_clock = 0;
  return error;
}
