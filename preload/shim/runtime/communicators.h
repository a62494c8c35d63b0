// The state that Skein keeps for each of the program's communicators, in an attribute.
#pragma once

#include "lock.h"

// Each thread caches its last communicator. The cache is valid until any communicator is freed.
extern HIDDEN unsigned long rt_comms_freed;
extern HIDDEN _Thread_local struct cached_comm {
  unsigned long freed;
  word comm;
  struct communicator *state;
} rt_comm_cache;

static inline void rt_comm_drop_caches(void) { __atomic_add_fetch(&rt_comms_freed, 1, __ATOMIC_RELAXED); }

// Returns the state of comm if it is in this thread's cache, and otherwise null.
static inline struct communicator *rt_comm_cached(word comm) {
  const struct cached_comm *last = &rt_comm_cache;
  const int same = last->comm == (comm & shared.handle_mask) && last->freed == __atomic_load_n(&rt_comms_freed, __ATOMIC_RELAXED);
  return same ? last->state : NULL;
}

// Finds or makes the state of a communicator, without communicating. *state is null for a null handle.
// Any other invalid handle gives MPI's error, which has then been through the error handler.
int rt_comm_look_up(word comm, struct communicator **state);

// Makes the state of a new communicator. same_group is that of another with the same ranks, or null.
int rt_comm_attach(word comm, const struct communicator *same_group, struct communicator **state);

// A state lasts while it has references, even if the program frees the communicator.
static inline struct communicator *rt_comm_retain(struct communicator *state) { return rt_count_add(&state->references, 1), state; }
void rt_comm_release(struct communicator *state);

// It comes before the functions above.
void rt_comms_start(void);
