// Locks that cost nothing unless several threads may be in MPI at once. An error handler may
// call MPI while its thread holds one, so they are recursive.
#pragma once

#include <pthread.h>

#include "shared.h"

#define UNLOCKED PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP

static inline void lock(pthread_mutex_t *mutex) {
  if (shared.threaded) pthread_mutex_lock(mutex);
}

static inline void unlock(pthread_mutex_t *mutex) {
  if (shared.threaded) pthread_mutex_unlock(mutex);
}

// A count that quick tests read without a lock.
static inline int count_of(const int *count) { return __atomic_load_n(count, __ATOMIC_RELAXED); }

static inline int change(int *count, int amount) {
  return shared.threaded ? __atomic_add_fetch(count, amount, __ATOMIC_ACQ_REL) : (*count += amount);
}
