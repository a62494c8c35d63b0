// Locks and counts that cost nothing unless several threads may be in MPI at once.
//
// Only two of the shim's locks are held while other code runs. They are taken in this order:
//
//   1. coll/matching.c's, while it tries MPI's neighborhood collectives
//   2. communicators.c's or datatypes.c's, while it attaches an attribute
//
// Those of requests.c, copies.c and memory.c come last: no other lock is taken, and neither MPI nor
// the core is called, while one of them is held.
#pragma once

#include <pthread.h>

#include "shared.h"

static inline void rt_lock(pthread_mutex_t *mutex) {
  if (shared.threaded) pthread_mutex_lock(mutex);
}

static inline void rt_unlock(pthread_mutex_t *mutex) {
  if (shared.threaded) pthread_mutex_unlock(mutex);
}

// Reads a count without a lock.
static inline int rt_count_read(const int *count) { return __atomic_load_n(count, __ATOMIC_RELAXED); }

// Returns the new count.
static inline int rt_count_add(int *count, int amount) {
  return shared.threaded ? __atomic_add_fetch(count, amount, __ATOMIC_ACQ_REL) : (*count += amount);
}
